/* A stack for the signal handler in each thread, without which an overflow kills unseen. */
#include "probe/probe.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* Other handlers that ask for a signal stack run on it too. Untouched pages cost nothing. */
    SIGNAL_STACK_SIZE = 256 * 1024
};

typedef void *thread_function(void *);
typedef int create_function(pthread_t *, const pthread_attr_t *, thread_function *, void *);
typedef int key_function(pthread_key_t *, void (*)(void *));
typedef int keep_function(pthread_key_t, const void *);

struct start {
    thread_function *function;
    void *argument;
};

/* Looked up, because before glibc 2.34 only programs with threads have them. */
static keep_function *keep_for_thread;
static pthread_key_t stack_key;

/* A sanitizer or a language runtime may have taken the stack over, and freed it. */
static void remove_signal_stack(void *memory)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == memory &&
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        munmap(memory, SIGNAL_STACK_SIZE);
}

static void *install_signal_stack(void)
{
    stack_t current;
    if (sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return NULL;
    void *memory = mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE}, NULL);
    return memory;
}

void threads_add_signal_stack(void)
{
    install_signal_stack();
    key_function *create_key = (key_function *)symbol_next("pthread_key_create", NULL);
    if (create_key && create_key(&stack_key, remove_signal_stack) == 0)
        keep_for_thread = (keep_function *)symbol_next("pthread_setspecific", NULL);
}

static void *run_thread(void *allocated)
{
    const struct start start = *(struct start *)allocated;
    free(allocated);
    keep_for_thread(stack_key, install_signal_stack());
    return start.function(start.argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            thread_function *function, void *argument)
{
    static any_function *_Atomic next;
    create_function *create = (create_function *)probe_next(&next, "pthread_create", CALLER());
    struct start *start =
        keep_for_thread && signals_catch_overflow() ? malloc(sizeof *start) : NULL;
    if (!start)
        return create(thread, attributes, function, argument);
    *start = (struct start){function, argument};
    const int result = create(thread, attributes, run_thread, start);
    if (result != 0)
        free(start);
    return result;
}
