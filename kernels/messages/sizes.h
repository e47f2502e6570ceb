/* What pingpong and allreduce share: the series of message sizes, and checking a message. */
#ifndef KERNELS_MESSAGES_SIZES_H
#define KERNELS_MESSAGES_SIZES_H

#include "harness/workload.h"

/* In floats: 2, then four times as many each time, and last the run's size. */
int sizes_count(const struct run *run);
int64_t sizes_at(const struct run *run, int index);

/* A message of random integers, which the series chooses. */
void message_fill(const struct run *run, float *message, uint64_t series);
/* Compares its first `count` values with that series, and returns their norm. A failure calls a
 * value `what`. */
double message_check(const struct run *run, const float *message, int64_t count, uint64_t series,
                     const char *what, struct result *result);

/* Two messages on the device, and two in pinned host memory. */
double message_memory(int64_t size, int ranks);

#endif
