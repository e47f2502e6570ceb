/* Sets of ranks, written like "0,4-7". They are hwloc bitmaps, and "all" is the infinite one. */
#ifndef RANKRUN_BASE_RANKSET_H
#define RANKRUN_BASE_RANKSET_H

#include "base/error.h"

#include <hwloc.h>

enum {
    RANK_LIMIT = 1 << 24
};

/* The set has to be finite. */
#define rankset_foreach(rank, set) \
    for (int(rank) = hwloc_bitmap_first(set); (rank) >= 0; (rank) = hwloc_bitmap_next(set, rank))

/* The caller frees sets with hwloc_bitmap_free, and text with free. */
NEVER_NULL hwloc_bitmap_t rankset_create(void);
NEVER_NULL hwloc_bitmap_t rankset_copy(hwloc_const_bitmap_t set);
/* NULL on error. */
hwloc_bitmap_t rankset_parse(const char *text, struct error *error);
char *rankset_text(hwloc_const_bitmap_t set);
/* "rank 3" or "ranks 0-2,5". */
char *rankset_phrase(hwloc_const_bitmap_t set);

void rankset_add(hwloc_bitmap_t set, int rank);
void rankset_remove(hwloc_bitmap_t set, int rank);
/* A NULL set has no rank. */
bool rankset_has(hwloc_const_bitmap_t set, int rank);
/* Narrows "all" to a job of this size. An error if the set names a rank outside the job. */
bool rankset_fit(hwloc_bitmap_t set, int size, struct error *error);

#endif
