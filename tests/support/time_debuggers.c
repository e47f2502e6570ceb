/*
 * time_debuggers DEBUGGER PROGRAM COUNT ROUNDS COMMAND
 *
 * The least that a console could take: it gives a command to COUNT debuggers, each with the program
 * stopped at main, and waits for all answers. Prints the milliseconds for one such round.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    DEBUGGER_LIMIT = 64
};

struct debugger {
    FILE *commands;
    FILE *answers;
};

static _Noreturn void fail(const char *what)
{
    fprintf(stderr, "time_debuggers: %s\n", what);
    exit(EXIT_FAILURE);
}

static struct debugger start(const char *path, const char *program)
{
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        fail("cannot make a pipe");
    if (fork() == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execlp(path, path, "--quiet", "--interpreter=mi3", "-ex", "start", program, NULL);
        _exit(EXIT_FAILURE);
    }
    close(input[0]);
    close(output[1]);
    return (struct debugger){fdopen(input[1], "w"), fdopen(output[0], "r")};
}

static void ask_all(const struct debugger *debuggers, long count, const char *command)
{
    for (long index = 0; index < count; index++) {
        fprintf(debuggers[index].commands, "1-interpreter-exec console \"%s\"\n", command);
        fflush(debuggers[index].commands);
    }
    for (long index = 0; index < count; index++) {
        char line[BUFSIZ] = "";
        while (strcmp(line, "1^done\n") != 0) {
            if (!fgets(line, sizeof line, debuggers[index].answers) || strstr(line, "^error"))
                fail("a debugger has no answer");
        }
    }
}

static double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    const long count = argc == 6 ? strtol(argv[3], NULL, 10) : 0;
    const long rounds = argc == 6 ? strtol(argv[4], NULL, 10) : 0;
    if (count < 1 || count > DEBUGGER_LIMIT || rounds < 1)
        fail("usage: time_debuggers DEBUGGER PROGRAM COUNT ROUNDS COMMAND, with COUNT up to 64");
    struct debugger debuggers[DEBUGGER_LIMIT];
    for (long index = 0; index < count; index++)
        debuggers[index] = start(argv[1], argv[2]);
    ask_all(debuggers, count, argv[5]);

    const double begun = milliseconds_now();
    for (long round = 0; round < rounds; round++)
        ask_all(debuggers, count, argv[5]);
    printf("%f\n", (milliseconds_now() - begun) / (double)rounds);

    for (long index = 0; index < count; index++)
        fclose(debuggers[index].commands);
    while (wait(NULL) > 0)
        continue;
    return EXIT_SUCCESS;
}
