/* Python's frames, which the native stack does not show. */
#ifndef RANKRUN_DIAGNOSE_PYTHON_H
#define RANKRUN_DIAGNOSE_PYTHON_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

bool python_runs_in(const json_t *stack);
/* Puts the thread's frames from py-spy in place of the interpreter's. False without py-spy. */
bool python_add_frames(json_t *stack, pid_t pid, pid_t tid, const char *folders);
/* The frames of the last traceback among these lines, innermost first. A new array. */
json_t *python_read_traceback(const json_t *lines);

#endif
