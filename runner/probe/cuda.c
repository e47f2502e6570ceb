/*
 * The CUDA driver calls that wait for the GPU or give it work. Without them, a rank that computes
 * on its GPU for an hour looks the same as one whose kernel never ends.
 *
 * The driver hands out several versions of a function, so each pointer that it gives gets a
 * wrapper of its own from a fixed stock.
 */
#include "probe/probe.h"

#include <string.h>

#define PARAMETERS                                                                            \
    word a0, word a1, word a2, word a3, word a4, word a5, word a6, word a7, word a8, word a9, \
        word a10
#define ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10

typedef int driver_function(PARAMETERS);

enum role {
    ROLE_NONE,
    ROLE_WAITS, /* a launch does too, while the queue is full */
    ROLE_QUERIES,
    ROLE_LOOKS_UP,
};

enum {
    CUDA_NOT_READY = 600
};

static const struct {
    const char *name;
    enum role role;
} WATCHED[] = {
    {"cuGetProcAddress", ROLE_LOOKS_UP},
    {"cuCtxSynchronize", ROLE_WAITS},
    {"cuStreamSynchronize", ROLE_WAITS},
    {"cuEventSynchronize", ROLE_WAITS},
    {"cuMemcpy", ROLE_WAITS},
    {"cuMemcpyDtoH", ROLE_WAITS},
    {"cuMemcpyHtoD", ROLE_WAITS},
    {"cuMemcpyDtoHAsync", ROLE_WAITS},
    {"cuMemcpy2DUnaligned", ROLE_WAITS},
    {"cuMemFree", ROLE_WAITS},
    {"cuLaunchKernel", ROLE_WAITS},
    {"cuLaunchKernelEx", ROLE_WAITS},
    {"cuGraphLaunch", ROLE_WAITS},
    {"cuStreamQuery", ROLE_QUERIES},
    {"cuEventQuery", ROLE_QUERIES},
};

static struct {
    any_function *_Atomic real;
    _Atomic enum role role;
} stock[RECORD_GPU_CALLS];

/* A name may go on with a version or a stream mode, as in cuMemcpyDtoH_v2_ptds. */
static enum role role_of(const char *name)
{
    for (size_t index = 0; name[0] == 'c' && index < sizeof WATCHED / sizeof *WATCHED; index++) {
        if (!symbol_starts_with(name, WATCHED[index].name))
            continue;
        const char next = name[strlen(WATCHED[index].name)];
        if (next == '\0' || next == '_')
            return WATCHED[index].role;
    }
    return ROLE_NONE;
}

bool cuda_is_watched(const char *name)
{
    return name && role_of(name) != ROLE_NONE;
}

/* After these, every later call fails too: an exception or an assert in a kernel. */
static bool is_fault(int status)
{
    return status == 700 || status == 710 || (status >= 714 && status <= 719);
}

static void note_status(int status)
{
    if (UNLIKELY(is_fault(status)) && record->gpu_error != status) {
        record->gpu_error = status;
        if (record->hold_failures)
            probe_post(EVENT_GPU_FAULT, status, 0, 0, NULL);
    }
}

static int look_up(driver_function *real, PARAMETERS)
{
    const int status = real(ARGUMENTS);
    any_function **found = pointer_in(a1);
    if (status == 0 && found && *found && cuda_is_watched(pointer_in(a0)))
        *found = cuda_wrap(pointer_in(a0), *found);
    return status;
}

ALWAYS_INLINE int call_through(int index, PARAMETERS)
{
    driver_function *real = (driver_function *)atomic_load(&stock[index].real);
    const enum role role = atomic_load(&stock[index].role);
    if (role == ROLE_LOOKS_UP)
        return look_up(real, ARGUMENTS);
    struct record_thread *thread = probe_thread();
    thread->gpu_call = thread->last_gpu_call = index + 1;
    const int status = real(ARGUMENTS);
    note_status(status);
    thread->gpu_call = 0;
    /* A watchdog may ask again and again about work that ended long ago, which is no progress. */
    const bool not_ready = role == ROLE_QUERIES && status == CUDA_NOT_READY;
    thread->progress += role == ROLE_WAITS;
    thread->polls += not_ready;
    if (thread->gpu_polling && !not_ready && a0 == thread->gpu_polled)
        thread->progress++;
    if (not_ready)
        thread->gpu_polled = a0;
    thread->gpu_polling =
        not_ready || (thread->gpu_polling && role == ROLE_QUERIES && a0 != thread->gpu_polled);
    return status;
}

/* clang-format off */
#define EIGHT(X, high) X(high, 0) X(high, 1) X(high, 2) X(high, 3) X(high, 4) X(high, 5) X(high, 6) X(high, 7)
#define STOCK(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
/* clang-format on */
#define DEFINE_WRAPPER(high, low)                           \
    static int driver_call_##high##low(PARAMETERS)          \
    {                                                       \
        return call_through(8 * (high) + (low), ARGUMENTS); \
    }
#define LIST_WRAPPER(high, low) driver_call_##high##low,

STOCK(DEFINE_WRAPPER)
static driver_function *const WRAPPERS[RECORD_GPU_CALLS] = {STOCK(LIST_WRAPPER)};

any_function *cuda_wrap(const char *name, any_function *function)
{
    for (int index = 0; index < RECORD_GPU_CALLS; index++) {
        any_function *holder = NULL;
        if (function == (any_function *)WRAPPERS[index])
            break;
        if (atomic_compare_exchange_strong(&stock[index].real, &holder, function) ||
            holder == function) {
            atomic_store(&stock[index].role, role_of(name));
            strncpy(record->gpu_calls[index], name, RECORD_NAME_SIZE - 1);
            return (any_function *)WRAPPERS[index];
        }
    }
    return function;
}

/* For programs that link the driver itself. */
#define DEFINE_EXPORT(symbol)                                                                  \
    EXPORTED int symbol(word a0, word a1, word a2);                                            \
    int symbol(word a0, word a1, word a2)                                                      \
    {                                                                                          \
        static any_function *_Atomic wrapper;                                                  \
        if (!atomic_load(&wrapper))                                                            \
            atomic_store(&wrapper, cuda_wrap(#symbol, symbol_require(#symbol, CALLER())));     \
        return ((driver_function *)atomic_load(&wrapper))(a0, a1, a2, 0, 0, 0, 0, 0, 0, 0, 0); \
    }

DEFINE_EXPORT(cuCtxSynchronize)
DEFINE_EXPORT(cuStreamSynchronize)
DEFINE_EXPORT(cuEventSynchronize)
DEFINE_EXPORT(cuMemcpyDtoH_v2)
