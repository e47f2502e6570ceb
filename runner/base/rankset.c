#include "base/rankset.h"

#include "base/strvec.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

hwloc_bitmap_t rankset_create(void)
{
    return mem_check(hwloc_bitmap_alloc());
}

hwloc_bitmap_t rankset_copy(hwloc_const_bitmap_t set)
{
    return mem_check(hwloc_bitmap_dup(set));
}

static bool add_range(hwloc_bitmap_t set, char *range)
{
    char *dash = strchr(range, '-');
    if (dash)
        *dash = '\0';
    int first = 0;
    int last = 0;
    return text_to_count(text_trim(range), RANK_LIMIT - 1, &first) &&
           text_to_count(text_trim(dash ? dash + 1 : range), RANK_LIMIT - 1, &last) &&
           first <= last && hwloc_bitmap_set_range(set, (unsigned)first, last) == 0;
}

hwloc_bitmap_t rankset_parse(const char *text, struct error *error)
{
    if (text_equals(text, "all"))
        return mem_check(hwloc_bitmap_alloc_full());
    hwloc_bitmap_t set = rankset_create();
    struct strvec ranges = {0};
    strvec_split(&ranges, text, ",");
    bool valid = true;
    for (size_t index = 0; valid && index < ranges.count; index++)
        valid = add_range(set, ranges.items[index]);
    strvec_clear(&ranges);
    if (valid)
        return set;
    hwloc_bitmap_free(set);
    error_usage(error, "'%s' is not 'all' or a list of ranks below %d, such as 0,4-7", text,
                RANK_LIMIT);
    return NULL;
}

char *rankset_text(hwloc_const_bitmap_t set)
{
    if (hwloc_bitmap_isfull(set))
        return mem_strdup("all");
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, set);
    return mem_check(text);
}

char *rankset_phrase(hwloc_const_bitmap_t set)
{
    char *list = rankset_text(set);
    char *phrase = mem_format("rank%s %s", hwloc_bitmap_weight(set) == 1 ? "" : "s", list);
    free(list);
    return phrase;
}

void rankset_add(hwloc_bitmap_t set, int rank)
{
    hwloc_bitmap_set(set, (unsigned)rank);
}

void rankset_remove(hwloc_bitmap_t set, int rank)
{
    hwloc_bitmap_clr(set, (unsigned)rank);
}

bool rankset_has(hwloc_const_bitmap_t set, int rank)
{
    return set && rank >= 0 && hwloc_bitmap_isset(set, (unsigned)rank);
}

bool rankset_fit(hwloc_bitmap_t set, int size, struct error *error)
{
    if (hwloc_bitmap_isfull(set))
        hwloc_bitmap_clr_range(set, (unsigned)size, -1);
    const int outside = hwloc_bitmap_next(set, size - 1);
    if (outside < 0)
        return true;
    return size == 1 ? error_usage(error, "there is no rank %d: the job has only rank 0", outside)
                     : error_usage(error, "there is no rank %d: the job has ranks 0-%d", outside,
                                   size - 1);
}
