/* Rank 1 gets SIGKILL. With an argument, it takes memory until a limit has it killed instead. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECES = 1024,
    PIECE_SIZE = 1 << 20,
};
static char *pieces[PIECES];

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && argc == 1)
        raise(SIGKILL);
    for (int piece = 0; rank == 1 && piece < PIECES; piece++) {
        pieces[piece] = malloc(PIECE_SIZE);
        if (pieces[piece])
            memset(pieces[piece], 1, PIECE_SIZE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
