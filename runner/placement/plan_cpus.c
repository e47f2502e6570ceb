/* Turns the machine into numbered cores and seats, and the cores dealt into CPUs and memory. */
#include "base/text.h"
#include "placement/bitmap.h"
#include "placement/cores.h"
#include "placement/inventory.h"
#include "placement/plan_parts.h"

#include <stdlib.h>

struct layout {
    const struct machine *machine;
    hwloc_const_bitmap_t inherited;
    hwloc_bitmap_t *cores; /* the usable threads of each core that has some */
    size_t core_count;
    struct seat *seats;
    size_t seat_count;
};

static hwloc_const_bitmap_t seat_cpus(const struct layout *layout, const struct pool *pool,
                                      size_t seat)
{
    return pool->count > 0 ? pool->devices[seat].gpu->place.cpus : layout->machine->cpus;
}

static size_t *order_by_distance(const struct layout *layout, hwloc_const_bitmap_t from)
{
    size_t *order = mem_alloc(layout->core_count, sizeof *order);
    int *distances = mem_alloc(layout->core_count, sizeof *distances);
    /* An insertion sort, as equally near cores have to stay in order. */
    for (size_t core = 0; core < layout->core_count; core++) {
        distances[core] = machine_distance(layout->machine, from, layout->cores[core]);
        size_t slot = core;
        for (; slot > 0 && distances[order[slot - 1]] > distances[core]; slot--)
            order[slot] = order[slot - 1];
        order[slot] = core;
    }
    free(distances);
    return order;
}

static void layout_fill(struct layout *layout, const struct pool *pool)
{
    const struct machine *machine = layout->machine;
    layout->cores = mem_alloc(machine->core_count, sizeof(hwloc_bitmap_t));
    for (size_t core = 0; core < machine->core_count; core++) {
        if (hwloc_bitmap_intersects(machine->cores[core], layout->inherited))
            layout->cores[layout->core_count++] =
                bitmap_common(machine->cores[core], layout->inherited);
    }
    layout->seat_count = pool->count > 0 ? pool->count : 1;
    layout->seats = mem_alloc(layout->seat_count, sizeof *layout->seats);
    for (size_t index = 0; index < layout->seat_count; index++) {
        struct seat *seat = &layout->seats[index];
        seat->local = bitmap_create();
        seat->share = bitmap_create();
        for (size_t core = 0; core < layout->core_count; core++) {
            if (hwloc_bitmap_intersects(layout->cores[core], seat_cpus(layout, pool, index)))
                hwloc_bitmap_set(seat->local, (unsigned)core);
        }
    }
    cores_share_out(layout->seats, layout->seat_count);
}

static void layout_clear(struct layout *layout)
{
    for (size_t core = 0; core < layout->core_count; core++)
        hwloc_bitmap_free(layout->cores[core]);
    for (size_t seat = 0; seat < layout->seat_count; seat++) {
        hwloc_bitmap_free(layout->seats[seat].local);
        hwloc_bitmap_free(layout->seats[seat].share);
        free(layout->seats[seat].nearest_first);
    }
    free(layout->cores);
    free(layout->seats);
}

static struct claim *deal_cores(struct layout *layout, const struct pool *pool,
                                const size_t *positions, size_t ranks, int cores_per_rank)
{
    struct claim *claims = mem_alloc(ranks, sizeof *claims);
    size_t *served = mem_alloc(layout->seat_count, sizeof *served);
    for (size_t rank = 0; rank < ranks; rank++)
        layout->seats[positions[rank]].rank_count++;
    for (size_t rank = 0; rank < ranks; rank++) {
        const struct seat *seat = &layout->seats[positions[rank]];
        claims[rank] = (struct claim){seat, bitmap_create()};
        if (cores_per_rank != CORES_PER_RANK_ALL)
            cores_split(seat->share, served[positions[rank]]++, seat->rank_count,
                        claims[rank].cores);
        else if (layout->core_count > 0)
            hwloc_bitmap_set_range(claims[rank].cores, 0, (int)layout->core_count - 1);
    }
    free(served);
    if (cores_per_rank == CORES_PER_RANK_SHARE) {
        cores_separate(claims, ranks, layout->core_count);
    } else if (cores_per_rank > 0) {
        for (size_t seat = 0; seat < layout->seat_count; seat++)
            layout->seats[seat].nearest_first =
                order_by_distance(layout, seat_cpus(layout, pool, seat));
        cores_take(claims, ranks, layout->core_count, cores_per_rank);
    }
    return claims;
}

static void keep_row(struct plan_row *row, const struct layout *layout)
{
    row->cpus = bitmap_copy(layout->inherited);
    row->numa = machine_nodes_of(layout->machine, row->cpus);
    row->memory = bitmap_create();
}

static void bind_row(struct plan_row *row, const struct layout *layout, hwloc_const_bitmap_t cores,
                     hwloc_const_bitmap_t local_cpus)
{
    row->bind_cpus = true;
    row->cpus = bitmap_create();
    for (int core = hwloc_bitmap_first(cores); core >= 0; core = hwloc_bitmap_next(cores, core))
        hwloc_bitmap_or(row->cpus, row->cpus, layout->cores[core]);
    row->numa = machine_nodes_of(layout->machine, row->cpus);

    hwloc_bitmap_t near = bitmap_common(row->cpus, local_cpus);
    row->memory = machine_nodes_of(layout->machine, hwloc_bitmap_iszero(near) ? row->cpus : near);
    hwloc_bitmap_free(near);
    /* To prefer each of several nodes is to prefer none. */
    const size_t node_count = layout->machine->node_count;
    if (node_count > 1 && (size_t)hwloc_bitmap_weight(row->memory) == node_count)
        hwloc_bitmap_zero(row->memory);
}

static void warn_unbound(struct plan *plan, const struct pool *pool, hwloc_const_bitmap_t ranks)
{
    if (hwloc_bitmap_iszero(ranks))
        return;
    char *list = bitmap_text(ranks);
    const bool several = hwloc_bitmap_weight(ranks) > 1;
    strvec_addf(&plan->warnings,
                "local rank%s %s: no usable core is %s, so the inherited CPUs are kept; widen the "
                "job's CPU set (taskset, --cpus-per-task)",
                several ? "s" : "", list, pool->count > 0 ? "near the GPU" : "in the topology");
    free(list);
}

static void place_rows(struct plan *plan, struct layout *layout, const struct pool *pool,
                       const size_t *positions, int cores_per_rank)
{
    const size_t ranks = (size_t)plan->rank_count;
    struct claim *claims = deal_cores(layout, pool, positions, ranks, cores_per_rank);
    hwloc_bitmap_t unbound = bitmap_create();
    hwloc_bitmap_t used = bitmap_create();
    bool overlap = false;
    hwloc_bitmap_and(plan->idle_cpus, layout->inherited, layout->machine->cpus);
    for (size_t rank = 0; rank < ranks; rank++) {
        struct plan_row *row = &plan->rows[rank];
        hwloc_bitmap_t cores = claims[rank].cores;
        if (hwloc_bitmap_iszero(cores)) {
            keep_row(row, layout);
            hwloc_bitmap_set(unbound, (unsigned)rank);
        } else {
            bind_row(row, layout, cores, seat_cpus(layout, pool, positions[rank]));
        }
        overlap |= hwloc_bitmap_intersects(used, cores) != 0;
        hwloc_bitmap_or(used, used, cores);
        hwloc_bitmap_andnot(plan->idle_cpus, plan->idle_cpus, row->cpus);
        hwloc_bitmap_free(cores);
    }
    warn_unbound(plan, pool, unbound);
    if (overlap && cores_per_rank > 0)
        strvec_addf(&plan->warnings,
                    "--cores-per-rank %d for %zu ranks is more than the %zu usable core%s, so "
                    "ranks share cores",
                    cores_per_rank, ranks, layout->core_count, text_plural(layout->core_count));
    else if (overlap && cores_per_rank == CORES_PER_RANK_SHARE && pool->count > 0)
        strvec_add(&plan->notices, "some ranks share cores, as their GPUs have too few nearby");
    hwloc_bitmap_free(unbound);
    hwloc_bitmap_free(used);
    free(claims);
}

bool plan_place_cpus(struct plan *plan, const struct plan_request *request, const struct pool *pool,
                     const size_t *positions, struct error *error)
{
    struct layout layout = {
        .machine = request->machine,
        .inherited = request->usable_cpus ? request->usable_cpus : request->machine->cpus,
    };
    const int cores_per_rank = request->options->cores_per_rank;
    if (request->keep_cpus) {
        for (int rank = 0; rank < plan->rank_count; rank++)
            keep_row(&plan->rows[rank], &layout);
        if (cores_per_rank != CORES_PER_RANK_SHARE)
            strvec_add(&plan->warnings, "--cores-per-rank has no effect, since the CPU binding "
                                        "that mpirun was asked for stands; drop one of the two");
        return true;
    }

    layout_fill(&layout, pool);
    const bool fits = cores_per_rank <= (int)layout.core_count;
    if (fits)
        place_rows(plan, &layout, pool, positions, cores_per_rank);
    else
        error_usage(error,
                    "--cores-per-rank %d is more than the node's %zu usable core%s; ask for "
                    "fewer, or for all",
                    cores_per_rank, layout.core_count, text_plural(layout.core_count));
    layout_clear(&layout);
    return fits;
}
