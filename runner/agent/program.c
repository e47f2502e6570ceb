#include "agent/program.h"

#include "base/child.h"
#include "base/path.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* In mpirun's order: --path (version 4 exports it), PATH, the working directory. */
static char *find_program(const char *name)
{
    const char *const places[] = {getenv("OMPI_exec_path"), getenv("PATH"), "."};
    char *path = NULL;
    for (size_t index = 0; !path && index < COUNT_OF(places); index++)
        path = path_search(name, places[index]);
    return path ? path : mem_strdup(name);
}

static void add_next_agent(const struct agent *agent, struct strvec *command)
{
    if (!agent->briefing.items[BRIEFING_NEXT_AGENT])
        return;
    char *text = mem_strdup(agent->briefing.items[BRIEFING_NEXT_AGENT]);
    for (char *rest = text, *word = NULL; (word = strtok_r(rest, " ", &rest));)
        strvec_add(command, word);
    free(text);
}

static void on_ended(int wait_status, void *context)
{
    struct agent *agent = context;
    agent->child = 0;
    agent->wait_status = wait_status;
    agent->ended = true;
}

bool program_start(struct agent *agent, char *const *words, struct error *error)
{
    struct strvec command = {0};
    add_next_agent(agent, &command);
    strvec_extend(&command, words);
    char *path = find_program(command.items[0]);
    const struct child_request request = {.path = path,
                                          .arguments = command.items,
                                          .environment = &agent->environment,
                                          .orphan_signal = SIGKILL,
                                          .ended = on_ended,
                                          .context = agent};
    const pid_t child = child_start(&request, error);
    agent->child = child > 0 ? child : 0;
    free(path);
    strvec_clear(&command);
    return child > 0;
}
