#include "harness/workload.h"

#include "jacobi/jacobi.h"

#include <string.h>

const struct workload *const workloads[] = {
    &jacobi_workload,
    NULL,
};

const struct workload *workload_find(const char *name)
{
    for (const struct workload *const *row = workloads; *row; row++) {
        if (strcmp((*row)->name, name) == 0)
            return *row;
    }
    return NULL;
}

int64_t workload_largest_size(const struct workload *workload, int ranks, double bytes)
{
    int64_t fits = 0;
    int64_t too_large = INT64_MAX;
    while (too_large - fits > 1) {
        const int64_t middle = fits + (too_large - fits) / 2;
        if (workload->bytes_per_rank(middle, ranks) <= bytes)
            fits = middle;
        else
            too_large = middle;
    }
    return fits;
}
