#include "placement/gpu_map.h"

#include "base/text.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>

/* The pool positions that ranks are dealt from: those listed, or else all in order. */
struct deck {
    size_t *positions;
    size_t count;
};

static bool is_list(const char *map)
{
    static const char *const words[] = {"packed", "spread", "none", NULL};
    return map && !text_among(map, words);
}

static bool parse_list(const char *text, struct deck *deck, struct error *error)
{
    struct strvec entries = {0};
    strvec_split(&entries, text, ",");
    deck->positions = mem_alloc(entries.count, sizeof *deck->positions);
    int position = 0;
    while (deck->count < entries.count &&
           text_to_count(text_trim(entries.items[deck->count]), INT_MAX, &position))
        deck->positions[deck->count++] = (size_t)position;
    const bool valid = deck->count > 0 && deck->count == entries.count;
    strvec_clear(&entries);
    if (!valid)
        return error_usage(
            error, "--gpu-map takes packed, spread, none or a list such as 0,2,1,3, not '%s'",
            text);
    return true;
}

bool gpu_map_check(const char *text, struct error *error)
{
    struct deck deck = {0};
    const bool valid = !is_list(text) || parse_list(text, &deck, error);
    free(deck.positions);
    return valid;
}

static bool deck_fill(struct deck *deck, const char *map, const struct pool *pool,
                      struct error *error)
{
    if (!is_list(map)) {
        deck->positions = mem_alloc(pool->count, sizeof *deck->positions);
        for (; deck->count < pool->count; deck->count++)
            deck->positions[deck->count] = deck->count;
        return true;
    }
    if (!parse_list(map, deck, error))
        return false;
    for (size_t entry = 0; entry < deck->count; entry++) {
        if (deck->positions[entry] >= pool->count)
            return error_usage(error,
                               "--gpu-map names GPU %zu, but the job has %zu GPU%s on the node; "
                               "count the usable ones from 0",
                               deck->positions[entry], pool->count, text_plural(pool->count));
    }
    return true;
}

bool gpu_map_slots(const struct plan_request *request, const struct pool *pool, int *slots,
                   struct error *error)
{
    struct deck deck = {0};
    const bool valid = deck_fill(&deck, request->options->gpu_map, pool, error);
    *slots = (int)deck.count;
    free(deck.positions);
    return valid;
}

static bool check_unshared(const struct plan_request *request, const struct deck *deck,
                           struct error *error)
{
    const size_t ranks = (size_t)request->rank_count;
    if (ranks > deck->count) {
        const char *source = "";
        if (is_list(request->options->gpu_map))
            source = " in --gpu-map";
        else if (request->visible_devices)
            source = " in CUDA_VISIBLE_DEVICES";
        return error_usage(error,
                           "%zu ranks on a node with %zu GPU%s%s; start at most %zu per node, or "
                           "add --gpu-share to let ranks share a GPU",
                           ranks, deck->count, text_plural(deck->count), source, deck->count);
    }
    for (size_t rank = 1; rank < ranks; rank++) {
        for (size_t earlier = 0; earlier < rank; earlier++) {
            if (deck->positions[earlier] == deck->positions[rank])
                return error_usage(error,
                                   "--gpu-map gives GPU %zu to local ranks %zu and %zu; add "
                                   "--gpu-share if they should share it",
                                   deck->positions[rank], earlier, rank);
        }
    }
    return true;
}

static size_t deal(const struct placement_options *options, size_t rank, size_t ranks, size_t count)
{
    assert(count > 0);
    if (ranks > count && options->gpu_visible == GPU_VISIBLE_ALL)
        return rank % count;
    if (ranks > count || text_equals(options->gpu_map, "spread"))
        return rank * count / ranks;
    return rank;
}

bool gpu_map_assign(const struct plan_request *request, const struct pool *pool, size_t *positions,
                    struct error *error)
{
    const struct placement_options *options = request->options;
    const size_t ranks = (size_t)request->rank_count;
    struct deck deck = {0};
    const bool valid = deck_fill(&deck, options->gpu_map, pool, error) &&
                       (options->gpu_share || check_unshared(request, &deck, error));
    for (size_t rank = 0; valid && rank < ranks; rank++)
        positions[rank] = deck.positions[deal(options, rank, ranks, deck.count)];
    free(deck.positions);
    return valid;
}

char *gpu_map_visible_list(const struct pool *pool, const size_t *positions, size_t rank_count,
                           struct error *error)
{
    struct strvec order = {0};
    char *list = NULL;
    for (size_t rank = 0; rank < rank_count; rank++) {
        const char *spelling = pool->devices[positions[rank]].spelling;
        if (rank < pool->count && !strvec_contains(&order, spelling)) {
            strvec_add(&order, spelling);
        } else if (rank < pool->count || positions[rank] != positions[rank - pool->count]) {
            error_usage(error,
                        "--gpu-visible all needs rank i's GPU to be device i mod %zu, which this "
                        "--gpu-map breaks at local rank %zu; drop one of the two, or narrow "
                        "CUDA_VISIBLE_DEVICES to the GPUs in use",
                        pool->count, rank);
            goto done;
        }
    }
    for (size_t position = 0; position < pool->count; position++) {
        const struct pool_device *device = &pool->devices[position];
        if (device->instance && pool->count > 1) {
            error_usage(error, "--gpu-visible all does not work with MIG, since CUDA does not show "
                               "a process every instance; use --gpu-visible own and device 0");
            goto done;
        }
        if (!strvec_contains(&order, device->spelling))
            strvec_add(&order, device->spelling);
    }
    list = strvec_join(&order, ",");
done:
    strvec_clear(&order);
    return list;
}
