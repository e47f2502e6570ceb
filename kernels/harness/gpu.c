#include "harness/gpu.h"

#include "harness/gpu_calls.h"

#include <ctype.h>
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

cudaStream_t gpu_stream(void)
{
    static cudaStream_t stream;
    if (!stream)
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

int gpu_attribute(enum cudaDeviceAttr attribute)
{
    int ordinal = 0;
    int value = 0;
    CHECK_CUDA(cudaGetDevice(&ordinal));
    CHECK_CUDA(cudaDeviceGetAttribute(&value, attribute, ordinal));
    return value;
}

/* 0 if it cannot be read, as in most virtual machines. */
static double read_link(const char *pci, const char *name)
{
    char text[MESSAGE_SIZE];
    snprintf(text, sizeof text, "/sys/bus/pci/devices/%s/%s", pci, name);
    FILE *file = fopen(text, "re");
    const double value = file && fgets(text, sizeof text, file) ? strtod(text, NULL) : 0;
    if (file)
        fclose(file);
    return value;
}

static void find_peaks(struct device *device)
{
    const int capability = 10 * gpu_attribute(cudaDevAttrComputeCapabilityMajor) +
                           gpu_attribute(cudaDevAttrComputeCapabilityMinor);
    const int fp32_lanes = capability <= 80 ? 64 : 128;
    /* Clocks are in kHz. A fused multiply-add is two operations; memory moves on both clock edges.
     */
    device->peak_flops = 2e3 * gpu_attribute(cudaDevAttrClockRate) * fp32_lanes *
                         gpu_attribute(cudaDevAttrMultiProcessorCount);
    device->peak_bytes = 2e3 * gpu_attribute(cudaDevAttrMemoryClockRate) *
                         gpu_attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
    device->peak_link_bytes = 1e9 * read_link(device->pci, "max_link_speed") *
                              read_link(device->pci, "max_link_width") / 8;
}

void gpu_describe(const struct job *job, struct device *device)
{
    int ordinal = 0;
    int driver = 0;
    int runtime = 0;
    CHECK_CUDA(cudaGetDevice(&ordinal));
    CHECK_CUDA(cudaDeviceGetPCIBusId(device->pci, sizeof device->pci, ordinal));
    for (char *letter = device->pci; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    CHECK_CUDA(cudaDriverGetVersion(&driver));
    CHECK_CUDA(cudaRuntimeGetVersion(&runtime));
    snprintf(device->driver, sizeof device->driver, "%d.%d", driver / 1000, driver % 1000 / 10);
    snprintf(device->runtime, sizeof device->runtime, "%d.%d", runtime / 1000, runtime % 1000 / 10);
    find_peaks(device);

    size_t free_bytes = 0;
    size_t total_bytes = 0;
    device->sharers = count_sharers(job);
    CHECK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    device->bytes_per_rank = (double)free_bytes / device->sharers;
}
