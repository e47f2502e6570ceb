/* The CPU back end: one thread a rank. */
#include "jacobi/solver.h"

#include <stdlib.h>
#include <string.h>

struct cpu_solver {
    struct slab slab;
    int64_t norm_every;
    float *current;
    float *next;
};

static void *create(const struct slab *slab, const struct run *run)
{
    struct cpu_solver *solver = job_allocate(1, sizeof *solver);
    solver->slab = *slab;
    solver->norm_every = run->norm_every;
    solver->current = job_allocate(slab_length(slab), sizeof(float));
    solver->next = job_allocate(slab_length(slab), sizeof(float));
    return solver;
}

static void destroy(void *handle)
{
    struct cpu_solver *solver = handle;
    if (!solver)
        return;
    free(solver->current);
    free(solver->next);
    free(solver);
}

static void write_rows(void *handle, int64_t first, int64_t count, const float *rows)
{
    const struct cpu_solver *solver = handle;
    const int64_t pitch = solver->slab.pitch;
    memcpy(solver->current + first * pitch, rows, (size_t)(count * pitch) * sizeof *rows);
    memcpy(solver->next + first * pitch, rows, (size_t)(count * pitch) * sizeof *rows);
}

static void read_rows(const void *handle, int64_t first, int64_t count, float *rows)
{
    const struct cpu_solver *solver = handle;
    const int64_t pitch = solver->slab.pitch;
    memcpy(rows, solver->current + first * pitch, (size_t)(count * pitch) * sizeof *rows);
}

/* Returns the sum of the squared changes. */
static double relax_row(const struct cpu_solver *solver, int64_t row)
{
    /* Summing in float keeps the loop vectorised; short runs keep the sum accurate. */
    const int64_t run_length = 256;
    const int64_t pitch = solver->slab.pitch;
    const int64_t columns = solver->slab.columns;
    const float *restrict source = solver->current + row * pitch;
    float *restrict target = solver->next + row * pitch;

    double squares = 0;
    for (int64_t start = 0; start < columns; start += run_length) {
        const int64_t end = start + run_length < columns ? start + run_length : columns;
        float run_squares = 0;
#pragma omp simd reduction(+ : run_squares)
        for (int64_t column = start; column < end; column++) {
            const float value = 0.25F * ((source[column - 1] + source[column + 1]) +
                                         (source[column - pitch] + source[column + pitch]));
            const float change = value - source[column];
            target[column] = value;
            run_squares += change * change;
        }
        squares += run_squares;
    }
    return squares;
}

static double sweep(void *handle, int64_t sweeps, double *residuals)
{
    struct cpu_solver *solver = handle;
    const struct slab *slab = &solver->slab;
    double communication = 0;
    for (int64_t index = 0; index < sweeps; index++) {
        double squares = relax_row(solver, 1);
        if (slab->rows > 1)
            squares += relax_row(solver, slab->rows);

        struct exchange exchange = slab_exchange_in_place(slab, solver->next);
        slab_exchange_start(slab, &exchange);
        for (int64_t row = 2; row < slab->rows; row++)
            squares += relax_row(solver, row);
        const double start = MPI_Wtime();
        slab_exchange_finish(&exchange);
        if (solver_takes_norm(index, sweeps, solver->norm_every))
            residuals[index] = slab_norm(squares);
        communication += MPI_Wtime() - start;

        float *const swept = solver->next;
        solver->next = solver->current;
        solver->current = swept;
    }
    return communication;
}

const struct solver_backend solver_cpu = {
    .create = create,
    .destroy = destroy,
    .write_rows = write_rows,
    .read_rows = read_rows,
    .sweep = sweep,
};
