/* hwloc's bitmaps under the project's out-of-memory policy. The caller frees every result. */
#ifndef RANKRUN_PLACEMENT_BITMAP_H
#define RANKRUN_PLACEMENT_BITMAP_H

#include "base/memory.h"

#include <hwloc.h>

NEVER_NULL hwloc_bitmap_t bitmap_create(void);
NEVER_NULL hwloc_bitmap_t bitmap_copy(hwloc_const_bitmap_t bitmap);
NEVER_NULL hwloc_bitmap_t bitmap_common(hwloc_const_bitmap_t left, hwloc_const_bitmap_t right);
/* As "0-3,8", which is how taskset and the kernel write CPUs. */
NEVER_NULL char *bitmap_text(hwloc_const_bitmap_t bitmap);
NEVER_NULL hwloc_bitmap_t bitmap_parse(const char *text);

#endif
