#include "harness/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static double gigabytes_per_second(const struct result *result)
{
    return result->bytes / result->seconds / 1e9;
}

void report_text(const struct workload *workload, const struct run *run,
                 const struct result *result, bool verified)
{
    printf("%s: size %" PRId64 ", %" PRId64 " iteration%s, %d rank%s\n", workload->name, run->size,
           run->iterations, run->iterations == 1 ? "" : "s", run->job->ranks,
           run->job->ranks == 1 ? "" : "s");
    printf("  device     %s (%s)\n", device_kind_name(run->device->kind), run->device->name);
    printf("  transport  %s\n", transport_name(run->transport));
    printf("  time       solved in %.6f s, %.4f ms an iteration\n", result->seconds,
           1e3 * result->seconds / (double)run->iterations);
    printf("  rate       %.4g %s (%s)\n", result->work / result->seconds, workload->unit,
           workload->rate_definition);
    printf("  bandwidth  %.1f GB/s (effective: each value read once and written once)\n",
           gigabytes_per_second(result));
    printf("  residual   %.6g\n", result->residual);
    printf("  checksum   %.9g\n", result->checksum);
    printf("  verified   %s (largest error %.2g, tolerance %.2g)\n", verified ? "yes" : "NO",
           result->error, result->tolerance);
}

/* A wrong result may hold NaN or infinity, which JSON cannot spell. */
static void print_number(const char *key, double value)
{
    if (isfinite(value))
        printf(", \"%s\": %.9g", key, value);
    else
        printf(", \"%s\": null", key);
}

void report_json(const struct workload *workload, const struct run *run,
                 const struct result *result, bool verified)
{
    printf("{\"format\": 1, \"kernel\": \"%s\", \"device\": \"%s\", \"transport\": \"%s\"",
           workload->name, device_kind_name(run->device->kind), transport_name(run->transport));
    printf(", \"ranks\": %d, \"size\": %" PRId64 ", \"iterations\": %" PRId64, run->job->ranks,
           run->size, run->iterations);
    print_number("seconds", result->seconds);
    print_number("rate", result->work / result->seconds);
    printf(", \"unit\": \"%s\"", workload->unit);
    print_number("gb_per_second", gigabytes_per_second(result));
    print_number("residual", result->residual);
    print_number("error", result->error);
    print_number("tolerance", result->tolerance);
    print_number("checksum", result->checksum);
    printf(", \"verified\": %s}\n", verified ? "true" : "false");
}
