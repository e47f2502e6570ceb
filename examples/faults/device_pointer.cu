/* Rank 1 gives MPI a device pointer, which only a CUDA-aware library can take. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    float *cells = NULL;
    cudaMalloc(&cells, 4096 * sizeof *cells);
    cudaMemset(cells, 0, 4096 * sizeof *cells);
    float received[16];
    if (rank == 1)
        MPI_Send(cells, 16, MPI_FLOAT, 0, 0, MPI_COMM_WORLD); /* here */
    else if (rank == 0)
        MPI_Recv(received, 16, MPI_FLOAT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
