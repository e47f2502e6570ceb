/* All pairs of bodies. The ranks pass their bodies round a ring, and each computes with the batch
 * that it has while it hands that on and takes the next.
 *
 * The last step is checked: for a sample of each rank's bodies, the force against a direct sum in
 * FP64; for all, the move; and that all forces add up to none. */
#include "harness/buffer.h"
#include "harness/courier.h"
#include "nbody/galaxy.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAMPLES = 64,
    QUAD_FLOATS = sizeof(struct quad) / sizeof(float),
    BROADCAST_BODIES = 1 << 16,
    /* By convention, whatever the instructions. */
    FLOPS_PER_INTERACTION = 20,
};

enum array {
    BODIES,
    FORMER_BODIES,
    VELOCITIES,
    ACCELERATIONS,
    GUESTS,
    NEXT_GUESTS,
    ARRAY_COUNT,
};

struct nbody {
    const struct run *run;
    const struct gravity *gravity;
    struct courier *courier;
    struct share share;
    struct quad *arrays[ARRAY_COUNT];
};

static int64_t count_of(const struct run *run, int rank)
{
    return workload_share(run->size, (rank + run->job->ranks) % run->job->ranks, run->job->ranks)
        .count;
}

static void swap(struct quad **arrays, enum array first, enum array second)
{
    struct quad *kept = arrays[first];
    arrays[first] = arrays[second];
    arrays[second] = kept;
}

/* With `count` bodies of its own: 1 only warms up the kernel and the ring. */
static void gather_forces(struct nbody *nbody, int64_t count)
{
    const struct run *run = nbody->run;
    const int rank = run->job->rank;
    const int ranks = run->job->ranks;
    struct quad **arrays = nbody->arrays;
    run->memory->clear(arrays[ACCELERATIONS], (size_t)count * sizeof(struct quad));
    for (int hop = 0; hop < ranks; hop++) {
        const struct quad *batch = arrays[hop == 0 ? BODIES : GUESTS];
        const struct parcel parcel = {(rank + 1) % ranks,
                                      &batch->x,
                                      QUAD_FLOATS * count_of(run, rank - hop),
                                      (rank + ranks - 1) % ranks,
                                      &arrays[NEXT_GUESTS]->x,
                                      QUAD_FLOATS * count_of(run, rank - hop - 1)};
        run->memory->wait();
        nbody->gravity->attract(arrays[ACCELERATIONS], arrays[BODIES], count, batch,
                                count_of(run, rank - hop));
        if (hop < ranks - 1)
            courier_exchange(nbody->courier, &parcel, 1);
        swap(arrays, GUESTS, NEXT_GUESTS);
    }
}

static void produce_positions(void *elements, int64_t first, int64_t count, void *context)
{
    const struct nbody *nbody = context;
    for (int64_t index = 0; index < count; index++)
        galaxy_body(nbody->share.first + first + index, nbody->run->size,
                    (struct quad *)elements + index, &(struct quad){0});
}

static void produce_velocities(void *elements, int64_t first, int64_t count, void *context)
{
    const struct nbody *nbody = context;
    for (int64_t index = 0; index < count; index++)
        galaxy_body(nbody->share.first + first + index, nbody->run->size, &(struct quad){0},
                    (struct quad *)elements + index);
}

static int64_t sample_index(const struct nbody *nbody, int sample)
{
    return sample * (nbody->share.count - 1) / (SAMPLES - 1);
}

static void add_exact_forces(const struct quad *body, const struct quad *sources, int count,
                             double sum[3])
{
    for (const struct quad *source = sources; source < sources + count; source++) {
        const double apart[3] = {(double)source->x - body->x, (double)source->y - body->y,
                                 (double)source->z - body->z};
        const double squared =
            apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + SOFTENING_SQUARED;
        const double pull = source->mass / (squared * sqrt(squared));
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += pull * apart[axis];
    }
}

/* The sources come by broadcast from host memory, so a fault in the ring cannot repeat here. */
static void check_forces(const struct nbody *nbody, struct quad *const *host, struct result *result)
{
    const struct run *run = nbody->run;
    double exact[SAMPLES][3] = {{0}};
    struct quad *received = job_allocate(BROADCAST_BODIES, sizeof *received);
    for (int root = 0; root < run->job->ranks; root++) {
        for (int64_t first = 0; first < count_of(run, root); first += BROADCAST_BODIES) {
            const int count = (int)fmin((double)(count_of(run, root) - first), BROADCAST_BODIES);
            struct quad *sources = root == run->job->rank ? host[FORMER_BODIES] + first : received;
            CHECK_MPI(MPI_Bcast(sources, QUAD_FLOATS * count, MPI_FLOAT, root, MPI_COMM_WORLD));
            for (int sample = 0; sample < SAMPLES; sample++)
                add_exact_forces(&host[FORMER_BODIES][sample_index(nbody, sample)], sources, count,
                                 exact[sample]);
        }
    }
    free(received);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const struct quad *found = &host[ACCELERATIONS][sample_index(nbody, sample)];
        const float components[3] = {found->x, found->y, found->z};
        for (int axis = 0; axis < 3; axis++)
            result_compare(result, "the acceleration of body",
                           nbody->share.first + sample_index(nbody, sample), components[axis],
                           exact[sample][axis]);
    }
}

static void check_moves(const struct nbody *nbody, struct quad *const *host, struct result *result)
{
    double force[3] = {0};
    double squares = 0;
    for (int64_t index = 0; index < nbody->share.count; index++) {
        const struct quad now = host[BODIES][index];
        const struct quad former = host[FORMER_BODIES][index];
        const struct quad velocity = host[VELOCITIES][index];
        const struct quad acceleration = host[ACCELERATIONS][index];
        const double astray = fabs(now.x - former.x - (double)TIME_STEP * velocity.x) +
                              fabs(now.y - former.y - (double)TIME_STEP * velocity.y) +
                              fabs(now.z - former.z - (double)TIME_STEP * velocity.z);
        result_compare(result, "the error in the move of body", nbody->share.first + index, astray,
                       0);
        force[0] += (double)now.mass * acceleration.x;
        force[1] += (double)now.mass * acceleration.y;
        force[2] += (double)now.mass * acceleration.z;
        squares += (double)now.x * now.x + (double)now.y * now.y + (double)now.z * now.z;
    }
    for (int axis = 0; axis < 3; axis++)
        result_compare(result, "the sum of all forces along axis", axis, job_sum(force[axis]), 0);
    result->checksum = sqrt(job_sum(squares));
}

static void verify_and_draw(const struct nbody *nbody, struct result *result)
{
    const struct run *run = nbody->run;
    struct quad *host[GUESTS];
    buffer_corrupt(run, nbody->arrays[ACCELERATIONS], sizeof(float));
    for (int array = 0; array < GUESTS; array++) {
        host[array] = job_allocate((size_t)nbody->share.count, sizeof(struct quad));
        run->memory->copy(host[array], nbody->arrays[array],
                          (size_t)nbody->share.count * sizeof(struct quad));
    }
    run->memory->wait();
    /* Accelerations are about 1 to 10. */
    result->tolerance = 1e-3;
    check_forces(nbody, host, result);
    check_moves(nbody, host, result);
    result->incomplete = run->picture && !galaxy_draw(run, host[BODIES], nbody->share.count);
    for (int array = 0; array < GUESTS; array++)
        free(host[array]);
}

static void run_nbody(const struct run *run, struct result *result)
{
    struct nbody nbody = {run,
                          BACK_END(run->device, gravity),
                          courier_create(run),
                          workload_share(run->size, run->job->rank, run->job->ranks),
                          {0}};
    struct quad **arrays = nbody.arrays;
    for (int array = 0; array < ARRAY_COUNT; array++)
        arrays[array] = run->memory->allocate((size_t)count_of(run, 0) * sizeof(struct quad));
    buffer_fill(run, arrays[BODIES], nbody.share.count, sizeof(struct quad), produce_positions,
                &nbody);
    gather_forces(&nbody, 1);
    nbody.gravity->advance(arrays[FORMER_BODIES], arrays[BODIES], arrays[VELOCITIES],
                           arrays[ACCELERATIONS], 1);
    buffer_fill(run, arrays[VELOCITIES], nbody.share.count, sizeof(struct quad), produce_velocities,
                &nbody);

    courier_take_seconds(nbody.courier);
    const double start = workload_start_clock(run);
    for (int64_t iteration = 0; iteration < run->iterations; iteration++) {
        gather_forces(&nbody, nbody.share.count);
        nbody.gravity->advance(arrays[FORMER_BODIES], arrays[BODIES], arrays[VELOCITIES],
                               arrays[ACCELERATIONS], nbody.share.count);
        swap(arrays, BODIES, FORMER_BODIES);
    }
    workload_stop_clock(run, start, result);
    result->communication_seconds = courier_take_seconds(nbody.courier);
    result->work = (double)run->size * (double)run->size * (double)run->iterations / 1e9;
    result->own_work = result->work * (double)nbody.share.count / (double)run->size;
    result->flops = FLOPS_PER_INTERACTION * 1e9 * result->work;

    verify_and_draw(&nbody, result);
    for (int array = 0; array < ARRAY_COUNT; array++)
        run->memory->release(arrays[array]);
    courier_destroy(nbody.courier);
}

/* With the copies that the verification takes, in case the device is the CPU. */
static double bytes_per_rank(int64_t size, int ranks)
{
    return (ARRAY_COUNT + GUESTS) * ceil((double)size / ranks) * sizeof(struct quad);
}

const struct workload nbody_workload = {
    .name = "nbody",
    .summary = "all-pairs FP32 gravity, with the bodies passed round a ring",
    .unit = "G interactions/s",
    .rate_definition = "size^2 x iterations / time, in 10^9 a second",
    .traits = TAKES_PICTURE,
    .dimensions = 1,
    .default_size = 1 << 18,
    .default_cpu_size = 1 << 12,
    .default_iterations = 10,
    .max_iterations = 100000,
    .min_size = workload_one_each,
    .bytes_per_rank = bytes_per_rank,
    .run = run_nbody,
};
