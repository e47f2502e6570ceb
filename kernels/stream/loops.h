/* STREAM's loops on a device's memory. Each returns when it is done. */
#ifndef KERNELS_STREAM_LOOPS_H
#define KERNELS_STREAM_LOOPS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct stream_loops {
    /* target = factor x source */
    void (*scale)(double *target, double factor, const double *source, int64_t count);
    /* target = first + factor x second */
    void (*combine)(double *target, const double *first, double factor, const double *second,
                    int64_t count);
    double (*dot)(const double *first, const double *second, int64_t count);
};

extern const struct stream_loops stream_loops_cpu;
extern const struct stream_loops stream_loops_gpu;

#ifdef __cplusplus
}
#endif

#endif
