/* The CUDA kernels' launchers. They return the launch's status and do not wait. */
#ifndef KERNELS_JACOBI_RELAX_H
#define KERNELS_JACOBI_RELAX_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One sweep of a slab, laid out as slab.h describes. The pointers are to device memory. */
struct relaxation {
    const float *source;
    float *target;
    double *squares; /* the squared changes are added to this */
    int64_t rows;
    int64_t columns;
    int64_t pitch; /* a multiple of 4 */
};

/* The first and the last row: those that read the halos, and that the neighbours need. */
cudaError_t relax_edges(const struct relaxation *sweep, cudaStream_t stream);

/* The rows between them, if any. */
cudaError_t relax_interior(const struct relaxation *sweep, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
