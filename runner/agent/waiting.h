/* The probe's record as the MPI and CUDA parts of a snapshot. */
#ifndef RANKRUN_AGENT_WAITING_H
#define RANKRUN_AGENT_WAITING_H

#include "diagnose/image.h"
#include "probe/record.h"

struct waiting {
    const struct record *record;
    const struct record_thread *in_mpi; /* NULL unless it waits there */
    const struct record_thread *on_gpu;
    const struct image *image; /* NULL to leave out places */
};

void waiting_describe(const struct waiting *waiting, json_t *snapshot);

#endif
