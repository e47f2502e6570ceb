/* On rank 1, block 3 of a kernel reads far outside its array. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void scale(float *cells, long offset)
{
    const long index = blockIdx.x * blockDim.x + threadIdx.x;
    cells[index] = 2 * cells[index + (blockIdx.x == 3 ? offset : 0)]; /* here */
}

static void finish_gpu_work(void)
{
    const cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    float *cells = NULL;
    cudaMalloc(&cells, 4096 * sizeof *cells);
    cudaMemset(cells, 0, 4096 * sizeof *cells);
    scale<<<16, 256>>>(cells, rank == 1 ? 1L << 40 : 0);
    finish_gpu_work();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
