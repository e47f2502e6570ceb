/* Makes the runs that a study still lacks: the warm-ups, then each point once in every round. */
#ifndef RANKRUN_STUDY_CAMPAIGN_H
#define RANKRUN_STUDY_CAMPAIGN_H

#include "study/attempt.h"
#include "study/progress.h"

struct campaign {
    struct ledger *ledger;
    struct progress progress;
    const char *folder;
    const char *mpi_version;
    attempt_launcher *launcher;

    bool has_begun;
    json_t *builds; /* of the run under way, from before its start */
    int signal;     /* that stopped it, or 0 */
};

/* A run that fails is no error. */
bool campaign_run(struct campaign *campaign, struct error *error);

#endif
