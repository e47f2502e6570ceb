#include "agent/activity.h"

#include <signal.h>
#include <stddef.h>

#define CALL_ROW(name, count, kind, ...) [CALL_##name] = {"MPI_" #name, kind},
static const struct {
    const char *name;
    enum call_kind kind;
} CALLS[CALL_COUNT] = {MPI_CALLS(CALL_ROW)};

const char *activity_call_name(int number)
{
    return number > 0 && number < CALL_COUNT ? CALLS[number].name : NULL;
}

enum call_kind activity_call_kind(int number)
{
    return activity_call_name(number) ? CALLS[number].kind : KIND_OTHER;
}

struct activity activity_read(const struct record *record)
{
    struct activity activity = {0};
    for (int index = 0; record && index < RECORD_THREADS; index++) {
        const struct record_thread *thread = &record->threads[index];
        const int tid = atomic_load(&thread->tid);
        /* Entries are taken in order, and reading one that never was would give it memory. */
        if (tid == 0 && index < RECORD_THREADS - 1)
            break;
        activity.progress += thread->progress;
        if (thread->progress_ms > activity.progress_ms)
            activity.progress_ms = thread->progress_ms;
        activity.polls += thread->polls;
        if (tid <= 0 || kill(tid, 0) != 0)
            continue;
        /* A thread that is in a call says more than one that polls. */
        if (activity_call_name(thread->operation.call) &&
            (thread->frame ? !activity.in_mpi || activity.in_mpi->polling || !activity.in_mpi->frame
                           : thread->polling && !activity.in_mpi))
            activity.in_mpi = thread;
        if (thread->gpu_call ? !activity.on_gpu || activity.on_gpu->gpu_polling
                             : thread->gpu_polling && !activity.on_gpu)
            activity.on_gpu = thread;
    }
    return activity;
}

/* One test that found nothing, before an hour's computing, is no waiting. */
bool activity_waits_in_mpi(const struct activity *earlier, const struct activity *later)
{
    return later->in_mpi && (later->in_mpi->frame || later->polls != earlier->polls);
}

bool activity_waits_for_gpu(const struct activity *earlier, const struct activity *later)
{
    return later->on_gpu && (later->on_gpu->gpu_call || later->polls != earlier->polls);
}
