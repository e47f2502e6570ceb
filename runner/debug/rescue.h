/* What a process needs when its debugger has died, or is about to be killed. */
#ifndef RANKRUN_DEBUG_RESCUE_H
#define RANKRUN_DEBUG_RESCUE_H

#include <sys/types.h>

/* Puts the program's own instructions back where breakpoints are, at which it would now die. */
void rescue_remove_breakpoints(pid_t pid);

#endif
