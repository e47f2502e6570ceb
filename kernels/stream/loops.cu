/* 16 or 24 bytes for each one or two operations, so the limit is the memory's bandwidth. To reach
 * it, every load is of 16 bytes, and nothing but memory is waited for. */
#include "harness/gpu_calls.h"
#include "stream/loops.h"

namespace
{

constexpr int warp_threads = 32;
constexpr int block_threads = 512;
constexpr int dot_threads = 1024;
constexpr int dot_loads = 2;

__device__ int64_t thread_index()
{
    return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ double2 load_pair(const double *values, int64_t pair)
{
    return __ldg(reinterpret_cast<const double2 *>(values) + pair);
}

template <bool adds>
__global__ void combine_pairs(double *target, const double *first, double factor,
                              const double *second, int64_t count)
{
    const int64_t pair = thread_index();
    if (2 * pair + 1 < count) {
        const double2 scaled = load_pair(second, pair);
        const double2 added = adds ? load_pair(first, pair) : double2{};
        __stwb(reinterpret_cast<double2 *>(target) + pair,
               double2{added.x + factor * scaled.x, added.y + factor * scaled.y});
    } else if (2 * pair < count) {
        target[2 * pair] = (adds ? first[2 * pair] : 0) + factor * second[2 * pair];
    }
}

__device__ double warp_sum(double term)
{
    for (int distance = warp_threads / 2; distance > 0; distance /= 2)
        term += __shfl_down_sync(~0U, term, distance);
    return term;
}

/* The blocks' sums go straight to host memory, which saves a copy's latency. */
__global__ __launch_bounds__(dot_threads) void dot_pairs(const double *first, const double *second,
                                                         int64_t count, double *block_sums)
{
    __shared__ double warp_sums[dot_threads / warp_threads];
    double sum = thread_index() == 0 && count % 2 ? first[count - 1] * second[count - 1] : 0;
    const int64_t stride = int64_t{gridDim.x} * dot_threads;
    for (int64_t base = thread_index(); base < count / 2; base += dot_loads * stride) {
        double2 left[dot_loads] = {};
        double2 right[dot_loads] = {};
#pragma unroll
        for (int load = 0; load < dot_loads; load++) {
            if (base + load * stride < count / 2) {
                left[load] = load_pair(first, base + load * stride);
                right[load] = load_pair(second, base + load * stride);
            }
        }
#pragma unroll
        for (int load = 0; load < dot_loads; load++)
            sum += left[load].x * right[load].x + left[load].y * right[load].y;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % warp_threads == 0)
        warp_sums[threadIdx.x / warp_threads] = sum;
    __syncthreads();
    if (threadIdx.x < warp_threads)
        sum = warp_sum(warp_sums[threadIdx.x]);
    if (threadIdx.x == 0)
        block_sums[blockIdx.x] = sum;
}

void finish()
{
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaStreamSynchronize(gpu_stream()));
}

unsigned blocks_for(int64_t count)
{
    return static_cast<unsigned>((count - 1) / (2 * block_threads) + 1);
}

void scale(double *target, double factor, const double *source, int64_t count)
{
    combine_pairs<false><<<blocks_for(count), block_threads, 0, gpu_stream()>>>(
        target, nullptr, factor, source, count);
    finish();
}

void combine(double *target, const double *first, double factor, const double *second,
             int64_t count)
{
    combine_pairs<true><<<blocks_for(count), block_threads, 0, gpu_stream()>>>(
        target, first, factor, second, count);
    finish();
}

double dot(const double *first, const double *second, int64_t count)
{
    static const auto blocks =
        static_cast<unsigned>(2 * gpu_attribute(cudaDevAttrMultiProcessorCount));
    static double *block_sums;
    if (!block_sums)
        CHECK_CUDA(cudaMallocHost(&block_sums, blocks * sizeof *block_sums));
    dot_pairs<<<blocks, dot_threads, 0, gpu_stream()>>>(first, second, count, block_sums);
    finish();
    double sum = 0;
    for (unsigned block = 0; block < blocks; block++)
        sum += block_sums[block];
    return sum;
}

} // namespace

const stream_loops stream_loops_gpu = {scale, combine, dot};
