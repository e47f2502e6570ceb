/*
 * Who is in each communicator. The probe asks MPI only about a communicator that MPI has just
 * made: asking about a wrong handle would raise the program's error in another call.
 */
#include "probe/probe.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEARCH_LENGTH = 8,
    /* Open MPI compares every member with every rank of the world to translate them. */
    TRANSLATION_LIMIT = 1 << 24,
    REQUEST_WORDS = 24,
    LAST_ERROR_CLASS = 70,
};

static struct {
    int (*size)(word communicator, int *size);
    int (*test_inter)(word communicator, int *flag);
    int (*group)(word communicator, word *group);
    int (*free_group)(word *group);
    int (*translate)(word from, int count, const int *ranks, word to, int *translated);
    int (*error_string)(int code, char *text, int *length);
    word world;
    word null;
} mpi;

static atomic_flag changing = ATOMIC_FLAG_INIT;

static int find_entry(word handle, word wanted)
{
    for (uint32_t step = 0; step < SEARCH_LENGTH; step++) {
        const uint32_t index =
            (record_slot(handle, RECORD_COMMUNICATORS) + step) % RECORD_COMMUNICATORS;
        if (record->communicators[index].handle == wanted)
            return (int)index;
    }
    return NONE;
}

int communicator_search(word handle)
{
    return handle ? find_entry(handle, handle) : NONE;
}

void communicator_rename(int index, const char *name)
{
    if (index != NONE)
        strncpy(record->communicators[index].name, name, RECORD_NAME_SIZE - 1);
}

void communicator_remove(word handle)
{
    const int index = communicator_search(handle);
    if (index != NONE)
        record->communicators[index].handle = 0;
}

/* Writes the world ranks after the members that are in use. */
static bool translate(word group, word world_group, int size)
{
    if ((int64_t)size * record->world_size > TRANSLATION_LIMIT ||
        record->member_count + (uint32_t)size > RECORD_MEMBERS)
        return false;
    int *ranks = malloc((size_t)size * sizeof *ranks);
    for (int rank = 0; ranks && rank < size; rank++)
        ranks[rank] = rank;
    int *members = &record->members[record->member_count];
    bool known = ranks && mpi.translate(group, size, ranks, world_group, members) == 0;
    free(ranks);
    for (int rank = 0; known && rank < size; rank++)
        known = members[rank] >= 0;
    return known;
}

/* Keeps the members that translate() wrote, unless a group has them already. */
static int keep_group(int size)
{
    uint64_t hash = (uint64_t)size;
    for (int rank = 0; rank < size; rank++)
        hash = (hash ^ (uint64_t)record->members[record->member_count + (uint32_t)rank]) *
               UINT64_C(0x100000001b3);
    for (uint32_t index = 0; index < record->group_count; index++) {
        if (record->groups[index].hash == hash)
            return (int)index;
    }
    if (record->group_count == RECORD_GROUPS)
        return NONE;
    record->groups[record->group_count] =
        (struct record_group){hash, record->member_count, size, 0};
    record->member_count += (uint32_t)size;
    return (int)record->group_count++;
}

static void enter(word handle, word group, word world_group, int size)
{
    static uint32_t worlds_made;
    const bool is_world = group == world_group;
    const int kept = !is_world && translate(group, world_group, size) ? keep_group(size) : NONE;
    if (!is_world && kept == NONE)
        return;
    const uint32_t number = is_world ? worlds_made++ : record->groups[kept].communicators_made++;
    const int index = find_entry(handle, 0);
    if (index != NONE)
        record->communicators[index] =
            (struct record_communicator){.handle = handle, .group = kept, .number = number};
}

void communicator_add(word handle)
{
    int size = 0;
    int is_inter = 0;
    word group = 0;
    word world_group = 0;
    if (!mpi.world || handle == mpi.null)
        return;
    communicator_remove(handle);
    if (mpi.test_inter(handle, &is_inter) != 0 || is_inter)
        return;
    mpi.size(handle, &size);
    mpi.group(handle, &group);
    mpi.group(mpi.world, &world_group);
    while (atomic_flag_test_and_set(&changing))
        sched_yield();
    enter(handle, group, world_group, size);
    atomic_flag_clear(&changing);
    mpi.free_group(&group);
    mpi.free_group(&world_group);
}

/*
 * MPI_Waitall marks no request as done until all are, and libmpi has no type information. But in
 * ompi_request_t the word req_complete follows the status, and the null request holds known values
 * in both: a tag of MPI_ANY_TAG, no error, no count, and complete.
 */
static uint32_t find_completion_offset(const uint64_t *null_request)
{
    for (uint32_t index = 0; null_request && index + 3 < REQUEST_WORDS; index++) {
        const uint64_t *status = &null_request[index];
        if (status[0] >> 32 == UINT32_MAX && status[1] == 0 && status[2] == 0 && status[3] == 1)
            return (index + 3) * (uint32_t)sizeof *status;
    }
    return 0;
}

#define FIND(field, name) (mpi.field = (__typeof__(mpi.field))symbol_next(name, caller))

void communicators_start(const void *caller)
{
    const word world = (word)symbol_data("ompi_mpi_comm_world", caller);
    record->foreign_mpi = !world;
    if (!world || !FIND(size, "PMPI_Comm_size") || !FIND(test_inter, "PMPI_Comm_test_inter") ||
        !FIND(group, "PMPI_Comm_group") || !FIND(free_group, "PMPI_Group_free") ||
        !FIND(translate, "PMPI_Group_translate_ranks") || !FIND(error_string, "PMPI_Error_string"))
        return;
    mpi.world = world;
    mpi.null = (word)symbol_data("ompi_mpi_comm_null", caller);
    mpi.size(world, &record->world_size);
    record->completion_offset = find_completion_offset(symbol_data("ompi_request_null", caller));
    int (*query_cuda)(void) = (int (*)(void))symbol_next("MPIX_Query_cuda_support", caller);
    record->cuda_aware = query_cuda && query_cuda();
    communicator_add(world);
    communicator_rename(communicator_search(world), "MPI_COMM_WORLD");
}

const char *communicators_error_text(int code, char *room)
{
    int length = 0;
    const bool known = mpi.world && record->phase == PHASE_RUNNING && code > 0 &&
                       code <= LAST_ERROR_CLASS && mpi.error_string(code, room, &length) == 0;
    return known ? room : NULL;
}
