/* rankrun PROGRAM: the launch. */
#include "base/child.h"
#include "base/path.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/preflight.h"
#include "cli/supervise.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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

/* `command` has the same effect as the arguments, when typed after "rankrun". */
static int launch_words(char *const *arguments, const char *command, struct settings *settings,
                        struct error *error)
{
    struct invocation invocation = {0};
    int wait_status = 0;
    struct strvec script = {0};
    if (invocation_read(&invocation, arguments, settings, error) &&
        (invocation.starts_no_job ||
         preflight_check(settings, &invocation.shape, &script, error))) {
        path_add_own_folder();
        if (settings->dry_run || invocation.starts_no_job)
            run_without_job(&invocation, settings, error);
        else
            wait_status = supervise_job(&invocation, command, settings, &script, error);
    }
    strvec_clear(&script);
    invocation_clear(&invocation);
    if (WIFSIGNALED(wait_status))
        child_imitate(wait_status);
    return WEXITSTATUS(wait_status);
}

int command_launch(char *const *arguments, struct settings *settings, struct error *error)
{
    struct strvec words = {0};
    strvec_extend(&words, arguments);
    char *command = words_join(&words);
    strvec_clear(&words);
    const int status = launch_words(arguments, command, settings, error);
    free(command);
    return status;
}

int launch_from_file(struct launch *launch, struct error *error)
{
    if (!run_suit_machine(launch, error))
        return 0;
    char *command = launch_to_text(launch, 0);
    const int status =
        launch_words(launch->words.items, command + strlen("rankrun "), &launch->settings, error);
    free(command);
    return status;
}
