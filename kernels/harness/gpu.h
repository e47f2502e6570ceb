/* A rank's GPU: gpu.c in a build with CUDA, else without_cuda.c. */
#ifndef KERNELS_HARNESS_GPU_H
#define KERNELS_HARNESS_GPU_H

#include "harness/device.h"

enum gpu_state {
    GPU_READY,
    GPU_ABSENT,
    GPU_BROKEN,
};

/* Makes the rank's GPU the current CUDA device and sets the device's name, or gives the cause. */
enum gpu_state gpu_open(const struct job *job, struct device *device, char *cause, size_t size);

/* Collective, once every rank's GPU is ready: fills in the rest of the device. */
void gpu_describe(const struct job *job, struct device *device);

#endif
