/* The pool: the devices that a node's ranks are dealt from, in order. */
#ifndef RANKRUN_PLACEMENT_POOL_H
#define RANKRUN_PLACEMENT_POOL_H

#include "placement/plan.h"

/* How every error about the GPUs ends. */
#define WITHOUT_GPUS_HINT "To run without binding GPUs, add --gpu-map none"

/* A whole GPU or one MIG instance. */
struct pool_device {
    const struct gpu *gpu;
    const struct mig_instance *instance; /* NULL for a whole GPU */
    char *spelling;                      /* for CUDA_VISIBLE_DEVICES */
};

struct pool {
    struct pool_device *devices;
    size_t count;
    bool has_inherited_index;
};

/*
 * Fills a zeroed pool, which needs pool_clear even after an error. It stays empty on a node without
 * NVIDIA hardware and under --gpu-map none, and only then.
 */
bool pool_fill(struct pool *pool, const struct plan_request *request, struct error *error);
void pool_clear(struct pool *pool);

#endif
