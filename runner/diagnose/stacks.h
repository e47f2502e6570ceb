/* Answers `rankrun stacks`, and leaves the job as it is. */
#ifndef RANKRUN_DIAGNOSE_STACKS_H
#define RANKRUN_DIAGNOSE_STACKS_H

#include "diagnose/survey.h"

struct stacks_service *stacks_service_create(struct hub *hub, struct surveyor *surveyor);
void stacks_service_destroy(struct stacks_service *service);

#endif
