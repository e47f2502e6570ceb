/*
 * Fatal signals. The probe's handler takes the place of the default action and of nothing else:
 * the program reads SIG_DFL where it is installed, and setting SIG_DFL installs it. So a runtime
 * that passes signals to an earlier handler (a JVM) finds none, and one that prints its own
 * backtrace and then dies by the default action (gfortran, Python) still comes by here.
 */
#include "probe/probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int action_function(int, const struct sigaction *, struct sigaction *);
typedef sighandler_t signal_function(int, sighandler_t);

#if defined(__x86_64__)
#define INSTRUCTION(machine) (word)(machine).gregs[REG_RIP]
#define STACK_POINTER(machine) (word)(machine).gregs[REG_RSP]
#define RETURN_ADDRESS(machine) *(const word *)pointer_in(STACK_POINTER(machine))
#else
#define INSTRUCTION(machine) (word)(machine).pc
#define STACK_POINTER(machine) (word)(machine).sp
#define RETURN_ADDRESS(machine) (word)(machine).regs[30]
#endif

enum {
    /* A call or a leaf function writes this far below the stack pointer. */
    RED_ZONE = 256
};

/* At a wall-time limit, Slurm sends SIGTERM to the ranks at the same moment as to rankrun. */
static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP, SIGTERM};

static bool started;
static struct sigaction one_shots[NSIG];
PER_THREAD bool signals_shown;

static action_function *real_action(void)
{
    static any_function *_Atomic next;
    return (action_function *)probe_next(&next, "sigaction", NULL);
}

/* The kernel reads the mask before it refuses the invalid request. */
static bool is_readable(word address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == 0 || errno != EFAULT;
}

static void on_fatal(int number, siginfo_t *info, void *context)
{
    if (number == SIGTRAP && info && context && traps_dismiss(info, context))
        return;
    struct posting posting = {.kind = EVENT_SIGNAL, .code = number};
    /* A library that chains to this handler may pass on neither. */
    if (info && context) {
        const ucontext_t *interrupted = context;
        const word stack = STACK_POINTER(interrupted->uc_mcontext);
        posting.detail = info->si_code;
        posting.address = info->si_code > 0 ? (word)info->si_addr : (word)info->si_pid;
        posting.instruction = INSTRUCTION(interrupted->uc_mcontext);
        if (number == SIGSEGV && !(is_readable(stack) && is_readable(stack - RED_ZONE)))
            posting.text = "stack overflow";
        /* No stack can be unwound from a call through a null pointer. */
        else if (posting.instruction == 0 && is_readable(stack))
            posting.instruction = RETURN_ADDRESS(interrupted->uc_mcontext) - 1;
    }
    probe_post(posting);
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

/* Before a handler with SA_RESETHAND runs, the kernel sets the default action by itself. */
static void on_one_shot(int number, siginfo_t *info, void *context)
{
    real_action()(number, &OWN_ACTION, NULL);
    one_shots[number].sa_sigaction(number, info, context);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    if (!is_watched(number))
        return real_action()(number, wanted, old);
    const struct sigaction last_one_shot = one_shots[number];
    struct sigaction stand_in;
    if (wanted && wanted->sa_handler == SIG_DFL) {
        wanted = &OWN_ACTION;
    } else if (wanted && wanted->sa_handler != SIG_IGN && wanted->sa_sigaction != on_one_shot &&
               ((unsigned)wanted->sa_flags & SA_RESETHAND)) {
        one_shots[number] = stand_in = *wanted;
        stand_in.sa_sigaction = on_one_shot;
        wanted = &stand_in;
    }
    const int result = real_action()(number, wanted, old);
    if (result == 0 && old && old->sa_sigaction == on_one_shot)
        old->sa_sigaction = last_one_shot.sa_sigaction;
    if (result == 0 && old && old->sa_sigaction == on_fatal && !signals_shown)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

EXPORTED sighandler_t signal(int number, sighandler_t wanted)
{
    static any_function *_Atomic next;
    struct sigaction old = {0};
    if (is_watched(number) && wanted == SIG_DFL)
        real_action()(number, &OWN_ACTION, &old);
    else
        old.sa_handler = ((signal_function *)probe_next(&next, "signal", NULL))(number, wanted);
    if (old.sa_sigaction == on_one_shot)
        return one_shots[number].sa_handler;
    return old.sa_sigaction == on_fatal ? SIG_DFL : old.sa_handler;
}

/* What signal() becomes under -std=c11 and the like. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t wanted)
{
    static any_function *_Atomic next;
    if (!is_watched(number) || wanted == SIG_ERR)
        return ((signal_function *)probe_next(&next, "__sysv_signal", NULL))(number, wanted);
    const struct sigaction once = {.sa_handler = wanted,
                                   .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    struct sigaction old;
    return sigaction(number, &once, &old) == 0 ? old.sa_handler : SIG_ERR;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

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
