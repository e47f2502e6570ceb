#ifndef KERNELS_JACOBI_JACOBI_H
#define KERNELS_JACOBI_JACOBI_H

#include "harness/workload.h"

extern const struct workload jacobi_workload;

#endif
