#include "harness/report.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct rank_report *report_gather(const struct run *run, const struct result *result)
{
    struct rank_report own = {.device = *run->device,
                              .seconds = result->own_seconds,
                              .communication_seconds = result->communication_seconds,
                              .work = result->own_work,
                              .verified = !result->failure[0]};
    gethostname(own.host, sizeof own.host - 1);
    memcpy(own.remark, result->remark, sizeof own.remark);
    struct rank_report *all =
        job_allocate(run->job->rank == 0 ? (size_t)run->job->ranks : 1, sizeof *all);
    CHECK_MPI(MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD));
    return all;
}

/* A rank that waits for a slow one takes as long, so it goes by the time outside communication. */
static int slowest_rank(const struct report *report)
{
    int slowest = 0;
    for (int rank = 1; rank < report->run->job->ranks; rank++) {
        const struct rank_report *next = &report->ranks[rank];
        const struct rank_report *so_far = &report->ranks[slowest];
        const double busy = next->seconds - next->communication_seconds;
        const double busy_so_far = so_far->seconds - so_far->communication_seconds;
        if (busy > busy_so_far || (busy == busy_so_far && next->seconds > so_far->seconds))
            slowest = rank;
    }
    return slowest;
}

static double communication_seconds(const struct report *report)
{
    double longest = 0;
    for (int rank = 0; rank < report->run->job->ranks; rank++)
        longest = fmax(longest, report->ranks[rank].communication_seconds);
    return longest;
}

/* NaN where the peak is not known. */
static double peak_share(const struct report *report, const char **of_what)
{
    const struct result *result = report->result;
    double peak = 0;
    for (int rank = 0; rank < report->run->job->ranks; rank++) {
        const struct device *device = &report->ranks[rank].device;
        peak += (result->flops != 0 ? device->peak_flops : device->peak_bytes) / device->sharers;
    }
    const double used = result->flops != 0 ? result->flops : result->bytes;
    *of_what = result->peak_share != 0 ? "link to the host"
               : result->flops != 0    ? "FP32 peak"
                                       : "memory bandwidth";
    return result->peak_share != 0 ? result->peak_share
           : used > 0 && peak > 0  ? used / result->seconds / peak
                                   : NAN;
}

static void print_table_text(const struct table *table)
{
    printf("\n  %s\n  %-14s", table->title, "");
    for (int column = 0; column < table->columns; column++) {
        if (table->column_names)
            printf(" %16s", table->column_names[column]);
        else
            printf(" %9d", column);
    }
    for (int row = 0; row < table->rows; row++) {
        if (table->row_names || table->column_names)
            printf("\n  %-14s", table->row_names ? table->row_names[row] : "");
        else
            printf("\n  %-14d", row);
        for (int column = 0; column < table->columns; column++) {
            const double value = table->values[row * table->columns + column];
            const int width = table->column_names ? 16 : 9;
            if (isnan(value))
                printf(" %*s", width, "-");
            else
                printf(" %*.*g", width, value == floor(value) ? 12 : 5, value);
        }
    }
    putchar('\n');
}

static void print_ranks_text(const struct report *report)
{
    for (int rank = 0; rank < report->run->job->ranks; rank++) {
        const struct rank_report *own = &report->ranks[rank];
        const struct device *device = &own->device;
        if (report->workload->unit && !own->remark[0])
            continue;
        printf("  rank %-5d %s: %s", rank, own->host, device->name);
        if (device->kind == DEVICE_GPU)
            printf(" at %s, driver for CUDA %s, runtime %s", device->pci, device->driver,
                   device->runtime);
        printf("%s%s\n", own->remark[0] ? "; " : "", own->remark);
    }
}

static void print_rate_text(const struct report *report)
{
    const struct result *result = report->result;
    const int slowest = slowest_rank(report);
    const char *of_what = NULL;
    const double share = peak_share(report, &of_what);
    printf("  time       solved in %.6f s, %.4f ms an iteration\n", result->seconds,
           1e3 * result->seconds / (double)report->run->iterations);
    printf("  rate       %.4g %s (%s)\n", result->work / result->seconds, report->workload->unit,
           report->workload->rate_definition);
    if (result->bytes != 0)
        printf("  bandwidth  %.1f GB/s (effective: each value read once and written once a step)\n",
               result->bytes / result->seconds / 1e9);
    if (isnan(share))
        printf("  peak       not known\n");
    else
        printf("  peak       %.1f%% of the device's %s\n", 100 * share, of_what);
    printf("  transfers  %.6f s in communication, on the rank with the most\n",
           communication_seconds(report));
    printf("  slowest    rank %d on %s\n", slowest, report->ranks[slowest].host);
    if (result->residual != 0)
        printf("  residual   %.6g\n", result->residual);
    printf("  checksum   %.9g\n", result->checksum);
}

void report_text(const struct report *report)
{
    const struct run *run = report->run;
    const struct result *result = report->result;
    printf("%s: ", report->workload->name);
    if (report->workload->unit)
        printf("size %" PRId64 ", %" PRId64 " iteration%s, ", run->size, run->iterations,
               run->iterations == 1 ? "" : "s");
    printf("%d rank%s\n", run->job->ranks, run->job->ranks == 1 ? "" : "s");
    printf("  device     %s (%s)\n", device_kind_name(run->device->kind), run->device->name);
    printf("  transport  %s\n", transport_name(run->transport));
    if (report->workload->unit)
        print_rate_text(report);
    print_ranks_text(report);
    printf("  verified   %s", report->verified ? "yes" : "NO");
    if (report->workload->unit)
        printf(" (largest error %.2g, tolerance %.2g)", result->error, result->tolerance);
    putchar('\n');
    for (int index = 0; index < TABLE_LIMIT && result->tables[index].key; index++)
        print_table_text(&result->tables[index]);
}

/* A wrong result may hold NaN or infinity, which JSON cannot spell. */
static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    json_t *string = text && *text ? json_string(text) : NULL;
    return string ? string : json_null();
}

static void add_item(json_t *container, const char *const *names, int index, json_t *item)
{
    if (names)
        json_object_set_new(container, names[index], item);
    else
        json_array_append_new(container, item);
}

static json_t *table_to_json(const struct table *table)
{
    json_t *rows = table->row_names ? json_object() : json_array();
    for (int row = 0; row < table->rows; row++) {
        json_t *cells = table->column_names ? json_object() : json_array();
        for (int column = 0; column < table->columns; column++)
            add_item(cells, table->column_names, column,
                     number(table->values[row * table->columns + column]));
        add_item(rows, table->row_names, row, cells);
    }
    return rows;
}

static json_t *ranks_to_json(const struct report *report)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < report->run->job->ranks; rank++) {
        const struct rank_report *own = &report->ranks[rank];
        const struct device *device = &own->device;
        json_array_append_new(
            ranks, json_pack("{si so so so so so si so so sb}", "rank", rank, "host",
                             text_or_null(own->host), "gpu", text_or_null(device->pci), "model",
                             text_or_null(device->name), "driver", text_or_null(device->driver),
                             "runtime", text_or_null(device->runtime), "sharers", device->sharers,
                             "own_rate", number(own->work / own->seconds), "remark",
                             text_or_null(own->remark), "correct", own->verified));
    }
    return ranks;
}

void report_json(const struct report *report)
{
    enum {
        DIGITS = 9
    };
    const struct run *run = report->run;
    const struct result *result = report->result;
    const char *of_what = NULL;
    json_t *document = json_pack(
        "{si ss ss ss si sI sI so so so}", "format", 1, "kernel", report->workload->name, "device",
        device_kind_name(run->device->kind), "transport", transport_name(run->transport), "ranks",
        run->job->ranks, "size", (json_int_t)run->size, "iterations", (json_int_t)run->iterations,
        "seconds", number(result->seconds), "rate", number(result->work / result->seconds), "unit",
        text_or_null(report->workload->unit));
    json_object_update_new(
        document,
        json_pack("{so so so so si so so so so sb so}", "rate_definition",
                  text_or_null(report->workload->rate_definition), "gb_per_second",
                  number(result->bytes != 0 ? result->bytes / result->seconds / 1e9 : NAN),
                  "peak_share", number(peak_share(report, &of_what)), "communication_seconds",
                  number(communication_seconds(report)), "slowest_rank", slowest_rank(report),
                  "residual", number(result->residual != 0 ? result->residual : NAN), "error",
                  number(result->error), "tolerance", number(result->tolerance), "checksum",
                  number(result->checksum), "verified", report->verified, "per_rank",
                  ranks_to_json(report)));
    for (int index = 0; index < TABLE_LIMIT && result->tables[index].key; index++)
        json_object_set_new(document, result->tables[index].key,
                            table_to_json(&result->tables[index]));
    json_dumpf(document, stdout, JSON_REAL_PRECISION(DIGITS));
    putchar('\n');
    json_decref(document);
}
