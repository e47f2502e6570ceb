#include "stream/loops.h"

static void scale(double *target, double factor, const double *source, int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        target[index] = factor * source[index];
}

static void combine(double *target, const double *first, double factor, const double *second,
                    int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        target[index] = first[index] + factor * second[index];
}

static double dot(const double *first, const double *second, int64_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t index = 0; index < count; index++)
        sum += first[index] * second[index];
    return sum;
}

const struct stream_loops stream_loops_cpu = {scale, combine, dot};
