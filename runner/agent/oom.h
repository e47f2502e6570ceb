/* The kernel tells no process that the out-of-memory killer chose it, but it counts the kills. */
#ifndef RANKRUN_AGENT_OOM_H
#define RANKRUN_AGENT_OOM_H

/* So far, in this process's memory cgroup, or else on the node. -1 if neither can be read. */
long oom_kill_count(void);

#endif
