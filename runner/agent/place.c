#include "agent/place.h"

#include "placement/process.h"
#include "placement/show.h"

#include <stdlib.h>

/* One process on a node discovers for all. mpirun removes its own directory at the job's end. */
static char *find_cache(const struct agent *agent)
{
    if (agent->briefing.items[BRIEFING_MACHINE])
        return mem_strdup(agent->briefing.items[BRIEFING_MACHINE]);
    const char *session = getenv("PMIX_SERVER_TMPDIR");
    return session ? mem_format("%s/rankrun-machine-%ld", session, (long)agent->daemon) : NULL;
}

static struct machine *find_machine(const struct agent *agent, struct error *error)
{
    if (agent->settings.topology)
        return machine_load(agent->settings.topology, error);
    char *cache = find_cache(agent);
    struct machine *machine = machine_discover(cache, error);
    free(cache);
    return machine;
}

/*
 * Nobody knows how many ranks will be spawned, and a refusal would end a job that has run for
 * hours. So they take the GPUs that follow their parent's, and start again at the first.
 */
static bool fit_spawned(const struct agent *agent, struct plan_request *request, int *row,
                        struct strvec *remarks, struct error *error)
{
    int slots = 0;
    if (!plan_gpu_slots(request, &slots, error))
        return false;
    request->rank_count = slots ? slots : 1;
    request->keep_cpus = request->keep_cpus || !slots;
    *row = agent->local_rank % request->rank_count;
    if (slots && agent->local_rank >= slots && !agent->settings.placement.gpu_share)
        strvec_add(remarks,
                   "MPI_Comm_spawn has started more ranks than there are GPUs: they share");
    return true;
}

bool place_rank(struct agent *agent, struct strvec *remarks, struct error *error)
{
    struct machine *machine = find_machine(agent, error);
    if (!machine)
        return false;
    struct plan_request request = {.machine = machine,
                                   .options = &agent->settings.placement,
                                   .keep_cpus = agent->briefing.items[BRIEFING_KEEP_CPUS],
                                   .rank_count = agent->local_size};
    hwloc_bitmap_t cpus = mem_check(hwloc_bitmap_alloc());
    placement_inherit(&request, cpus);
    int row = agent->local_rank;
    struct plan *plan = !agent->spawned || fit_spawned(agent, &request, &row, remarks, error)
                            ? plan_create(&request, error)
                            : NULL;
    const bool placed = plan && placement_apply(machine, &plan->rows[row], error);
    if (placed)
        json_object_update_missing_new(
            agent->hello, plan_row_to_greeting(&plan->rows[row], agent->local_rank, machine));
    if (placed && agent->local_rank == 0 && !agent->spawned) {
        strvec_extend(remarks, plan->warnings.items);
        strvec_extend(remarks, agent->settings.quiet ? NULL : plan->notices.items);
    }
    plan_destroy(plan);
    hwloc_bitmap_free(cpus);
    machine_destroy(machine);
    return placed;
}
