/* GPUs are dealt first; CPUs, memory and adapters then follow the GPUs. */
#include "placement/plan.h"

#include "base/text.h"
#include "placement/bitmap.h"
#include "placement/gpu_map.h"
#include "placement/plan_parts.h"

#include <stdlib.h>

static bool has_mixed_models(const struct machine *machine)
{
    const char *first = machine->gpus[0].model;
    for (size_t index = 1; index < machine->gpu_count; index++) {
        const char *model = machine->gpus[index].model;
        if (first && model && !text_equals(first, model))
            return true;
    }
    return false;
}

static void give_device(struct plan_row *row, const struct machine *machine,
                        const struct pool_device *device, const char *visible)
{
    row->gpu_pci = device->gpu->pci;
    row->gpu_uuid = device->gpu->uuid;
    row->gpu_model = device->gpu->model;
    row->gpu_index = (int)(device->gpu - machine->gpus);
    row->mig_uuid = device->instance ? device->instance->uuid : NULL;
    strvec_addf(&row->environment, "CUDA_VISIBLE_DEVICES=%s", visible);
    strvec_add(&row->environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    strvec_addf(&row->environment, "RANKRUN_GPU=%s", row->gpu_pci);
}

static bool place_gpus(struct plan *plan, const struct plan_request *request,
                       const struct pool *pool, size_t *positions, struct error *error)
{
    const struct machine *machine = request->machine;
    if (pool->count == 0) {
        if (!text_equals(request->options->gpu_map, "none"))
            strvec_add(&plan->notices, "no NVIDIA GPU found; ranks get CPUs only");
        return true;
    }
    if (!gpu_map_assign(request, pool, positions, error))
        return false;
    char *all = NULL;
    if (request->options->gpu_visible == GPU_VISIBLE_ALL) {
        all = gpu_map_visible_list(pool, positions, (size_t)plan->rank_count, error);
        if (!all)
            return false;
    }

    for (size_t position = 0; position < pool->count; position++)
        hwloc_bitmap_set(plan->idle_gpus, (unsigned)(pool->devices[position].gpu - machine->gpus));
    for (int rank = 0; rank < plan->rank_count; rank++) {
        const struct pool_device *device = &pool->devices[positions[rank]];
        give_device(&plan->rows[rank], machine, device, all ? all : device->spelling);
        hwloc_bitmap_clr(plan->idle_gpus, (unsigned)plan->rows[rank].gpu_index);
    }
    free(all);

    /* CUDA's default order is fastest first, which is PCI order only among equal GPUs. */
    if (pool->has_inherited_index && !text_equals(request->device_order, "PCI_BUS_ID") &&
        has_mixed_models(machine))
        strvec_add(&plan->warnings,
                   "the node has different GPU models, and the indices in CUDA_VISIBLE_DEVICES "
                   "were read in PCI order (as in nvidia-smi), not fastest first; set "
                   "CUDA_DEVICE_ORDER=PCI_BUS_ID if that is meant, or use UUIDs");
    return true;
}

struct plan *plan_create(const struct plan_request *request, struct error *error)
{
    if (request->rank_count < 1 || request->rank_count > PLAN_RANK_LIMIT) {
        error_usage(error, "cannot place %d ranks on one node; ask for 1 to %d",
                    request->rank_count, PLAN_RANK_LIMIT);
        return NULL;
    }
    struct plan *plan = mem_alloc(1, sizeof *plan);
    plan->rank_count = request->rank_count;
    plan->rows = mem_alloc((size_t)plan->rank_count, sizeof *plan->rows);
    plan->idle_cpus = bitmap_create();
    plan->idle_gpus = bitmap_create();
    for (int rank = 0; rank < plan->rank_count; rank++)
        plan->rows[rank].gpu_index = -1;

    struct pool pool = {0};
    size_t *positions = mem_alloc((size_t)plan->rank_count, sizeof *positions);
    if (pool_fill(&pool, request, error) && place_gpus(plan, request, &pool, positions, error) &&
        plan_place_cpus(plan, request, &pool, positions, error)) {
        plan_place_adapters(plan, request, &pool, positions);
    } else {
        plan_destroy(plan);
        plan = NULL;
    }
    free(positions);
    pool_clear(&pool);
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (int rank = 0; rank < plan->rank_count; rank++) {
        struct plan_row *row = &plan->rows[rank];
        hwloc_bitmap_free(row->cpus);
        hwloc_bitmap_free(row->numa);
        hwloc_bitmap_free(row->memory);
        strvec_clear(&row->environment);
    }
    hwloc_bitmap_free(plan->idle_cpus);
    hwloc_bitmap_free(plan->idle_gpus);
    strvec_clear(&plan->notices);
    strvec_clear(&plan->warnings);
    free(plan->rows);
    free(plan);
}

bool plan_gpu_slots(const struct plan_request *request, int *slots, struct error *error)
{
    struct pool pool = {0};
    *slots = 0;
    const bool valid = pool_fill(&pool, request, error) &&
                       (pool.count == 0 || gpu_map_slots(request, &pool, slots, error));
    pool_clear(&pool);
    return valid;
}
