/*
 * `amdahl SERIAL PARALLEL`: every rank does the serial steps, and its share of the parallel ones.
 * Rank 0 prints the busiest rank's count as if each step took a second, so no clock is involved.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: amdahl SERIAL PARALLEL\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    long steps = strtol(argv[1], NULL, 10);
    const long parallel_steps = strtol(argv[2], NULL, 10);
    for (long step = rank; step < parallel_steps; step += size)
        steps++;

    long most = 0;
    MPI_Reduce(&steps, &most, 1, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("solved in %ld s, at %.9g steps/s\n", most, (double)parallel_steps / (double)most);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
