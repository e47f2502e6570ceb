/*
 * Fatal signals. The probe's handler takes the place of the default action and of nothing else:
 * the program reads SIG_DFL where it is installed, and setting SIG_DFL installs it. So a runtime
 * that passes signals to an earlier handler (a JVM) finds none, and one that prints its own
 * backtrace and then dies by the default action (gfortran, Python) still comes by here.
 */
#include "probe/probe.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int action_function(int, const struct sigaction *, struct sigaction *);
typedef sighandler_t signal_function(int, sighandler_t);

static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS};

static bool started;
PER_THREAD bool signals_shown;

static action_function *real_action(void)
{
    static any_function *_Atomic next;
    return (action_function *)probe_next(&next, "sigaction", NULL);
}

static void on_fatal(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool is_fault = info && info->si_code > 0;
    probe_post(EVENT_SIGNAL, number, info ? info->si_code : 0,
               is_fault ? (uintptr_t)info->si_addr : 0, NULL);
    real_action()(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* It stays blocked until the return, so a core file shows the program at its fault. */
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
}

static const struct sigaction OWN_ACTION = {.sa_sigaction = on_fatal,
                                            .sa_flags = SA_SIGINFO | SA_ONSTACK};

static bool is_watched(int number)
{
    for (size_t index = 0; started && index < sizeof FATAL / sizeof *FATAL; index++) {
        if (FATAL[index] == number)
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    if (!is_watched(number))
        return real_action()(number, wanted, old);
    const bool wants_default = wanted && wanted->sa_handler == SIG_DFL;
    const int result = real_action()(number, wants_default ? &OWN_ACTION : wanted, old);
    if (result == 0 && old && old->sa_sigaction == on_fatal && !signals_shown)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED sighandler_t signal(int number, sighandler_t wanted)
{
    static any_function *_Atomic next;
    struct sigaction old = {0};
    if (is_watched(number) && wanted == SIG_DFL)
        real_action()(number, &OWN_ACTION, &old);
    else
        old.sa_handler = ((signal_function *)probe_next(&next, "signal", NULL))(number, wanted);
    return old.sa_sigaction == on_fatal ? SIG_DFL : old.sa_handler;
}

bool signals_catch_overflow(void)
{
    struct sigaction current;
    return started && real_action()(SIGSEGV, NULL, &current) == 0 &&
           current.sa_sigaction == on_fatal;
}

void signals_start(void)
{
    for (size_t index = 0; index < sizeof FATAL / sizeof *FATAL; index++) {
        struct sigaction current;
        if (real_action()(FATAL[index], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            real_action()(FATAL[index], &OWN_ACTION, NULL);
    }
    started = true;
    if (signals_catch_overflow())
        threads_add_signal_stack();
}
