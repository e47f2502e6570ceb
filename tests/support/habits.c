/* habits NAME: correct programs that do what the probe might disturb. Each prints what it saw. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 80, /* of threads: more in all than the probe has entries */
};

static int rank;
static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void handlers(void)
{
    static const int SIGNALS[] = {SIGSEGV, SIGABRT, SIGTERM, SIGTRAP};
    for (volatile size_t index = 0; index < sizeof SIGNALS / sizeof *SIGNALS; index++) {
        struct sigaction old;
        sigaction(SIGNALS[index], &(struct sigaction){.sa_handler = recover}, &old);
        if (sigsetjmp(recovery, 1) == 0)
            raise(SIGNALS[index]);
        else
            printf("caught %d\n", SIGNALS[index]);
        sigaction(SIGNALS[index], &old, NULL);
    }
    printf("default %d\n", signal(SIGTERM, SIG_IGN) == SIG_DFL);
    /* What signal() means in a strict C11 build. */
    signal(SIGTERM, SIG_DFL);
    printf("default %d\n", __sysv_signal(SIGTERM, SIG_IGN) == SIG_DFL);
}

static void say_goodbye(int number)
{
    if (write(STDERR_FILENO, "goodbye\n", strlen("goodbye\n")) > 0)
        raise(number);
}

/* Not a correct program: rank 1 dies, through a handler that the kernel removes as it runs it. */
static void one_shot(void)
{
    struct sigaction now = {.sa_handler = say_goodbye, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGSEGV, &now, NULL);
    sigaction(SIGSEGV, NULL, &now);
    if (rank == 1 && now.sa_handler == say_goodbye && (now.sa_flags & (int)SA_RESETHAND))
        raise(SIGSEGV); /* one-shot */
}

static void *exchange(void *argument)
{
    int *value = argument;
    const int tag = *value;
    *value += rank;
    MPI_Sendrecv_replace(value, 1, MPI_INT, 1 - rank, tag, 1 - rank, tag, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    int sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t workers[THREADS];
        int values[THREADS];
        for (int index = 0; index < THREADS; index++) {
            values[index] = index;
            pthread_create(&workers[index], NULL, exchange, &values[index]);
        }
        for (int index = 0; index < THREADS; index++) {
            pthread_join(workers[index], NULL);
            sum += values[index];
        }
    }
    printf("sum %d\n", sum);
}

/* Children end in every way that would be a failure of the rank itself. */
static void forks(void)
{
    static const int SIGNALS[] = {0, SIGSEGV, SIGTERM, SIGKILL};
    for (size_t index = 0; index < sizeof SIGNALS / sizeof *SIGNALS; index++) {
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0) {
            raise(SIGNALS[index]);
            exit(5);
        }
        int status = 0;
        waitpid(child, &status, 0);
        printf("child %d %d\n", WEXITSTATUS(status), WTERMSIG(status));
    }
}

static void lookups(void)
{
    printf("next %d\n", dlsym(RTLD_NEXT, "puts") == dlsym(RTLD_DEFAULT, "puts"));
    printf("error %d\n", !dlsym(RTLD_NEXT, "no_such_name") && dlerror());
    MPI_Barrier(MPI_COMM_WORLD);
    printf("no error %d\n", !dlerror());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } HABITS[] = {
        {"handlers", handlers}, {"one-shot", one_shot}, {"threads", threads},
        {"forks", forks},       {"lookups", lookups},
    };
    size_t index = 0;
    while (argc != 2 || strcmp(HABITS[index].name, argv[1]) != 0) {
        if (++index == sizeof HABITS / sizeof *HABITS)
            return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    HABITS[index].run();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
