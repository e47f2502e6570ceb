/* Runs the user's --hook commands. */
#ifndef RANKRUN_AGENT_HOOKS_H
#define RANKRUN_AGENT_HOOKS_H

#include "agent/agent.h"

enum {
    STATUS_UNKNOWN = -1
};

bool hooks_exist(const struct agent *agent, const char *event);
/* Turns the event loop until the rank's hooks for this event have ended, so not from a callback. */
void hooks_run(struct agent *agent, const char *event, pid_t pid, int status);

#endif
