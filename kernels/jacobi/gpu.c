/* The GPU back end. Sweep k runs on two streams:
 *
 *   interior:  [after edges k-1]     interior k .......................................
 *   edge:      [after interior k-1]  edges k, copies to the host         copies back
 *   host:                                         wait, exchange halos,  reduce residual k-1
 *
 * The host waits only for the edge stream, which has priority. So it exchanges the halos, reduces
 * the last residual and queues the next sweep while the interior is still being computed. */
#include "harness/gpu.h"
#include "jacobi/relax.h"
#include "jacobi/solver.h"

#include <stdlib.h>

struct gpu_solver {
    struct slab slab;
    float *current;
    float *next;
    double *squares;      /* on the device, one sum a sweep */
    double *host_squares; /* pinned, one sum */
    float *staging;       /* pinned, a row out and a row in for each side; NULL if not staged */
    cudaStream_t interior_stream;
    cudaStream_t edge_stream;
    cudaEvent_t interior_done;
    cudaEvent_t edges_done;
};

static void *allocate_device(size_t bytes)
{
    void *memory;
    CHECK_CUDA(cudaMalloc(&memory, bytes));
    CHECK_CUDA(cudaMemset(memory, 0, bytes));
    return memory;
}

static void *allocate_pinned(size_t bytes)
{
    void *memory;
    CHECK_CUDA(cudaMallocHost(&memory, bytes));
    return memory;
}

static size_t row_bytes(const struct slab *slab)
{
    return (size_t)slab->columns * sizeof(float);
}

static void *create(const struct slab *slab, const struct run *run)
{
    struct gpu_solver *solver = job_allocate(1, sizeof *solver);
    solver->slab = *slab;
    solver->current = allocate_device(slab_length(slab) * sizeof(float));
    solver->next = allocate_device(slab_length(slab) * sizeof(float));
    solver->squares = allocate_device((size_t)run->iterations * sizeof(double));
    solver->host_squares = allocate_pinned(sizeof(double));
    if (run->transport == TRANSPORT_STAGED)
        solver->staging = allocate_pinned(row_bytes(slab) * 2 * SIDE_COUNT);

    /* Non-blocking, or MPI's own copies on the default stream would wait for the interior. */
    int low;
    int high;
    CHECK_CUDA(cudaDeviceGetStreamPriorityRange(&low, &high));
    CHECK_CUDA(cudaStreamCreateWithPriority(&solver->interior_stream, cudaStreamNonBlocking, low));
    CHECK_CUDA(cudaStreamCreateWithPriority(&solver->edge_stream, cudaStreamNonBlocking, high));
    CHECK_CUDA(cudaEventCreateWithFlags(&solver->interior_done, cudaEventDisableTiming));
    CHECK_CUDA(cudaEventCreateWithFlags(&solver->edges_done, cudaEventDisableTiming));
    CHECK_CUDA(cudaDeviceSynchronize());
    return solver;
}

static void destroy(void *handle)
{
    struct gpu_solver *solver = handle;
    if (!solver)
        return;
    CHECK_CUDA(cudaEventDestroy(solver->edges_done));
    CHECK_CUDA(cudaEventDestroy(solver->interior_done));
    CHECK_CUDA(cudaStreamDestroy(solver->edge_stream));
    CHECK_CUDA(cudaStreamDestroy(solver->interior_stream));
    CHECK_CUDA(cudaFreeHost(solver->staging));
    CHECK_CUDA(cudaFreeHost(solver->host_squares));
    CHECK_CUDA(cudaFree(solver->squares));
    CHECK_CUDA(cudaFree(solver->next));
    CHECK_CUDA(cudaFree(solver->current));
    free(solver);
}

static void write_rows(void *handle, int64_t first, int64_t count, const float *rows)
{
    const struct gpu_solver *solver = handle;
    const int64_t offset = first * solver->slab.pitch;
    const size_t bytes = (size_t)(count * solver->slab.pitch) * sizeof *rows;
    CHECK_CUDA(cudaMemcpy(solver->current + offset, rows, bytes, cudaMemcpyHostToDevice));
    CHECK_CUDA(cudaMemcpy(solver->next + offset, solver->current + offset, bytes,
                          cudaMemcpyDeviceToDevice));
    /* Both calls may return early, and the sweep's streams do not wait for the default one. */
    CHECK_CUDA(cudaDeviceSynchronize());
}

static void read_rows(const void *handle, int64_t first, int64_t count, float *rows)
{
    const struct gpu_solver *solver = handle;
    const int64_t offset = first * solver->slab.pitch;
    const size_t bytes = (size_t)(count * solver->slab.pitch) * sizeof *rows;
    CHECK_CUDA(cudaMemcpy(rows, solver->current + offset, bytes, cudaMemcpyDeviceToHost));
}

static void queue_sweep(const struct gpu_solver *solver, int64_t index)
{
    const struct relaxation relaxation = {
        .source = solver->current,
        .target = solver->next,
        .squares = solver->squares + index,
        .rows = solver->slab.rows,
        .columns = solver->slab.columns,
        .pitch = solver->slab.pitch,
    };
    /* Both waits come first, while the events still stand for the sweep before. */
    CHECK_CUDA(cudaStreamWaitEvent(solver->edge_stream, solver->interior_done, 0));
    CHECK_CUDA(cudaStreamWaitEvent(solver->interior_stream, solver->edges_done, 0));
    CHECK_CUDA(relax_edges(&relaxation, solver->edge_stream));
    CHECK_CUDA(cudaEventRecord(solver->edges_done, solver->edge_stream));
    CHECK_CUDA(relax_interior(&relaxation, solver->interior_stream));
    CHECK_CUDA(cudaEventRecord(solver->interior_done, solver->interior_stream));
}

static void queue_squares_download(const struct gpu_solver *solver, int64_t index)
{
    CHECK_CUDA(cudaMemcpyAsync(solver->host_squares, solver->squares + index, sizeof(double),
                               cudaMemcpyDeviceToHost, solver->edge_stream));
}

static void queue_row_copies(const struct gpu_solver *solver, float *const targets[SIDE_COUNT],
                             float *const sources[SIDE_COUNT], enum cudaMemcpyKind direction)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (solver->slab.neighbour[side] != MPI_PROC_NULL)
            CHECK_CUDA(cudaMemcpyAsync(targets[side], sources[side], row_bytes(&solver->slab),
                                       direction, solver->edge_stream));
    }
}

/* Everything queued on the edge stream before this call has finished when it returns. */
static void exchange_halos(const struct gpu_solver *solver)
{
    const struct slab *slab = &solver->slab;
    const struct exchange on_device = slab_exchange_in_place(slab, solver->next);
    struct exchange exchange = on_device;
    if (solver->staging) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            exchange.send[side] = solver->staging + side * slab->columns;
            exchange.receive[side] = solver->staging + (SIDE_COUNT + side) * slab->columns;
        }
        queue_row_copies(solver, exchange.send, on_device.send, cudaMemcpyDeviceToHost);
    }
    CHECK_CUDA(cudaStreamSynchronize(solver->edge_stream));
    slab_exchange_start(slab, &exchange);
    slab_exchange_finish(&exchange);
    if (solver->staging)
        queue_row_copies(solver, on_device.receive, exchange.receive, cudaMemcpyHostToDevice);
}

static void sweep(void *handle, int64_t sweeps, double *residuals)
{
    struct gpu_solver *solver = handle;
    CHECK_CUDA(
        cudaMemsetAsync(solver->squares, 0, (size_t)sweeps * sizeof(double), solver->edge_stream));
    CHECK_CUDA(cudaEventRecord(solver->edges_done, solver->edge_stream));

    for (int64_t index = 0; index < sweeps; index++) {
        queue_sweep(solver, index);
        if (index > 0)
            queue_squares_download(solver, index - 1);
        exchange_halos(solver);
        if (index > 0)
            residuals[index - 1] = slab_norm(*solver->host_squares);

        float *const swept = solver->next;
        solver->next = solver->current;
        solver->current = swept;
    }

    CHECK_CUDA(cudaStreamWaitEvent(solver->edge_stream, solver->interior_done, 0));
    queue_squares_download(solver, sweeps - 1);
    CHECK_CUDA(cudaStreamSynchronize(solver->edge_stream));
    residuals[sweeps - 1] = slab_norm(*solver->host_squares);
}

const struct solver_backend solver_gpu = {
    .create = create,
    .destroy = destroy,
    .write_rows = write_rows,
    .read_rows = read_rows,
    .sweep = sweep,
};
