#include "placement/bitmap.h"

hwloc_bitmap_t bitmap_create(void)
{
    return mem_check(hwloc_bitmap_alloc());
}

hwloc_bitmap_t bitmap_copy(hwloc_const_bitmap_t bitmap)
{
    return mem_check(hwloc_bitmap_dup(bitmap));
}

hwloc_bitmap_t bitmap_common(hwloc_const_bitmap_t left, hwloc_const_bitmap_t right)
{
    hwloc_bitmap_t common = bitmap_create();
    hwloc_bitmap_and(common, left, right);
    return common;
}

char *bitmap_text(hwloc_const_bitmap_t bitmap)
{
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, bitmap);
    return mem_check(text);
}

hwloc_bitmap_t bitmap_parse(const char *text)
{
    hwloc_bitmap_t bitmap = bitmap_create();
    hwloc_bitmap_list_sscanf(bitmap, text);
    return bitmap;
}
