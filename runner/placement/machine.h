/*
 * What placement needs to know of a node's hardware. It does not depend on who asks (no affinity
 * mask, no CUDA_VISIBLE_DEVICES), so one process discovers it and the others read its JSON.
 */
#ifndef RANKRUN_PLACEMENT_MACHINE_H
#define RANKRUN_PLACEMENT_MACHINE_H

#include "base/error.h"

#include <hwloc.h>

struct machine {
    hwloc_bitmap_t cpus; /* every hardware thread that the node's cpuset allows */
    bool from_file;      /* describes some other node, so nothing may be bound to it */
    /* HELPER: cores, NUMA nodes, GPUs, MIG instances, adapters, the driver's state ... */
};

/* Reads an hwloc XML file. NULL on error. */
struct machine *machine_load(const char *xml_path, struct error *error);

/*
 * This node, by hwloc and NVML. They run in a child process with a time limit, so that a hung
 * driver is an error and their memory and threads do not stay with the caller. With a cache_path,
 * the first caller stores the result there under a lock and later ones only read it; a cache that
 * cannot be opened costs time, nothing else. NULL on error.
 */
struct machine *machine_discover(const char *cache_path, struct error *error);

void machine_destroy(struct machine *machine);

#endif
