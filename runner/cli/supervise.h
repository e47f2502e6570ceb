/* Runs a job from its start to its end, with the features that work on it. */
#ifndef RANKRUN_CLI_SUPERVISE_H
#define RANKRUN_CLI_SUPERVISE_H

#include "launch/invocation.h"

/* `arguments` are the user's, and `script` is --gdb-script's lines. Returns as waitpid would. */
int supervise_job(struct invocation *invocation, char *const *arguments,
                  const struct settings *settings, const struct strvec *script,
                  struct error *error);

#endif
