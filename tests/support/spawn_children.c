/*
 * `spawn_children COUNT [HOST]` starts COUNT copies of itself with MPI_Comm_spawn. The parents'
 * rank 0 prints a line for each child, in order: its rank, its host and its RANKRUN_RANK.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HOST_SIZE = 256,
    LINE_SIZE = 512
};

static void report_to(MPI_Comm parents)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char host[HOST_SIZE] = "";
    gethostname(host, sizeof host - 1);
    const char *agent_rank = getenv("RANKRUN_RANK");

    char line[LINE_SIZE] = "";
    snprintf(line, sizeof line, "child %d on %s RANKRUN_RANK=%s", rank, host,
             agent_rank ? agent_rank : "unset");
    MPI_Send(line, LINE_SIZE, MPI_CHAR, 0, 0, parents);
}

static MPI_Comm spawn_and_print(const char *program, int count, const char *host)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (host)
        MPI_Info_set(info, "host", host);
    MPI_Comm children;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, count, info, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);

    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int child = 0; rank == 0 && child < count; child++) {
        char line[LINE_SIZE];
        MPI_Recv(line, LINE_SIZE, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
        puts(line);
    }
    return children;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm other_side;
    MPI_Comm_get_parent(&other_side);
    if (other_side != MPI_COMM_NULL) {
        report_to(other_side);
    } else {
        int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
        other_side = spawn_and_print(argv[0], count, argc > 2 ? argv[2] : NULL);
    }
    MPI_Comm_disconnect(&other_side);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
