/* Cooley and Tukey's method for any length: it splits by the smallest factor, down to primes. */
#include "fft/transforms.h"
#include "harness/job.h"

#include <math.h>
#include <stdlib.h>

struct plans {
    int64_t edge;
    int64_t planes;
    double complex *roots; /* of unity; after them, room for two lines */
};

static void *create(int64_t edge, int64_t planes)
{
    struct plans *plans = job_allocate(1, sizeof *plans);
    *plans = (struct plans){edge, planes, job_allocate(3 * (size_t)edge, sizeof(double complex))};
    for (int64_t index = 0; index < edge; index++)
        plans->roots[index] = cexp(-2 * M_PI * I * (double)index / (double)edge);
    return plans;
}

static void transform(const struct plans *plans, double complex *line, const float complex *source,
                      int64_t stride, int64_t length)
{
    if (length == 1) {
        line[0] = source[0];
        return;
    }
    int64_t parts = 2;
    while (length % parts != 0)
        parts++;
    const int64_t part_length = length / parts;
    for (int64_t part = 0; part < parts; part++)
        transform(plans, line + part * part_length, source + part * stride, stride * parts,
                  part_length);

    double complex *terms = plans->roots + 2 * plans->edge;
    for (int64_t within = 0; within < part_length; within++) {
        for (int64_t part = 0; part < parts; part++)
            terms[part] = line[part * part_length + within];
        for (int64_t frequency = within; frequency < length; frequency += part_length) {
            line[frequency] = terms[0];
            for (int64_t part = 1; part < parts; part++)
                line[frequency] +=
                    terms[part] * plans->roots[part * frequency % length * (plans->edge / length)];
        }
    }
}

static void transform_line(const struct plans *plans, float complex *target,
                           const float complex *source, int64_t stride)
{
    double complex *line = plans->roots + plans->edge;
    transform(plans, line, source, stride, plans->edge);
    for (int64_t index = 0; index < plans->edge; index++)
        target[index * stride] = (float complex)line[index];
}

/* NOLINTNEXTLINE(readability-non-const-parameter): cuFFT's source is not const */
static void of_planes(void *handle, float complex *target, float complex *source)
{
    const struct plans *plans = handle;
    const int64_t edge = plans->edge;
    for (int64_t start = 0; start < plans->planes * edge * edge; start += edge * edge) {
        for (int64_t row = 0; row < edge; row++)
            transform_line(plans, target + start + row * edge, source + start + row * edge, 1);
        for (int64_t column = 0; column < edge; column++)
            transform_line(plans, target + start + column, target + start + column, edge);
    }
}

static void across_planes(void *handle, float complex *values)
{
    const struct plans *plans = handle;
    for (int64_t line = 0; line < plans->planes * plans->edge; line++)
        transform_line(plans, values + line, values + line, plans->planes * plans->edge);
}

static void destroy(void *handle)
{
    struct plans *plans = handle;
    free(plans->roots);
    free(plans);
}

const struct transforms transforms_cpu = {create, of_planes, across_planes, destroy};
