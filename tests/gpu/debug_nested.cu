/* A kernel that is launched from the device. Needs -rdc=true. */
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

__device__ int result;

__global__ void child(int depth)
{
    atomicAdd(&result, depth);
}

__global__ void parent(int depth)
{
    child<<<2, 32>>>(depth + 1);
}

int main()
{
    parent<<<1, 1>>>(1);
    int total = 0;
    cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess)
        status = cudaMemcpyFromSymbol(&total, result, sizeof total);
    if (status != cudaSuccess) {
        std::fprintf(stderr, "debug_nested: %s\n", cudaGetErrorString(status));
        return EXIT_FAILURE;
    }
    std::printf("total %d\n", total);
    return EXIT_SUCCESS;
}
