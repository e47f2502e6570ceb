/* How data gets from one rank's device to another's. */
#ifndef KERNELS_HARNESS_TRANSPORT_H
#define KERNELS_HARNESS_TRANSPORT_H

#include "harness/device.h"

enum transport {
    TRANSPORT_ANY,        /* only as a request */
    TRANSPORT_HOST,       /* the data is in host memory already */
    TRANSPORT_STAGED,     /* through pinned host buffers */
    TRANSPORT_CUDA_AWARE, /* MPI is given device pointers */
    TRANSPORT_NCCL,
};

/* Collective. TRANSPORT_ANY if the request cannot be met, and then one rank has said why. */
enum transport transport_choose(const struct job *job, const struct device *device,
                                enum transport request, bool prefers_nccl);

const char *transport_name(enum transport transport);

#endif
