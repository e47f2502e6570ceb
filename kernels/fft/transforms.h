/* Batches of forward FFTs of complex FP32 values on a device. They may return before they are done.
 */
#ifndef KERNELS_FFT_TRANSFORMS_H
#define KERNELS_FFT_TRANSFORMS_H

#include <complex.h>
#include <stdint.h>

struct transforms {
    void *(*create)(int64_t edge, int64_t planes);
    /* A 2-D transform of each of the planes. */
    void (*of_planes)(void *plans, float complex *target, float complex *source);
    /* In place, along the slowest axis of an array of edge x planes x edge. */
    void (*across_planes)(void *plans, float complex *values);
    void (*destroy)(void *plans);
};

extern const struct transforms transforms_cpu;
extern const struct transforms transforms_gpu;

const char *transforms_missing_library(void);

#endif
