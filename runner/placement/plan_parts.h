/* The steps of plan_create after the GPUs are dealt. `positions` holds each rank's in the pool. */
#ifndef RANKRUN_PLACEMENT_PLAN_PARTS_H
#define RANKRUN_PLACEMENT_PLAN_PARTS_H

#include "placement/pool.h"

/* Sets each row's cpus, numa, memory and bind_cpus, and the plan's idle_cpus. */
bool plan_place_cpus(struct plan *plan, const struct plan_request *request, const struct pool *pool,
                     const size_t *positions, struct error *error);

/* Sets each row's nic and, under --bind-nic, its variables. The CPUs must be placed. */
void plan_place_adapters(struct plan *plan, const struct plan_request *request,
                         const struct pool *pool, const size_t *positions);

#endif
