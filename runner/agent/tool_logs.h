/*
 * The logs of a tool that keeps one for each process. Such a tool reports a finding only in that
 * process's status, which a wrapper script above it may drop.
 */
#ifndef RANKRUN_AGENT_TOOL_LOGS_H
#define RANKRUN_AGENT_TOOL_LOGS_H

#include "agent/agent.h"

/* Those that an earlier job left for this rank in the same directory. */
void tool_logs_remove(const struct agent *agent);
/* Removes the empty ones, and tells whether any other has a finding. */
bool tool_logs_review(const struct agent *agent);

#endif
