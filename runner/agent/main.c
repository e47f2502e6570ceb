/* rankrun-agent PROGRAM [ARGS]: what mpirun starts in place of each rank. See agent.h. */
#include "agent/place.h"
#include "agent/program.h"
#include "base/child.h"
#include "base/loop.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DAEMON_DIED_SIGNAL SIGRTMIN

/* How long a rank waits for the others to reach --show-placement's table. */
static const double TABLE_SECONDS = 10;

static void on_signal(const struct signalfd_siginfo *received, void *context)
{
    const struct agent *agent = context;
    const int number = (int)received->ssi_signo;
    if (number == SIGCHLD) {
        child_reap();
    } else if (number == RECORD_SIGNAL && agent->witness) {
        witness_answer(agent->witness);
    } else if (number == DAEMON_DIED_SIGNAL && getppid() != agent->daemon) {
        /* The signal also comes when only the thread that forked has ended. */
        kill(getpgrp() == getpid() ? 0 : getpid(), SIGKILL);
    } else if (!agent->child && !agent->ended &&
               (number == SIGTERM || number == SIGINT || number == SIGHUP)) {
        child_imitate(W_EXITCODE(0, number));
    }
}

static void on_gate_open(json_t *message, void *open)
{
    (void)message;
    loop_raise_flag(open);
}

static void wait_for_table(struct agent *agent)
{
    static bool open;
    agent_subscribe(agent, "start", on_gate_open, &open);
    agent_subscribe(agent, "lost", on_gate_open, &open);
    loop_wait(&open, TABLE_SECONDS);
}

/* mpirun exits 0 after MPI_Abort with a code of 0 or 256. */
static bool on_abort(const struct witnessed *event, void *context)
{
    (void)event;
    const struct agent *agent = context;
    link_send(agent->link, message_create("aborted"));
    return false;
}

static void watch_for_abort(struct agent *agent)
{
    struct error error = {0};
    agent->witness = witness_create(&agent->environment, &error);
    if (!agent->witness) {
        agent_say(agent, "%s", error.message);
        error_clear(&error);
        return;
    }
    agent->witness->record->hold_failures = true;
    agent->witness->record->watch_gpu = true;
    witness_on(agent->witness, EVENT_ABORT, on_abort, agent);
}

int main(int argc, char **argv)
{
    static struct agent agent;
    struct error error = {0};
    if (argc < 2 || !agent_init(&agent, &error)) {
        fprintf(stderr, "rankrun: %s\n",
                error.message ? error.message : "rankrun-agent is for rankrun to start");
        return STATUS_USAGE;
    }
    struct strvec remarks = {0};
    const bool placed = place_rank(&agent, &remarks, &error);

    loop_take_signals(on_signal, &agent);
    prctl(PR_SET_PDEATHSIG, DAEMON_DIED_SIGNAL);
    if (getppid() != agent.daemon)
        return STATUS_FAILURE;
    agent_connect(&agent);
    if (!placed)
        agent_refuse(&agent, &error);
    for (size_t index = 0; index < remarks.count; index++)
        agent_say(&agent, "%s", remarks.items[index]);
    strvec_clear(&remarks);
    if (agent.settings.show_placement && !agent.spawned)
        wait_for_table(&agent);

    watch_for_abort(&agent);
    if (!program_start(&agent, argv + 1, &error))
        agent_refuse(&agent, &error);
    while (!agent.ended)
        loop_turn();
    agent_exit(&agent);
}
