/* What a workload gives the harness. To add one, add a folder under kernels/ and a row to the
 * table in workload.c. */
#ifndef KERNELS_HARNESS_WORKLOAD_H
#define KERNELS_HARNESS_WORKLOAD_H

#include "harness/device.h"
#include "harness/job.h"
#include "harness/transport.h"

#include <stdint.h>

/* Size and iterations have been checked against the workload's limits and the device's memory. */
struct run {
    const struct job *job;
    const struct device *device;
    enum transport transport;
    int64_t size;
    int64_t iterations;
};

/* Totals over the job, the same on every rank but for `failure`. */
struct result {
    double seconds; /* of the slowest rank */
    double work;    /* such that work / seconds is in the workload's unit */
    double bytes;   /* the least memory traffic that this work needs */
    double checksum;
    double residual;
    double error; /* the largest distance from the reference */
    double tolerance;
    char failure[MESSAGE_SIZE]; /* what this rank found wrong; empty if nothing */
};

struct workload {
    const char *name;
    const char *summary;
    const char *unit;
    const char *rate_definition;
    int64_t default_size;
    int64_t default_iterations;
    int64_t max_iterations;
    int64_t (*min_size)(int ranks);
    /* Device memory of the rank that needs most. A double, so that no size overflows it. */
    double (*bytes_per_rank)(int64_t size, int ranks);
    /* Collective. `result` arrives zeroed. */
    void (*run)(const struct run *run, struct result *result);
};

/* Ends with NULL. */
extern const struct workload *const workloads[];

/* Returns NULL if there is none of that name. */
const struct workload *workload_find(const char *name);

/* The largest size that needs at most `bytes` on each rank, or 0. */
int64_t workload_largest_size(const struct workload *workload, int ranks, double bytes);

#endif
