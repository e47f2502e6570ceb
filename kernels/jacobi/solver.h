/* The back ends. Each holds two copies of a slab and sweeps from one into the other.
 *
 * Both compute 0.25 * ((left + right) + (above + below)) in this order, so every value is the
 * same to the last bit on either device and at any rank count. */
#ifndef KERNELS_JACOBI_SOLVER_H
#define KERNELS_JACOBI_SOLVER_H

#include "harness/workload.h"
#include "jacobi/slab.h"

/* Rows are passed in host memory, with the slab's pitch. Failures abort the job. */
struct solver_backend {
    /* The slab starts as zeros. */
    void *(*create)(const struct slab *slab, const struct run *run);
    void (*destroy)(void *solver);
    /* Writes both copies, since both need the boundary. */
    void (*write_rows)(void *solver, int64_t first, int64_t count, const float *rows);
    void (*read_rows)(const void *solver, int64_t first, int64_t count, float *rows);
    /* Collective. Does up to the run's number of sweeps, and gives the norm of the change for those
     * that take one. Returns the seconds spent in communication. The device is idle on return. */
    double (*sweep)(void *solver, int64_t sweeps, double *residuals);
};

static inline bool solver_takes_norm(int64_t sweep, int64_t sweeps, int64_t norm_every)
{
    return (sweep + 1) % norm_every == 0 || sweep + 1 == sweeps;
}

extern const struct solver_backend solver_cpu;
extern const struct solver_backend solver_gpu; /* only in a build with CUDA */

#endif
