/* Takes the place of gpu.c in a build without nvcc, where no rank ever has a GPU. */
#include "harness/gpu.h"

#include <stdio.h>

enum gpu_state gpu_open(const struct job *job, struct device *device, char *cause, size_t size)
{
    (void)job;
    (void)device;
    snprintf(cause, size, "rankrun-kernel was built without nvcc");
    return GPU_ABSENT;
}

double gpu_memory_share(const struct job *job)
{
    (void)job;
    return 0;
}
