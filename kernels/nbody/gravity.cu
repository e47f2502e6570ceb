/* An interaction takes 12 instructions: 3 for the distance vector, 3 for its square, a reciprocal
 * root, 2 for the cube and 3 for the sum. The usual 13th, the product with the mass m, is saved by
 * measuring each source's distances in units of sqrt(m): then d / |d|^3 has the mass in it. A
 * multiprocessor issues 128 instructions a cycle, which is the limit. To come near it, a thread has
 * 8 bodies, so that one read of a source from shared memory serves 96 instructions. */
#include "harness/gpu_calls.h"
#include "nbody/gravity.h"

namespace
{

constexpr int block_threads = 128;
constexpr int thread_bodies = 8;
constexpr int block_bodies = block_threads * thread_bodies;
constexpr int tile_sources = 512;
/* Many short blocks keep every multiprocessor busy to the end, and the FP32 sums short. */
constexpr int64_t block_sources = 4096;

/* rsqrtf spends three more instructions on subnormal arguments, which the softening rules out. */
__device__ float reciprocal_root(float value)
{
    float result;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

struct tile {
    float4 scaled[tile_sources]; /* the position times the scale, and minus the scale */
    float softening[tile_sources];
};

/* A place past the end gets a source that is at distance 0 from everything, and so does nothing. */
__device__ void load_tile(tile &shared, const quad *sources, int64_t first, int64_t end)
{
    __syncthreads();
    for (int slot = static_cast<int>(threadIdx.x); slot < tile_sources; slot += block_threads) {
        const bool exists = first + slot < end;
        const quad source = exists ? sources[first + slot] : quad{};
        const float scale = exists ? rsqrtf(source.mass) : 0;
        shared.scaled[slot] = {source.x * scale, source.y * scale, source.z * scale, -scale};
        shared.softening[slot] = exists ? SOFTENING_SQUARED * scale * scale : 1;
    }
    __syncthreads();
}

__global__ __launch_bounds__(block_threads,
                             4) void attract_blocks(quad *accelerations, const quad *bodies,
                                                    int64_t count, const quad *sources,
                                                    int64_t source_count)
{
    __shared__ tile shared;
    const int64_t first_body = int64_t{blockIdx.x} * block_bodies + threadIdx.x;
    float3 position[thread_bodies];
    float3 sum[thread_bodies] = {};
#pragma unroll
    for (int own = 0; own < thread_bodies; own++) {
        const quad body = bodies[min(first_body + own * block_threads, count - 1)];
        position[own] = {body.x, body.y, body.z};
    }
    const int64_t share =
        (source_count - 1) / (int64_t{gridDim.y} * tile_sources) * tile_sources + tile_sources;
    const int64_t end = min((blockIdx.y + 1) * share, source_count);
    for (int64_t first = blockIdx.y * share; first < end; first += tile_sources) {
        load_tile(shared, sources, first, end);
#pragma unroll 1
        for (int slot = 0; slot < tile_sources; slot++) {
            const float4 source = shared.scaled[slot];
            const float softening = shared.softening[slot];
            /* A step for all bodies before the next, so that neighbouring instructions share
             * operands. */
            float dx[thread_bodies];
            float dy[thread_bodies];
            float dz[thread_bodies];
            float pull[thread_bodies];
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                dx[own] = fmaf(source.w, position[own].x, source.x);
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                dy[own] = fmaf(source.w, position[own].y, source.y);
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                dz[own] = fmaf(source.w, position[own].z, source.z);
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                pull[own] = reciprocal_root(fmaf(
                    dz[own], dz[own], fmaf(dy[own], dy[own], fmaf(dx[own], dx[own], softening))));
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                pull[own] *= pull[own] * pull[own];
#pragma unroll
            for (int own = 0; own < thread_bodies; own++)
                sum[own] = {fmaf(pull[own], dx[own], sum[own].x),
                            fmaf(pull[own], dy[own], sum[own].y),
                            fmaf(pull[own], dz[own], sum[own].z)};
        }
    }
#pragma unroll
    for (int own = 0; own < thread_bodies; own++) {
        const int64_t index = first_body + own * block_threads;
        if (index < count) {
            atomicAdd(&accelerations[index].x, sum[own].x);
            atomicAdd(&accelerations[index].y, sum[own].y);
            atomicAdd(&accelerations[index].z, sum[own].z);
        }
    }
}

__global__ void advance_bodies(quad *moved, const quad *bodies, quad *velocities,
                               const quad *accelerations, int64_t count)
{
    const int64_t index = int64_t{blockIdx.x} * block_threads + threadIdx.x;
    if (index >= count)
        return;
    const quad body = bodies[index];
    const quad acceleration = accelerations[index];
    const quad old = velocities[index];
    const quad velocity = {old.x + TIME_STEP * acceleration.x, old.y + TIME_STEP * acceleration.y,
                           old.z + TIME_STEP * acceleration.z, 0};
    velocities[index] = velocity;
    moved[index] = {body.x + TIME_STEP * velocity.x, body.y + TIME_STEP * velocity.y,
                    body.z + TIME_STEP * velocity.z, body.mass};
}

void attract(quad *accelerations, const quad *bodies, int64_t count, const quad *sources,
             int64_t source_count)
{
    constexpr int64_t most_parts = 256;
    const int64_t parts = (source_count - 1) / block_sources + 1;
    const dim3 grid(static_cast<unsigned>((count - 1) / block_bodies + 1),
                    static_cast<unsigned>(parts < most_parts ? parts : most_parts));
    attract_blocks<<<grid, block_threads, 0, gpu_stream()>>>(accelerations, bodies, count, sources,
                                                             source_count);
    CHECK_CUDA(cudaGetLastError());
}

void advance(quad *moved, const quad *bodies, quad *velocities, const quad *accelerations,
             int64_t count)
{
    const auto blocks = static_cast<unsigned>((count - 1) / block_threads + 1);
    advance_bodies<<<blocks, block_threads, 0, gpu_stream()>>>(moved, bodies, velocities,
                                                               accelerations, count);
    CHECK_CUDA(cudaGetLastError());
}

} // namespace

const gravity gravity_gpu = {attract, advance};
