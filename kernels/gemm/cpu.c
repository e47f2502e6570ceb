#include "gemm/product.h"

#include <string.h>

static void multiply(float *result, const float *left, const float *right, int edge, int columns)
{
    const size_t height = (size_t)edge;
    memset(result, 0, height * (size_t)columns * sizeof *result);
    for (size_t column = 0; column < (size_t)columns; column++) {
        for (size_t inner = 0; inner < height; inner++) {
            const float factor = right[column * height + inner];
#pragma omp simd
            for (size_t row = 0; row < height; row++)
                result[column * height + row] += left[inner * height + row] * factor;
        }
    }
}

static int64_t count_differences(const float *first, const float *second, int64_t count)
{
    int64_t differences = 0;
    for (int64_t index = 0; index < count; index++)
        differences += first[index] != second[index];
    return differences;
}

const struct product product_cpu = {multiply, count_differences, NULL};
