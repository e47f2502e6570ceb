#include "harness/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gpu_check(cudaError_t status, const char *call, const char *file, int line)
{
    if (status != cudaSuccess)
        job_abort("%s:%d: %s, from %s", file, line, cudaGetErrorString(status), call);
}

/* The runtime calls a missing driver "insufficient", like an old one; only the version differs. */
static bool driver_is_missing(cudaError_t status)
{
    int version;
    return status == cudaErrorStubLibrary ||
           (status == cudaErrorInsufficientDriver &&
            cudaDriverGetVersion(&version) == cudaSuccess && version == 0);
}

static cudaError_t select_gpu(int ordinal, struct device *device)
{
    struct cudaDeviceProp properties;
    cudaError_t status = cudaSetDevice(ordinal);
    /* Before CUDA 12 the context, and with it any failure, waits for the first real call. */
    if (status == cudaSuccess)
        status = cudaFree(NULL);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(&properties, ordinal);
    if (status == cudaSuccess)
        snprintf(device->name, sizeof device->name, "%s", properties.name);
    return status;
}

enum gpu_state gpu_open(const struct job *job, struct device *device, char *cause, size_t size)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (driver_is_missing(status)) {
        snprintf(cause, size, "no NVIDIA driver is installed");
        return GPU_ABSENT;
    }
    if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        if (visible)
            snprintf(cause, size, "CUDA finds none with CUDA_VISIBLE_DEVICES='%s'", visible);
        else
            snprintf(cause, size, "CUDA finds none");
        return GPU_ABSENT;
    }
    if (status == cudaSuccess)
        status = select_gpu(job->local_rank % count, device);
    if (status == cudaSuccess)
        return GPU_READY;
    snprintf(cause, size, "%s", cudaGetErrorString(status));
    return GPU_BROKEN;
}

/* By UUID, because under rankrun every rank knows its GPU as device 0. */
static int count_sharers(const struct job *job)
{
    int ordinal;
    struct cudaDeviceProp properties;
    CHECK_CUDA(cudaGetDevice(&ordinal));
    CHECK_CUDA(cudaGetDeviceProperties(&properties, ordinal));

    cudaUUID_t *uuids = job_allocate((size_t)job->local_ranks, sizeof *uuids);
    CHECK_MPI(MPI_Allgather(&properties.uuid, sizeof *uuids, MPI_BYTE, uuids, sizeof *uuids,
                            MPI_BYTE, job->node));
    int sharers = 0;
    for (int peer = 0; peer < job->local_ranks; peer++)
        sharers += memcmp(&uuids[peer], &properties.uuid, sizeof *uuids) == 0;
    free(uuids);
    return sharers;
}

double gpu_memory_share(const struct job *job)
{
    const int sharers = count_sharers(job);
    size_t free_bytes;
    size_t total_bytes;
    CHECK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    return (double)free_bytes / sharers;
}
