/* The product by cuBLAS, and the causes of throttling by NVML. */
#include "gemm/product.h"
#include "harness/gpu_calls.h"
#include "harness/library.h"

#include <stdio.h>

/* Its major version is the toolkit's. The few declarations save needing its headers to build. */
static const char *cublas_file(void)
{
    static char name[sizeof "libcublas.so.2147483647"];
    snprintf(name, sizeof name, "libcublas.so.%d", CUDART_VERSION / 1000);
    return name;
}

static struct {
    int (*cublasCreate_v2)(void **handle);
    int (*cublasSetStream_v2)(void *handle, cudaStream_t stream);
    int (*cublasSgemm_v2)(void *handle, int transpose_left, int transpose_right, int rows,
                          int columns, int inner, const float *alpha, const float *left,
                          int left_pitch, const float *right, int right_pitch, const float *beta,
                          float *result, int result_pitch);
} cublas;

const char *product_missing_library(void)
{
    const char *file = cublas_file();
    const bool loaded = LIBRARY_LOAD(file, cublas, cublasCreate_v2) &&
                        LIBRARY_LOAD(file, cublas, cublasSetStream_v2) &&
                        LIBRARY_LOAD(file, cublas, cublasSgemm_v2);
    return loaded ? NULL : file;
}

static void multiply(float *result, const float *left, const float *right, int edge, int columns)
{
    static void *handle;
    if (!handle) {
        CHECK_LIBRARY(cublas.cublasCreate_v2(&handle));
        CHECK_LIBRARY(cublas.cublasSetStream_v2(handle, gpu_stream()));
    }
    CHECK_LIBRARY(cublas.cublasSgemm_v2(handle, 0, 0, edge, columns, edge, &(float){1}, left, edge,
                                        right, edge, &(float){0}, result, edge));
}

#define NVML "libnvidia-ml.so.1"
static struct {
    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *pci, void **device);
    int (*nvmlDeviceGetCurrentClocksThrottleReasons)(void *device, unsigned long long *reasons);
} nvml;

/* Reaching the power limit is left out: a healthy GPU does that under this load. */
static bool throttling(const char *pci, const char **cause)
{
    enum {
        HARDWARE = 0x8,
        HEAT = 0x20 | 0x40,
        POWER_BRAKE = 0x80,
    };
    static void *device;
    static bool tried;
    if (!tried && LIBRARY_LOAD(NVML, nvml, nvmlInit_v2) &&
        LIBRARY_LOAD(NVML, nvml, nvmlDeviceGetHandleByPciBusId_v2) &&
        LIBRARY_LOAD(NVML, nvml, nvmlDeviceGetCurrentClocksThrottleReasons) &&
        (nvml.nvmlInit_v2() != 0 || nvml.nvmlDeviceGetHandleByPciBusId_v2(pci, &device) != 0))
        device = NULL;
    tried = true;
    unsigned long long reasons = 0;
    if (!device || nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device, &reasons) != 0)
        return false;
    *cause = reasons & HEAT          ? "it is too hot"
             : reasons & POWER_BRAKE ? "the power supply brakes it"
             : reasons & HARDWARE    ? "the hardware slows it down"
                                     : NULL;
    return true;
}

const struct product product_gpu = {multiply, product_count_on_gpu, throttling};
