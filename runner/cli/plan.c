/* rankrun plan: one node's placement, as a table or as JSON. */
#include "cli/commands.h"
#include "options/options.h"
#include "placement/process.h"
#include "placement/show.h"

#include <string.h>

struct plan_arguments {
    int rank_count; /* 0 for one rank per GPU */
    bool json;
};

static bool read_arguments(char *const *words, struct plan_arguments *arguments,
                           struct settings *settings, struct error *error)
{
    static const char *const COUNT_OPTIONS[] = {"-n", "--n", "-np", "--np", "-c", "-N", NULL};
    for (size_t next = 0; words[next];) {
        const char *word = words[next];
        if (text_equals(word, "--json")) {
            arguments->json = true;
            next++;
        } else if (text_among(word, COUNT_OPTIONS)) {
            const char *count = words[next + 1];
            if (!count || !text_to_count(count, PLAN_RANK_LIMIT, &arguments->rank_count) ||
                arguments->rank_count == 0)
                return error_usage(error, "%s needs a number of ranks from 1 to %d", word,
                                   PLAN_RANK_LIMIT);
            next += 2;
        } else if (word[0] != '-') {
            return error_usage(error, "plan runs no program, so '%s' is one word too many", word);
        } else if (!options_find(word)) {
            char json[] = "json";
            return options_reject(word, &(struct strvec){(char *[]){json, NULL}, 1}, error);
        } else if (!options_take(settings, words, &next, error)) {
            return false;
        }
    }
    return true;
}

static void print_remarks(const struct strvec *remarks)
{
    for (size_t index = 0; index < remarks->count; index++)
        fprintf(stderr, "rankrun: %s\n", remarks->items[index]);
}

static void print_plan(const struct plan *plan, const struct machine *machine, bool json,
                       bool quiet)
{
    print_remarks(&plan->warnings);
    if (!quiet)
        print_remarks(&plan->notices);
    if (!json) {
        plan_write_table(stdout, plan, machine);
        return;
    }
    json_t *document = plan_to_json(plan);
    json_dumpf(document, stdout, 0);
    putchar('\n');
    json_decref(document);
}

int command_plan(char *const *words, struct settings *settings, struct error *error)
{
    struct plan_arguments arguments = {0};
    if (!read_arguments(words, &arguments, settings, error))
        return error->status;
    struct machine *machine = settings->topology ? machine_load(settings->topology, error)
                                                 : machine_discover(NULL, error);
    if (!machine)
        return error->status;

    struct plan_request request = {
        .machine = machine, .options = &settings->placement, .rank_count = arguments.rank_count};
    hwloc_bitmap_t cpus = mem_check(hwloc_bitmap_alloc());
    placement_inherit(&request, cpus);
    struct plan *plan = NULL;
    if (request.rank_count || plan_gpu_slots(&request, &request.rank_count, error)) {
        if (request.rank_count)
            plan = plan_create(&request, error);
        else
            error_usage(error, "there are no GPUs to count the ranks by; give -n N");
    }
    if (plan)
        print_plan(plan, machine, arguments.json, settings->quiet);
    plan_destroy(plan);
    hwloc_bitmap_free(cpus);
    machine_destroy(machine);
    return 0;
}
