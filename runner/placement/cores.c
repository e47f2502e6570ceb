#include "placement/cores.h"

#include "placement/bitmap.h"

#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>

static size_t size_of(hwloc_const_bitmap_t cores)
{
    return (size_t)hwloc_bitmap_weight(cores);
}

static void add_slice(hwloc_const_bitmap_t cores, size_t begin, size_t end, hwloc_bitmap_t result)
{
    size_t position = 0;
    for (int core = hwloc_bitmap_first(cores); core >= 0; core = hwloc_bitmap_next(cores, core)) {
        if (position >= end)
            break;
        if (position++ >= begin)
            hwloc_bitmap_set(result, (unsigned)core);
    }
}

void cores_split(hwloc_const_bitmap_t cores, size_t part, size_t parts, hwloc_bitmap_t result)
{
    const size_t count = size_of(cores);
    assert(part < parts);
    if (count >= parts)
        add_slice(cores, part * count / parts, (part + 1) * count / parts, result);
    else if (count > 0)
        add_slice(cores, part % count, part % count + 1, result);
}

static bool is_waiting(const struct seat *seat)
{
    return hwloc_bitmap_iszero(seat->share) && !hwloc_bitmap_iszero(seat->local);
}

static size_t waiting_within(const struct seat *seats, size_t seat_count, hwloc_const_bitmap_t area)
{
    size_t waiting = 0;
    for (size_t seat = 0; seat < seat_count; seat++)
        waiting += is_waiting(&seats[seat]) && hwloc_bitmap_isincluded(seats[seat].local, area);
    return waiting;
}

/*
 * How many cores the `peers` seats at one place get: their proportion of the most crowded area
 * around it, so that a GPU local to a whole package is not starved by those on its NUMA nodes.
 */
static size_t fair_amount(const struct seat *seats, size_t seat_count, hwloc_const_bitmap_t place,
                          size_t peers, hwloc_const_bitmap_t free_cores)
{
    size_t amount = size_of(place);
    for (size_t seat = 0; seat < seat_count; seat++) {
        hwloc_const_bitmap_t area = seats[seat].local;
        if (hwloc_bitmap_isequal(place, area) || !hwloc_bitmap_isincluded(place, area))
            continue;
        hwloc_bitmap_t left = bitmap_common(area, free_cores);
        const size_t rivals = waiting_within(seats, seat_count, area);
        if (size_of(left) * peers < amount * rivals)
            amount = size_of(left) * peers / rivals;
        hwloc_bitmap_free(left);
    }
    return amount > peers ? amount : peers;
}

static void serve_place(struct seat *seats, size_t seat_count, hwloc_const_bitmap_t place,
                        hwloc_bitmap_t free_cores)
{
    const size_t peers = waiting_within(seats, seat_count, place);
    hwloc_bitmap_t available = bitmap_common(place, free_cores);
    hwloc_bitmap_t granted = bitmap_create();
    add_slice(available, 0, fair_amount(seats, seat_count, place, peers, free_cores), granted);
    hwloc_bitmap_andnot(free_cores, free_cores, granted);

    size_t peer = 0;
    for (size_t seat = 0; seat < seat_count; seat++) {
        if (hwloc_bitmap_isequal(seats[seat].local, place))
            cores_split(hwloc_bitmap_iszero(granted) ? place : granted, peer++, peers,
                        seats[seat].share);
    }
    hwloc_bitmap_free(available);
    hwloc_bitmap_free(granted);
}

/* Narrow places go first, since their GPUs have the least choice. */
void cores_share_out(struct seat *seats, size_t seat_count)
{
    hwloc_bitmap_t free_cores = bitmap_create();
    hwloc_bitmap_fill(free_cores);
    for (;;) {
        hwloc_const_bitmap_t narrowest = NULL;
        for (size_t seat = 0; seat < seat_count; seat++) {
            if (is_waiting(&seats[seat]) &&
                (!narrowest || size_of(seats[seat].local) < size_of(narrowest)))
                narrowest = seats[seat].local;
        }
        if (!narrowest)
            break;
        serve_place(seats, seat_count, narrowest, free_cores);
    }
    hwloc_bitmap_free(free_cores);
}

/* A local core with no owner, or else the last of the richest owner that has several, or -1. */
static int find_spare(const struct seat *seat, struct claim *const *owners)
{
    int spare = -1;
    size_t most = 2;
    for (int core = hwloc_bitmap_first(seat->local); core >= 0;
         core = hwloc_bitmap_next(seat->local, core)) {
        if (!owners[core])
            return core;
        if (size_of(owners[core]->cores) >= most) {
            most = size_of(owners[core]->cores);
            spare = core;
        }
    }
    return spare;
}

/* Cuts the claim down to the cores that have no owner yet. If that is none, leaves it alone. */
static void take_ownership(struct claim *claim, struct claim **owners, hwloc_bitmap_t owned)
{
    if (hwloc_bitmap_isincluded(claim->cores, owned))
        return;
    hwloc_bitmap_andnot(claim->cores, claim->cores, owned);
    hwloc_bitmap_or(owned, owned, claim->cores);
    for (int core = hwloc_bitmap_first(claim->cores); core >= 0;
         core = hwloc_bitmap_next(claim->cores, core))
        owners[core] = claim;
}

void cores_separate(struct claim *claims, size_t claim_count, size_t core_count)
{
    struct claim **owners = mem_alloc(core_count, sizeof(struct claim *));
    hwloc_bitmap_t owned = bitmap_create();
    for (size_t index = 0; index < claim_count; index++)
        take_ownership(&claims[index], owners, owned);

    for (size_t index = 0; index < claim_count; index++) {
        struct claim *claim = &claims[index];
        const int first = hwloc_bitmap_first(claim->cores);
        const int spare =
            first < 0 || owners[first] == claim ? -1 : find_spare(claim->seat, owners);
        if (spare < 0)
            continue;
        if (owners[spare])
            hwloc_bitmap_clr(owners[spare]->cores, (unsigned)spare);
        hwloc_bitmap_only(claim->cores, (unsigned)spare);
        owners[spare] = claim;
    }
    hwloc_bitmap_free(owned);
    free(owners);
}

/* Takes free cores from the first `reach` of the seat's order. False if those ran out. */
static bool grow(struct claim *claim, size_t reach, int wanted, hwloc_bitmap_t taken)
{
    int held = hwloc_bitmap_weight(claim->cores);
    for (size_t step = 0; step < reach && held < wanted; step++) {
        const unsigned core = (unsigned)claim->seat->nearest_first[step];
        if (hwloc_bitmap_isset(taken, core) || hwloc_bitmap_isset(claim->cores, core))
            continue;
        hwloc_bitmap_set(claim->cores, core);
        hwloc_bitmap_set(taken, core);
        held++;
    }
    return held == wanted;
}

/*
 * In three rounds, so that no rank takes from afar what another has next to it: from its own
 * share, then from the free local cores, then from anywhere.
 */
void cores_take(struct claim *claims, size_t claim_count, size_t core_count, int wanted)
{
    hwloc_bitmap_t taken = bitmap_create();
    hwloc_bitmap_t offered = bitmap_create();
    for (size_t claim = 0; claim < claim_count; claim++) {
        hwloc_bitmap_andnot(offered, claims[claim].cores, taken);
        hwloc_bitmap_zero(claims[claim].cores);
        add_slice(offered, 0, (size_t)wanted, claims[claim].cores);
        hwloc_bitmap_or(taken, taken, claims[claim].cores);
    }
    for (size_t claim = 0; claim < claim_count; claim++)
        grow(&claims[claim], size_of(claims[claim].seat->local), wanted, taken);
    for (size_t claim = 0; claim < claim_count; claim++) {
        /* When every core is in use, all are offered again, which keeps the load even. */
        while (!grow(&claims[claim], core_count, wanted, taken))
            hwloc_bitmap_zero(taken);
    }
    hwloc_bitmap_free(taken);
    hwloc_bitmap_free(offered);
}
