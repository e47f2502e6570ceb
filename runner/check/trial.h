/* One launch of rankrun-kernel through rankrun, and what came of it. */
#ifndef RANKRUN_CHECK_TRIAL_H
#define RANKRUN_CHECK_TRIAL_H

#include "options/settings.h"

#include <jansson.h>

struct trial {
    json_t *result; /* NULL if the job printed none */
    json_t *report; /* rankrun's verdict on it, or NULL */
    char *job_dir;  /* where that is kept, or NULL */
    bool succeeded;
    bool hung;     /* by that verdict, or by the time limit of the launch */
    char *cause;   /* the line of its messages that says most; NULL if it has none */
    char *no_gpu;  /* the line that says why it ran on the CPU, or NULL */
    char *command; /* for a user to run it again */
};

/*
 * `options` go to rankrun and end with NULL, or are NULL; `settings` already hold them.
 * `arguments` are separated by spaces.
 */
struct trial trial_run(const struct settings *settings, char *const *options,
                       const char *arguments);
void trial_clear(struct trial *trial);

#endif
