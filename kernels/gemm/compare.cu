/* Reads 8 bytes for each value, where the product did 2 x edge operations for it. */
#include "gemm/product.h"
#include "harness/gpu_calls.h"

namespace
{

constexpr int block_threads = 256;
constexpr int blocks = 4096;

__device__ unsigned long long differences;

__global__ void compare(const float *first, const float *second, int64_t count)
{
    unsigned long long own = 0;
#pragma unroll 4
    for (int64_t index = blockIdx.x * block_threads + threadIdx.x; index < count;
         index += blocks * block_threads)
        own += first[index] != second[index];
    if (own)
        atomicAdd(&differences, own);
}

} // namespace

int64_t product_count_on_gpu(const float *first, const float *second, int64_t count)
{
    static unsigned long long before;
    unsigned long long after = 0;
    compare<<<blocks, block_threads, 0, gpu_stream()>>>(first, second, count);
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaMemcpyFromSymbolAsync(&after, differences, sizeof after, 0,
                                         cudaMemcpyDeviceToHost, gpu_stream()));
    CHECK_CUDA(cudaStreamSynchronize(gpu_stream()));
    const auto found = static_cast<int64_t>(after - before);
    before = after;
    return found;
}
