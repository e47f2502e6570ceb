#include "messages/sizes.h"

#include "harness/buffer.h"
#include "harness/random.h"

#include <math.h>

struct pattern {
    uint64_t series;
    const char *what;
    double squares;
    struct result *result;
};

int64_t sizes_at(const struct run *run, int index)
{
    const int64_t size = INT64_C(2) << (2 * index);
    return size < run->size ? size : run->size;
}

int sizes_count(const struct run *run)
{
    int count = 1;
    while (sizes_at(run, count - 1) < run->size)
        count++;
    return count;
}

static void produce(void *elements, int64_t first, int64_t count, void *context)
{
    const struct pattern *pattern = context;
    for (int64_t index = 0; index < count; index++)
        ((float *)elements)[index] = random_small_integer(pattern->series, first + index);
}

static void consume(void *elements, int64_t first, int64_t count, void *context)
{
    struct pattern *pattern = context;
    for (int64_t index = 0; index < count; index++) {
        const float value = ((float *)elements)[index];
        const float expected = random_small_integer(pattern->series, first + index);
        pattern->squares += value * value;
        if (value != expected)
            result_compare(pattern->result, pattern->what, first + index, value, expected);
    }
}

void message_fill(const struct run *run, float *message, uint64_t series)
{
    buffer_fill(run, message, run->size, sizeof *message, produce,
                &(struct pattern){.series = series});
}

double message_check(const struct run *run, const float *message, int64_t count, uint64_t series,
                     const char *what, struct result *result)
{
    struct pattern pattern = {series, what, 0, result};
    buffer_scan(run, message, count, sizeof *message, consume, &pattern);
    return sqrt(pattern.squares);
}

double message_memory(int64_t size, int ranks)
{
    (void)ranks;
    return 2 * (double)size * sizeof(float);
}
