/* Rank 1 leaves the loop one round before the others. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = rank == 1; round < 3; round++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize(); /* here */
    return 0;
}
