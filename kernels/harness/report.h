/* Two views of a result, both on stdout. */
#ifndef KERNELS_HARNESS_REPORT_H
#define KERNELS_HARNESS_REPORT_H

#include "harness/workload.h"

#include <limits.h>

struct rank_report {
    struct device device;
    char host[HOST_NAME_MAX + 1];
    char remark[MESSAGE_SIZE / 4];
    double seconds;
    double communication_seconds;
    double work;
    bool verified;
};

struct report {
    const struct workload *workload;
    const struct run *run;
    const struct result *result;
    const struct rank_report *ranks;
    bool verified;
};

/* Collective. Rank 0 gets every rank's. The caller frees the array. */
struct rank_report *report_gather(const struct run *run, const struct result *result);

void report_text(const struct report *report);
void report_json(const struct report *report);

#endif
