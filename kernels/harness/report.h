/* Two views of a result, both on stdout. */
#ifndef KERNELS_HARNESS_REPORT_H
#define KERNELS_HARNESS_REPORT_H

#include "harness/workload.h"

void report_text(const struct workload *workload, const struct run *run,
                 const struct result *result, bool verified);
void report_json(const struct workload *workload, const struct run *run,
                 const struct result *result, bool verified);

#endif
