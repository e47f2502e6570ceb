/* Rank 1 writes through a null pointer. */
#include <mpi.h>
#include <stddef.h>

static void step(double *cell)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
    *cell = 1; /* here */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double cell = 0;
    step(rank == 1 ? NULL : &cell);
    MPI_Allreduce(MPI_IN_PLACE, &cell, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
