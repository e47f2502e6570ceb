/* Kernels for a debugger to stop in. The arguments are steps, which run in their order:
 *
 *     scale   doubles an array, and checks the result
 *     fault   loads from far outside the array
 *     assert  fails an assertion on the device
 *     spin    runs a kernel that ends only once the file "go" exists
 *     wait    waits for that file on the host
 *
 * spin and wait make the file "ready" when they have begun. */
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <fstream>
#include <thread>
#include <unistd.h>

constexpr int BLOCKS = 4;
constexpr int THREADS = 64;
constexpr int COUNT = BLOCKS * THREADS;

struct flags {
    int started;
    int released;
};

__device__ __noinline__ int twice(int value)
{
    return 2 * value;
}

__global__ void scale(int *values)
{
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] = twice(values[index]);
}

/* cuda-gdb 13.0 aborts if the faulting warp has exited, so the fault is a load that is used. */
__global__ void load_far(int *values, long distance)
{
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] = twice(values[index + (blockIdx.x == 3 ? distance : 0)]);
}

__global__ void insist(const int *values)
{
    assert(values[blockIdx.x * blockDim.x + threadIdx.x] != 2 * THREADS + 5);
}

__global__ void spin(volatile flags *shared)
{
    shared->started = 1;
    __threadfence_system();
    while (!shared->released)
        continue;
}

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "debug_kernels: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

static void wait_for_go()
{
    std::ofstream("ready").close();
    while (access("go", F_OK) != 0)
        usleep(10000);
}

static void release_later(volatile flags *shared)
{
    wait_for_go();
    shared->released = 1;
}

/* A place for a breakpoint. */
static void kernel_has_started()
{
}

static void run_spin()
{
    flags *memory = nullptr;
    check(cudaHostAlloc(&memory, sizeof *memory, cudaHostAllocMapped));
    *memory = flags{};
    volatile flags *shared = memory;
    spin<<<2, THREADS>>>(shared);
    check(cudaGetLastError());
    while (!shared->started)
        usleep(1000);
    std::thread releaser(release_later, shared);
    kernel_has_started();
    check(cudaDeviceSynchronize());
    releaser.join();
}

static void run_on_array(const char *step)
{
    int host[COUNT];
    for (int index = 0; index < COUNT; index++)
        host[index] = index;
    int *values = nullptr;
    check(cudaMalloc(&values, sizeof host));
    check(cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice));
    if (std::strcmp(step, "fault") == 0)
        load_far<<<BLOCKS, THREADS>>>(values, 1L << 34);
    else if (std::strcmp(step, "assert") == 0)
        insist<<<BLOCKS, THREADS>>>(values);
    else
        scale<<<BLOCKS, THREADS>>>(values);
    check(cudaGetLastError());
    check(cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost));
    check(cudaFree(values));
    for (int index = 0; index < COUNT; index++)
        check(host[index] == 2 * index ? cudaSuccess : cudaErrorUnknown);
}

int main(int argc, char **argv)
{
    for (int step = 1; step < argc; step++) {
        if (std::strcmp(argv[step], "spin") == 0)
            run_spin();
        else if (std::strcmp(argv[step], "wait") == 0)
            wait_for_go();
        else
            run_on_array(argv[step]);
    }
    std::puts("done");
}
