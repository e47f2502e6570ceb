/*
 * Rank 0 works on its GPU for some seconds while the others wait in MPI. That is no hang.
 *
 *   busy_gpu SECONDS sync|queue   with a synchronisation after each kernel, or one after all
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

__global__ void work_about_a_tenth_of_a_second(void)
{
    const long start = clock64();
    while (clock64() - start < 150000000)
        continue;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int kernel = 0; rank == 0 && kernel < 10 * atoi(argv[1]); kernel++) {
        work_about_a_tenth_of_a_second<<<1, 1>>>();
        if (strcmp(argv[2], "sync") == 0)
            cudaDeviceSynchronize();
    }
    const bool worked = rank != 0 || cudaDeviceSynchronize() == cudaSuccess;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return !worked;
}
