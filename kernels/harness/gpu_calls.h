/* What every file that calls CUDA needs, from C or from a .cu file. */
#ifndef KERNELS_HARNESS_GPU_CALLS_H
#define KERNELS_HARNESS_GPU_CALLS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHECK_CUDA(call) gpu_check(call, #call, __FILE__, __LINE__)
void gpu_check(cudaError_t status, const char *call, const char *file, int line);

/* Where workloads compute. Not the default stream, on which MPI's own copies would wait for them.
 */
cudaStream_t gpu_stream(void);
int gpu_attribute(enum cudaDeviceAttr attribute);

#ifdef __cplusplus
}
#endif

#endif
