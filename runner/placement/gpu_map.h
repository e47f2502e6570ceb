/* Which of the pool's devices each rank gets. */
#ifndef RANKRUN_PLACEMENT_GPU_MAP_H
#define RANKRUN_PLACEMENT_GPU_MAP_H

#include "placement/pool.h"

/* How many ranks the map has a device for, in a pool that is not empty. */
bool gpu_map_slots(const struct plan_request *request, const struct pool *pool, int *slots,
                   struct error *error);

/* Stores each rank's position in a pool that is not empty. */
bool gpu_map_assign(const struct plan_request *request, const struct pool *pool, size_t *positions,
                    struct error *error);

/*
 * The one CUDA_VISIBLE_DEVICES for all ranks under --gpu-visible all: the whole pool, ordered so
 * that device i mod G is rank i's. NULL if no order does that. The caller frees it.
 */
char *gpu_map_visible_list(const struct pool *pool, const size_t *positions, size_t rank_count,
                           struct error *error);

#endif
