/* Calls that were meant to meet and do not: other tags, other roots, other collectives. */
#include "diagnose/waits.h"

#include "base/text.h"
#include "probe/record.h"

#include <stdlib.h>
#include <string.h>

static const char ABSENT[] = "";

static const json_t *peer_entry(const json_t *snapshots, int rank, int peer)
{
    char *key = mem_format("%d", peer);
    const json_t *entry =
        json_object_get(json_object_get(json_array_get(snapshots, (size_t)rank), "peers"), key);
    free(key);
    return entry;
}

/* If the peer has sent as many messages as there were receives, and one still waits, one is
 * unmatched. */
static char *tag_mismatch_of(const json_t *snapshots, int rank, const json_t *receive)
{
    const int peer = message_int(receive, "peer", PEER_UNKNOWN);
    const int tag = message_int(receive, "tag", TAG_ANY);
    if (!waits_has_role(receive, "receive") || peer < 0 || tag == TAG_ANY)
        return NULL;
    const json_t *sent = peer_entry(snapshots, peer, rank);
    const json_t *send = json_object_get(sent, "last_send");
    const int posted = message_int(peer_entry(snapshots, rank, peer), "receives_posted", -1);
    const bool only_probes = strstr(message_text(receive, "call", ""), "robe") &&
                             !text_equals(message_text(receive, "call", ""), "MPI_Mprobe");
    if (!send || message_int(send, "tag", tag) == tag || (posted < 0 && !only_probes) ||
        message_int(sent, "sent", 0) < (posted > 0 ? posted : 0) + only_probes ||
        !text_equals(waits_communicator(send), waits_communicator(receive)))
        return NULL;
    const json_t *place = json_object_get(send, "posted");
    char *where = json_is_object(place) ? frame_location(place) : NULL;
    char *text = mem_format(
        "tag mismatch: rank %d waits for tag %d from rank %d, which sent tag %d%s%s", rank, tag,
        peer, message_int(send, "tag", 0), where ? " at " : "", where ? where : "");
    free(where);
    return text;
}

char *waits_tag_mismatch(const json_t *snapshots)
{
    char *text = NULL;
    for (size_t rank = 0; !text && rank < json_array_size(snapshots); rank++) {
        const json_t *operations = waits_operations(snapshots, (int)rank);
        for (size_t index = 0; !text && index < json_array_size(operations); index++)
            text = tag_mismatch_of(snapshots, (int)rank, json_array_get(operations, index));
    }
    return text;
}

/* The members of one collective, by what each of them called. */
struct ballot {
    struct strvec choices;
    hwloc_bitmap_t *voters;
    int total;
};

static void ballot_add(struct ballot *ballot, const char *choice, int rank)
{
    size_t index = 0;
    while (index < ballot->choices.count && !text_equals(ballot->choices.items[index], choice))
        index++;
    if (index == ballot->choices.count) {
        strvec_add(&ballot->choices, choice);
        ballot->voters = mem_resize(ballot->voters, index + 1, sizeof(hwloc_bitmap_t));
        ballot->voters[index] = rankset_create();
    }
    rankset_add(ballot->voters[index], rank);
    ballot->total++;
}

static char *describe_ballot(const struct ballot *ballot)
{
    struct strvec parts = {0};
    bool same_call = true;
    const char *model = NULL;
    for (size_t index = 0; index < ballot->choices.count; index++) {
        const char *choice = ballot->choices.items[index];
        if (!*choice)
            continue;
        model = model ? model : choice;
        same_call = same_call && strncmp(choice, model, strcspn(model, " ") + 1) == 0;
        char *ranks = rankset_phrase(ballot->voters[index]);
        strvec_addf(&parts, "%s called %s", ranks, choice);
        free(ranks);
    }
    char *list = strvec_join(&parts, "; ");
    char *text =
        parts.count > 1
            ? mem_format("%s: %s", same_call ? "root mismatch" : "different collectives", list)
            : NULL;
    free(list);
    strvec_clear(&parts);
    return text;
}

struct tally {
    hwloc_bitmap_t dissenters;
    hwloc_bitmap_t held_up; /* in a majority that waits for others, so no culprits themselves */
    char *finding;
};

/* True if the members called different things, after which their later calls say nothing. */
static bool ballot_close(struct ballot *ballot, bool is_awaited, struct tally *tally)
{
    char *finding = describe_ballot(ballot);
    for (size_t winner = 0; (finding || is_awaited) && winner < ballot->choices.count; winner++) {
        if (2 * hwloc_bitmap_weight(ballot->voters[winner]) <= ballot->total ||
            !*ballot->choices.items[winner] || ballot->choices.count == 1)
            continue;
        for (size_t index = 0; index < ballot->choices.count; index++) {
            hwloc_bitmap_t side = index == winner ? tally->held_up : tally->dissenters;
            hwloc_bitmap_or(side, side, ballot->voters[index]);
        }
    }
    for (size_t index = 0; index < ballot->choices.count; index++)
        hwloc_bitmap_free(ballot->voters[index]);
    free(ballot->voters);
    strvec_clear(&ballot->choices);
    const bool differed = finding;
    if (tally->finding)
        free(finding);
    else
        tally->finding = finding;
    return differed;
}

static void vote(struct ballot *ballot, const json_t *snapshots, int rank, const char *communicator,
                 int sequence)
{
    const json_t *collectives =
        json_object_get(json_array_get(snapshots, (size_t)rank), "collectives");
    const json_t *recent = json_object_get(json_object_get(collectives, communicator), "recent");
    if (waits_collective_count(snapshots, rank, communicator) < sequence)
        ballot_add(ballot, ABSENT, rank);
    for (size_t index = 0; index < json_array_size(recent); index++) {
        const json_t *operation = json_array_get(recent, index);
        const int root = message_int(operation, "peer", PEER_NULL);
        if (message_int(operation, "sequence", 0) != sequence)
            continue;
        char *choice =
            root >= 0 ? mem_format("%s with root %d", message_text(operation, "call", "?"), root)
                      : mem_strdup(message_text(operation, "call", "?"));
        ballot_add(ballot, choice, rank);
        free(choice);
    }
}

/* Small collectives complete on some ranks even when they do not match, so look a little way back.
 */
static void examine_collective(const json_t *snapshots, const json_t *operation,
                               struct tally *tally)
{
    const int last = message_int(operation, "sequence", 0);
    hwloc_bitmap_t members = waits_members(operation, json_array_size(snapshots));
    bool differed = false;
    for (int sequence = last >= RECORD_RECENT ? last - RECORD_RECENT + 1 : 1;
         !differed && sequence <= last; sequence++) {
        struct ballot ballot = {0};
        rankset_foreach(member, members)
            vote(&ballot, snapshots, member, waits_communicator(operation), sequence);
        differed = ballot_close(&ballot, sequence == last, tally);
    }
    hwloc_bitmap_free(members);
}

/* A kernel's name starts like ncclDevKernel_AllReduce_Sum_f32. Not every rank's is known. */
static void examine_nccl(const json_t *snapshots, struct tally *tally)
{
    hwloc_bitmap_t in_nccl = waits_ranks_in(snapshots, STANCE_NCCL);
    bool all_named = true;
    rankset_foreach(rank, in_nccl)
        all_named =
            all_named &&
            strchr(message_text(json_object_get(json_array_get(snapshots, (size_t)rank), "kernel"),
                                "name", ""),
                   '_');
    struct ballot ballot = {0};
    for (size_t rank = 0; rank < json_array_size(snapshots); rank++) {
        const bool is_in = rankset_has(in_nccl, (int)rank);
        const char *name =
            is_in && all_named
                ? strchr(message_text(json_object_get(json_array_get(snapshots, rank), "kernel"),
                                      "name", "_"),
                         '_') +
                      1
                : "";
        char *choice = mem_format("nccl%.*s", (int)strcspn(name, "_"), name);
        ballot_add(&ballot, is_in ? choice : ABSENT, (int)rank);
        free(choice);
    }
    ballot_close(&ballot, true, tally);
    hwloc_bitmap_free(in_nccl);
}

hwloc_bitmap_t waits_dissenters(const json_t *snapshots, char **finding)
{
    struct tally tally = {rankset_create(), rankset_create(), NULL};
    json_t *seen = mem_check(json_object());
    for (size_t rank = 0; rank < json_array_size(snapshots); rank++) {
        const json_t *operations = waits_operations(snapshots, (int)rank);
        for (size_t index = 0; index < json_array_size(operations); index++) {
            const json_t *operation = json_array_get(operations, index);
            char *key = mem_format("%s %d", waits_communicator(operation),
                                   message_int(operation, "sequence", 0));
            if (waits_has_role(operation, "collective") && !json_object_get(seen, key)) {
                json_object_set_new(seen, key, json_true());
                examine_collective(snapshots, operation, &tally);
            }
            free(key);
        }
    }
    examine_nccl(snapshots, &tally);
    hwloc_bitmap_andnot(tally.dissenters, tally.dissenters, tally.held_up);
    hwloc_bitmap_free(tally.held_up);
    json_decref(seen);
    *finding = tally.finding;
    return tally.dissenters;
}
