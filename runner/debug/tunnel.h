/* Joins stdin and stdout to a cuda-gdbserver on one rank, for `target remote | COMMAND`. */
#ifndef RANKRUN_DEBUG_TUNNEL_H
#define RANKRUN_DEBUG_TUNNEL_H

#include "debug/console.h"

/* Until either side ends. Of the request it uses the socket, the key, the one rank and the
 * debugger. */
bool tunnel_run(const struct console_request *request, struct error *error);

#endif
