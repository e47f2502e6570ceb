/*
 * Has a kernel fail, and prints what each CUDA call then returns: rankrun must change none of it.
 *
 *   handles_faults illegal|misaligned|assert device|stream|event|copy|query
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>

__global__ void fail(float *cells, char fault)
{
    float *cell = &cells[threadIdx.x];
    assert(fault != 'a' || threadIdx.x != 7);
    const long bytes = fault == 'i' ? 1L << 42 : fault == 'm';
    *cell = 1 + *(float *)((char *)cell + bytes);
}

static cudaError_t wait_by(const char *way, const float *cells, cudaEvent_t event)
{
    float first = 0;
    if (strcmp(way, "device") == 0)
        return cudaDeviceSynchronize();
    if (strcmp(way, "stream") == 0)
        return cudaStreamSynchronize(0);
    if (strcmp(way, "event") == 0)
        return cudaEventSynchronize(event);
    if (strcmp(way, "copy") == 0)
        return cudaMemcpy(&first, cells, sizeof first, cudaMemcpyDeviceToHost);
    cudaError_t status = cudaErrorNotReady;
    while (status == cudaErrorNotReady)
        status = cudaStreamQuery(0);
    return status;
}

int main(int argc, char **argv)
{
    float *cells = NULL;
    cudaEvent_t event;
    if (argc != 3 || cudaMalloc(&cells, 4096) != cudaSuccess ||
        cudaEventCreate(&event) != cudaSuccess)
        return 2;
    fail<<<4, 64>>>(cells, argv[1][0]);
    cudaEventRecord(event);
    printf("wait: %s\n", cudaGetErrorName(wait_by(argv[2], cells, event)));
    printf("last: %s\n", cudaGetErrorName(cudaGetLastError()));
    printf("again: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    printf("reset: %s\n", cudaGetErrorName(cudaDeviceReset()));
    return 0;
}
