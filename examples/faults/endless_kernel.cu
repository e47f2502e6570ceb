/* On rank 1, a kernel waits for a flag that nothing sets. */
#include <mpi.h>

__global__ void await_flag(const volatile float *flag, float wanted)
{
    /* clang-format off */
    while (*flag != wanted) {} /* here */
    /* clang-format on */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    float *cells = NULL;
    cudaMalloc(&cells, 4096 * sizeof *cells);
    cudaMemset(cells, 0, 4096 * sizeof *cells);
    await_flag<<<2, 64>>>(cells, rank == 1);
    cudaDeviceSynchronize();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
