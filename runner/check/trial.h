/* One launch of rankrun-kernel through rankrun, and what came of it. */
#ifndef RANKRUN_CHECK_TRIAL_H
#define RANKRUN_CHECK_TRIAL_H

#include "base/strvec.h"

#include <jansson.h>

struct trial {
    json_t *result; /* NULL if the job printed none */
    bool succeeded;
    char *cause;   /* the line of its messages that says most; NULL if it has none */
    char *no_gpu;  /* the line that says why it ran on the CPU, or NULL */
    char *command; /* for a user to run it again */
};

/* `options` go to rankrun and end with NULL, or are NULL. `arguments` are separated by spaces. */
struct trial trial_run(char *const *options, const char *arguments);
void trial_clear(struct trial *trial);

#endif
