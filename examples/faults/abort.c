/* Rank 1 calls MPI_Abort. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        fputs("cannot read the mesh\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 7); /* here */
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
