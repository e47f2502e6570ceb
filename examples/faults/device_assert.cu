/* On rank 1, one thread of a kernel fails an assertion. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void fill(float *cells, int forbidden)
{
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    assert(index != forbidden); /* here */
    cells[index] = 1;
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
    fill<<<16, 256>>>(cells, rank == 1 ? 777 : -1);
    finish_gpu_work();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
