#include "harness/job.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct job job_start(void)
{
    if (MPI_Init(NULL, NULL) != MPI_SUCCESS) {
        fputs("rankrun-kernel: MPI did not start; check that 'mpirun hostname' works\n", stderr);
        exit(EXIT_FAILURE);
    }
    struct job job;
    CHECK_MPI(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    CHECK_MPI(MPI_Comm_rank(MPI_COMM_WORLD, &job.rank));
    CHECK_MPI(MPI_Comm_size(MPI_COMM_WORLD, &job.ranks));
    CHECK_MPI(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL,
                                  &job.node));
    CHECK_MPI(MPI_Comm_rank(job.node, &job.local_rank));
    CHECK_MPI(MPI_Comm_size(job.node, &job.local_ranks));
    return job;
}

void job_finish(struct job *job)
{
    CHECK_MPI(MPI_Comm_free(&job->node));
    /* mpirun kills the job when one rank exits non-zero, so all must have printed by then. */
    CHECK_MPI(MPI_Barrier(MPI_COMM_WORLD));
    if (MPI_Finalize() != MPI_SUCCESS) {
        fprintf(stderr, "rankrun-kernel: rank %d: MPI_Finalize failed\n", job->rank);
        exit(EXIT_FAILURE);
    }
}

bool job_report_once(const struct job *job, const char *message)
{
    int first = message[0] != '\0' ? job->rank : job->ranks;
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
    if (first == job->rank)
        fprintf(stderr, "rankrun-kernel: %s\n", message);
    return first < job->ranks;
}

bool job_all(bool condition)
{
    int all = condition;
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD));
    return all;
}

double job_sum(double term)
{
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &term, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    return term;
}

double job_maximum(double value)
{
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD));
    return value;
}

const char *job_own_name(void)
{
    static char name[MESSAGE_SIZE / 4];
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *gpu = getenv("RANKRUN_GPU");
    /* Not checked, since a failed check comes back here. */
    int rank = -1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "rank %d on %s%s%s", rank, host, gpu ? ", GPU " : "",
             gpu ? gpu : "");
    return name;
}

void job_abort(const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fprintf(stderr, "rankrun-kernel: %s: %s\n", job_own_name(), message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void *job_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        job_abort("cannot allocate %zu bytes of host memory; try a smaller --size", count * size);
    return memory;
}

void job_check_mpi(int status, const char *call, const char *file, int line)
{
    if (status == MPI_SUCCESS)
        return;
    char cause[MPI_MAX_ERROR_STRING];
    int length;
    if (MPI_Error_string(status, cause, &length) != MPI_SUCCESS)
        snprintf(cause, sizeof cause, "MPI error %d", status);
    job_abort("%s:%d: %s, from %s", file, line, cause, call);
}
