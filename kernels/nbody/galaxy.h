/* The start state: a turning disc of mass about 1, and a picture of what becomes of it. */
#ifndef KERNELS_NBODY_GALAXY_H
#define KERNELS_NBODY_GALAXY_H

#include "harness/workload.h"
#include "nbody/gravity.h"

/* A function of the body's index alone, so the same at any rank count. */
void galaxy_body(int64_t index, int64_t total, struct quad *position, struct quad *velocity);

/* Collective. False if the file cannot be written, which one rank has then said. */
bool galaxy_draw(const struct run *run, const struct quad *bodies, int64_t count);

#endif
