/* Starts the rank's program as mpirun would have. */
#ifndef RANKRUN_AGENT_PROGRAM_H
#define RANKRUN_AGENT_PROGRAM_H

#include "agent/agent.h"

/* `words` are the program and its arguments. Sets the agent's child, and later its `ended`. */
bool program_start(struct agent *agent, char *const *words, struct error *error);

#endif
