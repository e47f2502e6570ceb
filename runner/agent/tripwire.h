/*
 * Has the kernel kill the agent's process group if the agent is killed. Its own child would die
 * anyway, but not a rank below a script, and Open MPI 5 does not signal the group of a dead
 * process.
 */
#ifndef RANKRUN_AGENT_TRIPWIRE_H
#define RANKRUN_AGENT_TRIPWIRE_H

struct tripwire {
    int ends[2]; /* -1 if the agent leads no group */
};

struct tripwire tripwire_arm(void);
/* What a rank has left running in the background may then stay, as it would under mpirun. */
void tripwire_disarm(struct tripwire tripwire);

#endif
