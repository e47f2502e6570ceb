/*
 * Rank 0 prints "SIZE ranks, sum SUM", which shows that the ranks form one job and can talk.
 * `sum_ranks abort CODE` has the last rank call MPI_Abort while the others wait for it, and
 * `sum_ranks exit CODE` has it leave without MPI_Finalize.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    if (argc == 3 && rank == size - 1) {
        int code = (int)strtol(argv[2], NULL, 10);
        if (strcmp(argv[1], "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, code);
        return code;
    }

    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks, sum %d\n", size, sum);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
