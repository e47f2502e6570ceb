/* Makes a debugger's words fit to be merged and read. No I/O. */
#ifndef RANKRUN_DEBUG_TIDY_H
#define RANKRUN_DEBUG_TIDY_H

#include <jansson.h>

/*
 * Drops blank lines and chatter, the addresses that differ between ranks at the same place, and the
 * MI that cuda-gdb leaves in its tables. The caller frees the result.
 */
char *tidy_text(const char *text);

/* A frame of MI as "function at file:line", without its address. The caller frees it. */
char *tidy_frame(const json_t *frame);

#endif
