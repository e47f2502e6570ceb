/* Rank 1 waits for a file that never comes, and the others for rank 1. */
#include <mpi.h>
#include <unistd.h>

static void wait_for_input(void)
{
    while (access("input.ready", F_OK) != 0)
        sleep(1000); /* here */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        wait_for_input();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
