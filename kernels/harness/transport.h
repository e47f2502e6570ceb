/* How data gets from one rank's device to another's. */
#ifndef KERNELS_HARNESS_TRANSPORT_H
#define KERNELS_HARNESS_TRANSPORT_H

#include "harness/device.h"

enum transport {
    TRANSPORT_HOST,       /* the data is in host memory already */
    TRANSPORT_STAGED,     /* through pinned host buffers */
    TRANSPORT_CUDA_AWARE, /* MPI is given device pointers */
};

/* Collective. */
enum transport transport_choose(const struct device *device);

const char *transport_name(enum transport transport);

#endif
