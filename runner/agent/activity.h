/* Reads from the probe's record whether the rank waits, and whether it gets anywhere. */
#ifndef RANKRUN_AGENT_ACTIVITY_H
#define RANKRUN_AGENT_ACTIVITY_H

#include "probe/record.h"

struct activity {
    uint64_t progress;
    int64_t progress_ms;
    uint64_t polls;
    const struct record_thread *in_mpi; /* in a call, or last in one that found nothing; or NULL */
    const struct record_thread *on_gpu; /* the same for CUDA */
};

/* The record may be NULL. */
struct activity activity_read(const struct record *record);
/* Whether the rank waited, in MPI or for its GPU, at the later of two readings. */
bool activity_waits_in_mpi(const struct activity *earlier, const struct activity *later);
bool activity_waits_for_gpu(const struct activity *earlier, const struct activity *later);

/* Such as "MPI_Recv", or NULL for a number that is no call. */
const char *activity_call_name(int number);
enum call_kind activity_call_kind(int number);

#endif
