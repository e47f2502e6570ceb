#include "harness/buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    PIECE_BYTES = 4 << 20
};

/* calloc leaves the pages to be mapped later, which would be inside the timed part. */
static void *allocate(size_t bytes)
{
    char *buffer = job_allocate(bytes + 1, 1);
    explicit_bzero(buffer, bytes);
    return buffer;
}

static void clear(void *buffer, size_t bytes)
{
    memset(buffer, 0, bytes);
}

static void copy(void *target, const void *source, size_t bytes)
{
    memcpy(target, source, bytes);
}

static void pack(void *target, const void *source, size_t pitch, size_t row_bytes, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)target + row * row_bytes, (const char *)source + row * pitch, row_bytes);
}

static void wait_for_nothing(void)
{
}

const struct memory memory_cpu = {allocate, free, allocate, free,
                                  clear,    copy, pack,     wait_for_nothing};

static void pass_pieces(const struct run *run, char *target, const char *source, int64_t count,
                        size_t element_size, piece_function *function, void *context)
{
    const int64_t piece_count = (int64_t)(PIECE_BYTES / element_size) + 1;
    void *piece = run->memory->allocate_pinned((size_t)piece_count * element_size);
    for (int64_t first = 0; first < count; first += piece_count) {
        const int64_t length = count - first < piece_count ? count - first : piece_count;
        const size_t offset = (size_t)first * element_size;
        if (target)
            function(piece, first, length, context);
        run->memory->copy(target ? target + offset : piece, target ? piece : source + offset,
                          (size_t)length * element_size);
        run->memory->wait();
        if (!target)
            function(piece, first, length, context);
    }
    run->memory->release_pinned(piece);
}

void buffer_fill(const struct run *run, void *buffer, int64_t count, size_t element_size,
                 piece_function *produce, void *context)
{
    pass_pieces(run, buffer, NULL, count, element_size, produce, context);
}

void buffer_scan(const struct run *run, const void *buffer, int64_t count, size_t element_size,
                 piece_function *consume, void *context)
{
    pass_pieces(run, NULL, buffer, count, element_size, consume, context);
}

void buffer_change(const struct run *run, void *buffer, size_t value_size)
{
    union {
        float single;
        double twice;
    } value = {0};
    run->memory->copy(&value, buffer, value_size);
    run->memory->wait();
    if (value_size == sizeof(float))
        value.single = value.single < 0 ? 1 - value.single : -1 - value.single;
    else
        value.twice = value.twice < 0 ? 1 - value.twice : -1 - value.twice;
    run->memory->copy(buffer, &value, value_size);
    run->memory->wait();
}

void buffer_corrupt(const struct run *run, void *buffer, size_t value_size)
{
    if (run->corrupt && run->job->rank == run->job->ranks - 1)
        buffer_change(run, buffer, value_size);
}
