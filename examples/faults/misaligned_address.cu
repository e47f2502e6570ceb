/* On rank 1, block 3 of a kernel reads a float from an odd address. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void shift(float *cells, int bytes)
{
    float *cell = &cells[blockIdx.x * blockDim.x + threadIdx.x];
    *cell = 1 + *(float *)((char *)cell + (blockIdx.x == 3 ? bytes : 0)); /* here */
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
    shift<<<8, 256>>>(cells, rank == 1);
    finish_gpu_work();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
