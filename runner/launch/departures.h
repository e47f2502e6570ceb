/*
 * How the ranks ended, as their agents tell it. This checks an mpirun that exits with 0: version 5
 * does so when it has lost a daemon, and leaves the other daemons to kill their ranks.
 */
#ifndef RANKRUN_LAUNCH_DEPARTURES_H
#define RANKRUN_LAUNCH_DEPARTURES_H

#include "launch/job.h"

struct departures *departures_create(struct job *job);
/* Whether a connected agent has yet to say how its rank ended. */
bool departures_are_awaited(const struct departures *departures);
/* After a status of 0: marks the job as failed if it was, or says that some ranks never told. */
void departures_check_success(const struct departures *departures);
void departures_destroy(struct departures *departures);

#endif
