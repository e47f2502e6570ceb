/* A rank's rows of the grid, and what it tells the other ranks.
 *
 * A slab has rows 0 to rows + 1. The outer two are halos: a neighbour's edge row, or the grid's
 * fixed boundary. Each row ends with at least one zero of padding, which serves as its own right
 * boundary and as the next row's left one, so no sweep has a special case for either. */
#ifndef KERNELS_JACOBI_SLAB_H
#define KERNELS_JACOBI_SLAB_H

#include "harness/job.h"

#include <stdint.h>

enum side {
    SIDE_ABOVE,
    SIDE_BELOW,
    SIDE_COUNT,
};

struct slab {
    int64_t columns;
    int64_t rows;
    int64_t pitch;      /* floats from one row to the next */
    int64_t row_offset; /* slab row i is row i + row_offset of the grid */
    int64_t edge_row[SIDE_COUNT];
    int64_t halo_row[SIDE_COUNT];
    int neighbour[SIDE_COUNT]; /* MPI_PROC_NULL at the boundary */
};

/* One row out and one row in on each side. */
struct exchange {
    float *send[SIDE_COUNT];
    float *receive[SIDE_COUNT];
    MPI_Request requests[2 * SIDE_COUNT];
};

/* Needs size >= ranks. The first size % ranks ranks get one row more. */
struct slab slab_divide(int64_t size, int rank, int ranks);

/* An upper bound for any rank's two copies of its slab. */
double slab_memory(int64_t size, int ranks);

/* The floats in one copy, with halos and padding. */
size_t slab_length(const struct slab *slab);

/* An exchange straight from the edge rows of `values` and into its halos. */
struct exchange slab_exchange_in_place(const struct slab *slab, float *values);
void slab_exchange_start(const struct slab *slab, struct exchange *exchange);
void slab_exchange_finish(struct exchange *exchange);

/* Collective: the 2-norm over the grid, from each slab's sum of squares. */
double slab_norm(double sum_of_squares);

#endif
