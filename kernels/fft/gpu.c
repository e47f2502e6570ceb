/* The transforms by cuFFT. The few declarations save needing its headers to build. */
#include "fft/transforms.h"
#include "harness/gpu_calls.h"
#include "harness/job.h"
#include "harness/library.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CUFFT_C2C = 0x29,
    CUFFT_FORWARD = -1,
};

static struct {
    int (*cufftCreate)(int *plan);
    int (*cufftMakePlanMany64)(int plan, int dimensions, long long *lengths,
                               long long *source_layout, long long source_stride,
                               long long source_distance, long long *target_layout,
                               long long target_stride, long long target_distance, int type,
                               long long batch, size_t *work_bytes);
    int (*cufftSetStream)(int plan, cudaStream_t stream);
    int (*cufftExecC2C)(int plan, float complex *source, float complex *target, int direction);
    int (*cufftDestroy)(int plan);
} cufft;

struct plans {
    int of_planes;
    int across_planes;
};

const char *transforms_missing_library(void)
{
    /* Its major version is one below the toolkit's. */
    static char file[sizeof "libcufft.so.2147483647"];
    snprintf(file, sizeof file, "libcufft.so.%d", CUDART_VERSION / 1000 - 1);
    const bool loaded =
        LIBRARY_LOAD(file, cufft, cufftCreate) && LIBRARY_LOAD(file, cufft, cufftMakePlanMany64) &&
        LIBRARY_LOAD(file, cufft, cufftSetStream) && LIBRARY_LOAD(file, cufft, cufftExecC2C) &&
        LIBRARY_LOAD(file, cufft, cufftDestroy);
    return loaded ? NULL : file;
}

static int make_plan(int dimensions, int64_t edge, int64_t stride, int64_t distance, int64_t batch)
{
    long long lengths[] = {edge, edge};
    size_t work_bytes = 0;
    int plan = 0;
    CHECK_LIBRARY(cufft.cufftCreate(&plan));
    CHECK_LIBRARY(cufft.cufftMakePlanMany64(plan, dimensions, lengths, lengths, stride, distance,
                                            lengths, stride, distance, CUFFT_C2C, batch,
                                            &work_bytes));
    CHECK_LIBRARY(cufft.cufftSetStream(plan, gpu_stream()));
    return plan;
}

static void *create(int64_t edge, int64_t planes)
{
    struct plans *plans = job_allocate(1, sizeof *plans);
    plans->of_planes = make_plan(2, edge, 1, edge * edge, planes);
    plans->across_planes = make_plan(1, edge, planes * edge, 1, planes * edge);
    return plans;
}

static void of_planes(void *handle, float complex *target, float complex *source)
{
    const struct plans *plans = handle;
    CHECK_LIBRARY(cufft.cufftExecC2C(plans->of_planes, source, target, CUFFT_FORWARD));
}

static void across_planes(void *handle, float complex *values)
{
    const struct plans *plans = handle;
    CHECK_LIBRARY(cufft.cufftExecC2C(plans->across_planes, values, values, CUFFT_FORWARD));
}

static void destroy(void *handle)
{
    struct plans *plans = handle;
    CHECK_LIBRARY(cufft.cufftDestroy(plans->across_planes));
    CHECK_LIBRARY(cufft.cufftDestroy(plans->of_planes));
    free(plans);
}

const struct transforms transforms_gpu = {create, of_planes, across_planes, destroy};
