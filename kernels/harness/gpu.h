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

/* Collective, once every rank's GPU is ready: its free bytes over the ranks that share it. */
double gpu_memory_share(const struct job *job);

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>

#define CHECK_CUDA(call) gpu_check(call, #call, __FILE__, __LINE__)
void gpu_check(cudaError_t status, const char *call, const char *file, int line);
#endif

#endif
