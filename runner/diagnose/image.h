/* A live process's code, through libdw: its threads' stacks, and what is at an address. */
#ifndef RANKRUN_DIAGNOSE_IMAGE_H
#define RANKRUN_DIAGNOSE_IMAGE_H

#include <elfutils/libdwfl.h>
#include <jansson.h>
#include <sys/types.h>

/* NULL if the process is gone. End it with dwfl_end. */
Dwfl *image_open(pid_t pid);
/* Adds the frames at an instruction, innermost first: more than one where code was inlined. */
void image_add_frames(Dwfl *image, Dwarf_Addr instruction, json_t *frames);
/* Stops the thread for a moment. NULL if it cannot be traced, as when a debugger has it. */
json_t *image_stack(Dwfl *image, pid_t pid, pid_t tid);

#endif
