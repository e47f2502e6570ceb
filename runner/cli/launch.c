/* rankrun PROGRAM: the launch. */
#include "base/child.h"
#include "base/path.h"
#include "base/words.h"
#include "cli/commands.h"
#include "launch/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_on_stderr(const char *text)
{
    fputs(text, stderr);
}

static void run_without_job(struct invocation *invocation, const struct settings *settings,
                            struct error *error)
{
    if (!invocation_complete(invocation, settings, NULL, error))
        return;
    if (settings->dry_run) {
        char *text = invocation_to_text(invocation);
        puts(text);
        free(text);
        return;
    }
    execv(invocation->mpirun.path, invocation->arguments.items);
    error_set(error, "cannot run %s: %s", invocation->mpirun.path, strerror(errno));
}

static char *command_text(char *const *arguments)
{
    struct strvec words = {0};
    strvec_extend(&words, arguments);
    char *text = words_join(&words);
    strvec_clear(&words);
    return text;
}

/* Returns a status as waitpid gives it. */
static int run_job(struct invocation *invocation, char *const *arguments,
                   const struct settings *settings, struct error *error)
{
    struct job *job = job_create(settings, print_on_stderr, error);
    if (!job)
        return 0;
    char *cache = job_private_file(job, PRIVATE_MACHINE);
    char *command = command_text(arguments);
    if (invocation_complete(invocation, settings, cache, error)) {
        for (size_t index = 0; index < invocation->notices.count; index++)
            job_notice(job, invocation->notices.items[index]);
        if (job_start(job, invocation, command, error))
            job_wait(job);
    }
    const int wait_status = job_wait_status(job);
    free(command);
    free(cache);
    job_destroy(job);
    return wait_status;
}

int command_launch(char *const *arguments, struct settings *settings, struct error *error)
{
    struct invocation invocation = {0};
    int wait_status = 0;
    if (invocation_read(&invocation, arguments, settings, error)) {
        path_add_own_folder();
        if (settings->dry_run || invocation.starts_no_job)
            run_without_job(&invocation, settings, error);
        else
            wait_status = run_job(&invocation, arguments, settings, error);
    }
    invocation_clear(&invocation);
    if (WIFSIGNALED(wait_status))
        child_imitate(wait_status);
    return WEXITSTATUS(wait_status);
}
