/* Random numbers that are a function of their index, and so the same at any rank count. */
#ifndef KERNELS_HARNESS_RANDOM_H
#define KERNELS_HARNESS_RANDOM_H

#include <stdint.h>

/* SplitMix64's output function: cheap enough to fill and check gigabytes. */
static inline uint64_t random_bits(uint64_t series, int64_t index)
{
    uint64_t bits = ((uint64_t)index + 1 + (series << 44)) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* From 0 up to 1. */
static inline double random_fraction(uint64_t series, int64_t index)
{
    return (double)(int64_t)(random_bits(series, index) >> 11) * 0x1p-53;
}

/* From -16 to 15. Sums of their products are exact in FP32, in any order. */
static inline float random_small_integer(uint64_t series, int64_t index)
{
    return (float)((int)(random_bits(series, index) >> 59) - 16);
}

#endif
