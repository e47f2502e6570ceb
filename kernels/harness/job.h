/* The ranks of one run, and how they fail. */
#ifndef KERNELS_HARNESS_JOB_H
#define KERNELS_HARNESS_JOB_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    EXIT_USAGE = 2,
    MESSAGE_SIZE = 512, /* longer messages are cut */
};

struct job {
    int rank;
    int ranks;
    int local_rank;
    int local_ranks;
    MPI_Comm node; /* the ranks on this host */
};

/* Starts and ends MPI. */
struct job job_start(void);
void job_finish(struct job *job);

/* Collective. Returns whether any rank has a message, that is, one that is not empty. The first
 * such rank prints it, so that a cause which all ranks share is reported once. */
bool job_report_once(const struct job *job, const char *message);

/* Collective. */
bool job_all(bool condition);
double job_sum(double term);
double job_maximum(double value);

/* "rank 3 on node1, GPU 0000:03:00.0", for a message. The GPU is the one in rankrun's plan. */
const char *job_own_name(void);

/* For a failure that the other ranks cannot know of: prints it and aborts the job. */
_Noreturn void job_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory, to be released with free(). Aborts the job if there is none. */
void *job_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

#define CHECK_MPI(call) job_check_mpi(call, #call, __FILE__, __LINE__)
void job_check_mpi(int status, const char *call, const char *file, int line);

#endif
