/* STREAM's four loops and a dot product, on random doubles. As in BabelStream, each loop's rate is
 * that of its best iteration. An iteration multiplies every array by a constant, which gives the
 * exact result. */
#include "harness/buffer.h"
#include "harness/random.h"
#include "stream/loops.h"

#include <float.h>
#include <math.h>

/* Close to sqrt(2) - 1, with which the values would neither grow nor shrink. */
static const double FACTOR = 0.414213;

enum loop {
    COPY,
    MUL,
    ADD,
    TRIAD,
    DOT,
    LOOP_COUNT,
};

struct array {
    double *values;
    struct share share;
    const char *name;
    double multiple; /* of the start values, at the end */
    double squares;
    struct result *result;
};

static void produce(void *elements, int64_t first, int64_t count, void *context)
{
    const struct array *array = context;
    for (int64_t index = 0; index < count; index++)
        ((double *)elements)[index] = random_fraction(0, array->share.first + first + index);
}

static void consume(void *elements, int64_t first, int64_t count, void *context)
{
    struct array *array = context;
    for (int64_t index = 0; index < count; index++) {
        const int64_t whole = array->share.first + first + index;
        const double value = ((double *)elements)[index];
        const double expected = array->multiple * random_fraction(0, whole);
        array->squares += value * value;
        if (!(fabs(value - expected) <= array->result->error))
            result_compare(array->result, array->name, whole, value, expected);
    }
}

static double run_loop(const struct stream_loops *loops, enum loop loop, const struct array *arrays)
{
    double *a = arrays[0].values;
    double *b = arrays[1].values;
    double *c = arrays[2].values;
    const int64_t count = arrays[0].share.count;
    if (loop == COPY)
        loops->scale(c, 1, a, count);
    else if (loop == MUL)
        loops->scale(b, FACTOR, c, count);
    else if (loop == ADD)
        loops->combine(c, a, 1, b, count);
    else if (loop == TRIAD)
        loops->combine(a, b, FACTOR, c, count);
    return loop == DOT ? loops->dot(a, b, count) : 0;
}

static void verify(const struct run *run, struct array *arrays, double dot, struct result *result)
{
    const double growth = FACTOR * (2 + FACTOR);
    const double before_last = pow(growth, (double)run->iterations - 1);
    arrays[0].multiple = growth * before_last;
    arrays[1].multiple = FACTOR * before_last;
    arrays[2].multiple = (1 + FACTOR) * before_last;
    result->tolerance = 8 * DBL_EPSILON * (double)run->iterations;
    buffer_corrupt(run, arrays[0].values, sizeof(double));
    for (int index = 0; index < 3; index++)
        buffer_scan(run, arrays[index].values, arrays[index].share.count, sizeof(double), consume,
                    &arrays[index]);
    result->checksum = sqrt(job_sum(arrays[0].squares));

    const double expected = arrays[0].squares * arrays[1].multiple / arrays[0].multiple;
    struct result of_dot = {.tolerance = 1e-8 * expected};
    result_compare(&of_dot, "the dot product of rank", run->job->rank, dot, expected);
    result_add_failure(result, of_dot.failure);
}

static void run_stream(const struct run *run, struct result *result)
{
    const struct stream_loops *loops = BACK_END(run->device, stream_loops);
    struct array arrays[] = {
        {.name = "a's element"}, {.name = "b's element"}, {.name = "c's element"}};
    const struct share share = workload_share(run->size, run->job->rank, run->job->ranks);
    for (int index = 0; index < 3; index++) {
        arrays[index].values = run->memory->allocate((size_t)share.count * sizeof(double));
        arrays[index].share = share;
        arrays[index].result = result;
    }
    for (enum loop loop = COPY; loop < LOOP_COUNT; loop++)
        run_loop(loops, loop, arrays);
    buffer_fill(run, arrays[0].values, share.count, sizeof(double), produce, &arrays[0]);

    double best[LOOP_COUNT] = {HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL};
    double best_own_triad = HUGE_VAL;
    double dot = 0;
    for (int64_t step = 0; step < LOOP_COUNT * run->iterations; step++) {
        const enum loop loop = (enum loop)(step % LOOP_COUNT);
        const double start = workload_start_clock(run);
        dot = run_loop(loops, loop, arrays);
        const double seconds = MPI_Wtime() - start;
        best[loop] = fmin(best[loop], job_maximum(seconds));
        best_own_triad = loop == TRIAD ? fmin(best_own_triad, seconds) : best_own_triad;
    }

    static const char *const NAMES[] = {"copy", "mul", "add", "triad", "dot"};
    static const char *const COLUMNS[] = {"gb_per_second"};
    double *rates = result_add_table(result, (struct table){"loops", "each loop's best iteration",
                                                            LOOP_COUNT, 1, NAMES, COLUMNS, NULL});
    const double array_bytes = (double)run->size * sizeof(double);
    for (enum loop loop = COPY; loop < LOOP_COUNT; loop++)
        rates[loop] = (loop == ADD || loop == TRIAD ? 3 : 2) * array_bytes / best[loop] / 1e9;
    result->seconds = best[TRIAD] * (double)run->iterations;
    result->own_seconds = best_own_triad * (double)run->iterations;
    result->bytes = 3 * array_bytes * (double)run->iterations;
    result->work = result->bytes / 1e9;
    result->own_work = result->work * (double)share.count / (double)run->size;
    verify(run, arrays, dot, result);
    for (int index = 0; index < 3; index++)
        run->memory->release(arrays[index].values);
}

static double bytes_per_rank(int64_t size, int ranks)
{
    return 3 * ceil((double)size / ranks) * sizeof(double);
}

const struct workload stream_workload = {
    .name = "stream",
    .summary = "copy, mul, add, triad and dot on doubles, with no communication",
    .unit = "GB/s",
    .rate_definition = "24 bytes x size / the best time of triad, in 10^9 a second",
    .traits = SIZED_PER_RANK,
    .dimensions = 1,
    .default_size = 1 << 26,
    .default_cpu_size = 1 << 22,
    .default_iterations = 20,
    .max_iterations = 1000000,
    .min_size = workload_one_each,
    .bytes_per_rank = bytes_per_rank,
    .run = run_stream,
};
