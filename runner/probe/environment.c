/*
 * Taking the probe out of LD_PRELOAD. Its path leads through the agent, so it means nothing to a
 * job that the rank submits, in a container with its own /proc, or once the agent has gone. The
 * loader would go on without it, but complain on stderr for every program.
 */
#include "probe/probe.h"

#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

typedef int exec_function(const char *, char *const *, char *const *);
typedef int plain_exec_function(const char *, char *const *);

static any_function *_Atomic next_execve, *_Atomic next_execvpe;
static any_function *_Atomic next_execv, *_Atomic next_execvp;

/* The agent puts the probe at the end. */
static const char *last_in(const char *list)
{
    const char *colon = strrchr(list, ':');
    return colon ? colon + 1 : list;
}

void environment_leave(void)
{
    const char *preload = getenv("LD_PRELOAD");
    char own[RECORD_NAME_SIZE];
    snprintf(own, sizeof own, "/proc/%d/fd/", record->agent);
    if (!preload || !symbol_starts_with(last_in(preload), own))
        return;
    if (last_in(preload) == preload) {
        unsetenv("LD_PRELOAD");
        return;
    }
    char *rest = strndup(preload, (size_t)(last_in(preload) - 1 - preload));
    if (rest)
        setenv("LD_PRELOAD", rest, 1);
    free(rest);
}

/* The LD_PRELOAD entry, if the probe cannot be loaded by it any more. */
static const char *stale_entry(char *const *environment)
{
    for (; environment && *environment; environment++) {
        if (!symbol_starts_with(*environment, PRELOAD))
            continue;
        const char *last = last_in(*environment + strlen(PRELOAD));
        const bool is_stale = symbol_starts_with(last, "/proc/") &&
                              (atomic_load(&record->agent_is_leaving) || access(last, R_OK) != 0);
        return is_stale ? *environment : NULL;
    }
    return NULL;
}

/* On the stack, since this may be the child of a vfork, or a signal handler. */
static int execute(any_function *next, const char *program, char *const *arguments,
                   char *const *environment)
{
    const char *stale = stale_entry(environment);
    if (!stale)
        return ((exec_function *)next)(program, arguments, environment);
    const size_t length = (size_t)(last_in(stale + strlen(PRELOAD)) - stale);
    char *rest = memcpy(alloca(length), stale, length);
    rest[length - 1] = '\0';

    size_t count = 0;
    while (environment[count])
        count++;
    char **kept = alloca((count + 1) * sizeof *kept);
    for (count = 0; *environment; environment++) {
        if (*environment != stale)
            kept[count++] = *environment;
        else if (length > strlen(PRELOAD))
            kept[count++] = rest;
    }
    kept[count] = NULL;
    return ((exec_function *)next)(program, arguments, kept);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED int execve(const char *path, char *const *arguments, char *const *environment)
{
    return execute(probe_next(&next_execve, "execve", NULL), path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
    if (stale_entry(environ))
        return execute(probe_next(&next_execve, "execve", NULL), path, arguments, environ);
    return ((plain_exec_function *)probe_next(&next_execv, "execv", NULL))(path, arguments);
}

EXPORTED int execvp(const char *name, char *const *arguments)
{
    if (stale_entry(environ))
        return execute(probe_next(&next_execvpe, "execvpe", NULL), name, arguments, environ);
    return ((plain_exec_function *)probe_next(&next_execvp, "execvp", NULL))(name, arguments);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A lookup takes the loader's lock, which is not safe everywhere that an exec is. */
void environment_start(void)
{
    probe_next(&next_execve, "execve", NULL);
    probe_next(&next_execvpe, "execvpe", NULL);
    probe_next(&next_execv, "execv", NULL);
    probe_next(&next_execvp, "execvp", NULL);
}
