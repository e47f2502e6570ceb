/* FP32 matrices on a device, column by column. */
#ifndef KERNELS_GEMM_PRODUCT_H
#define KERNELS_GEMM_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct product {
    /* `left` is square; the other two have its edge as their height. May return before it is done.
     */
    void (*multiply)(float *result, const float *left, const float *right, int edge, int columns);
    int64_t (*count_differences)(const float *first, const float *second, int64_t count);
    /* False if it cannot tell. Else sets why this device's clocks are lowered just now, or NULL. */
    bool (*throttling)(const char *pci, const char **cause);
};

extern const struct product product_cpu;
extern const struct product product_gpu;

const char *product_missing_library(void);
int64_t product_count_on_gpu(const float *first, const float *second, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
