/* rankrun-kernel: parse, choose the device, check the size, run the workload, report.
 *
 * Every refusal is agreed among the ranks, so that one prints it and all leave MPI in order. */
#include "harness/options.h"
#include "harness/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_CUDA
#define BACK_ENDS "gpu, cpu"
#else
#define BACK_ENDS "cpu"
#endif

/* Leaves room for MPI's buffers and for the rounding of allocations. */
static const double usable_memory = 0.95;
/* Lower still, so that a size that was suggested is accepted though free memory has moved. */
static const double suggested_memory = 0.90;

static int flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    perror("rankrun-kernel: cannot write to standard output");
    return EXIT_FAILURE;
}

static int print_information(enum action action)
{
    if (action == ACTION_HELP)
        options_print_help();
    else
        puts("rankrun-kernel " RANKRUN_VERSION " (back ends: " BACK_ENDS ")");
    return flush_output();
}

/* `mpirun a : b` can give ranks different arguments, and they would wait for each other forever. */
static bool options_agree(const struct job *job, const struct options *options)
{
    char own[MESSAGE_SIZE] = "";
    char first[MESSAGE_SIZE];
    snprintf(own, sizeof own, "%d %s %d %" PRId64 " %" PRId64, (int)options->action,
             options->workload ? options->workload->name : "", (int)options->device, options->size,
             options->iterations);
    memcpy(first, own, sizeof first);
    CHECK_MPI(MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD));
    const bool same = strcmp(own, first) == 0;
    return !job_report_once(job, same ? "" : "the ranks' arguments differ; give all the same ones");
}

static bool size_fits(const struct workload *workload, const struct run *run)
{
    const int ranks = run->job->ranks;
    const int64_t smallest = workload->min_size(ranks);
    const double needed = workload->bytes_per_rank(run->size, ranks);
    const double available = run->device->bytes_per_rank;
    char message[MESSAGE_SIZE] = "";
    if (run->size < smallest)
        snprintf(message, sizeof message,
                 "--size %" PRId64 " is too small for %d ranks; use --size %" PRId64
                 " or more, or fewer ranks",
                 run->size, ranks, smallest);
    else if (needed > usable_memory * available)
        snprintf(message, sizeof message,
                 "--size %" PRId64 " is too large: a rank needs %.4g GB of %s memory and can use "
                 "%.4g GB; --size %" PRId64 " fits",
                 run->size, needed / 1e9, run->device->kind == DEVICE_GPU ? "GPU" : "host",
                 usable_memory * available / 1e9,
                 workload_largest_size(workload, ranks, suggested_memory * available));
    return !job_report_once(run->job, message);
}

static int run_workload(const struct job *job, const struct options *options)
{
    struct device device;
    if (!device_open(job, options->device, &device))
        return EXIT_FAILURE;
    const struct run run = {
        .job = job,
        .device = &device,
        .transport = transport_choose(&device),
        .size = options->size,
        .iterations = options->iterations,
    };
    if (!size_fits(options->workload, &run))
        return EXIT_USAGE;

    struct result result = {0};
    options->workload->run(&run, &result);
    const bool verified = !job_report_once(job, result.failure);
    if (job->rank == 0)
        (options->json ? report_json : report_text)(options->workload, &run, &result, verified);
    const int status = flush_output();
    return verified ? status : EXIT_FAILURE;
}

static int run_job(const struct job *job, const struct options *options)
{
    if (job_report_once(job, options->error) || !options_agree(job, options))
        return EXIT_USAGE;
    if (options->action == ACTION_RUN)
        return run_workload(job, options);
    return job->rank == 0 ? print_information(options->action) : EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
    const struct options options = options_parse(argc, argv);

    /* MPI may not start on a login node, and help for someone at a prompt does not need it. */
    const bool launched = getenv("PMIX_RANK") || getenv("PMI_RANK");
    if (!launched && options.action == ACTION_REFUSE) {
        fprintf(stderr, "rankrun-kernel: %s\n", options.error);
        return EXIT_USAGE;
    }
    if (!launched && options.action != ACTION_RUN)
        return print_information(options.action);

    struct job job = job_start();
    const int status = run_job(&job, &options);
    job_finish(&job);
    return status;
}
