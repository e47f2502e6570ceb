/* Both tables are drawn from the rows' JSON, so a job's table and a plan's cannot disagree. */
#include "placement/show.h"

#include "base/table.h"
#include "base/text.h"
#include "placement/bitmap.h"
#include "placement/inventory.h"

#include <stdlib.h>
#include <string.h>

/* As much of a MIG id as tells instances apart, and as CUDA accepts. */
#define MIG_SHOWN_LENGTH ((int)sizeof "MIG-01234567" - 1)

static json_t *gpu_to_json(const struct plan_row *row)
{
    if (!row->gpu_pci)
        return json_null();
    const char *pci = text_after(row->gpu_pci, PCI_ADDRESS_UNKNOWN) ? NULL : row->gpu_pci;
    return json_pack("{ss? si ss?}", "pci", pci, "index", row->gpu_index, "uuid",
                     row->mig_uuid ? row->mig_uuid : row->gpu_uuid);
}

json_t *plan_row_to_json(const struct plan_row *row, int local_rank)
{
    json_t *numa = json_array();
    for (int node = hwloc_bitmap_first(row->numa); node >= 0;
         node = hwloc_bitmap_next(row->numa, node))
        json_array_append_new(numa, json_integer(node));
    char *cpus = bitmap_text(row->cpus);
    json_t *entry = json_pack("{si so ss so ss?}", "local_rank", local_rank, "gpu",
                              gpu_to_json(row), "cpus", cpus, "numa", numa, "nic", row->nic);
    free(cpus);
    return mem_check(entry);
}

static hwloc_bitmap_t cores_under(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    hwloc_bitmap_t cores = mem_check(hwloc_bitmap_alloc());
    for (unsigned core = 0; core < machine->core_count; core++) {
        if (hwloc_bitmap_intersects(machine->cores[core], cpus))
            hwloc_bitmap_set(cores, core);
    }
    return cores;
}

json_t *plan_row_to_greeting(const struct plan_row *row, int local_rank,
                             const struct machine *machine)
{
    hwloc_bitmap_t cores = cores_under(machine, row->cpus);
    char *list = bitmap_text(cores);
    json_t *entry = plan_row_to_json(row, local_rank);
    json_object_set_new(entry, "cores", json_string(list));
    json_object_set_new(entry, "model", json_string(row->gpu_model));
    free(list);
    hwloc_bitmap_free(cores);
    return entry;
}

json_t *plan_to_json(const struct plan *plan)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < plan->rank_count; rank++)
        json_array_append_new(ranks, plan_row_to_json(&plan->rows[rank], rank));
    return mem_check(json_pack("{si so}", "format", 1, "ranks", ranks));
}

/* A job's entries come from other hosts, so their text is made harmless. */
static void add_value(struct strvec *cells, const json_t *value)
{
    if (json_is_integer(value)) {
        strvec_addf(cells, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_string_length(value) > 0) {
        char *text = text_inert(json_string_value(value), json_string_length(value));
        strvec_add(cells, text);
        free(text);
    } else {
        strvec_add(cells, "-");
    }
}

static void add_list(struct strvec *cells, const json_t *values)
{
    struct strvec items = {0};
    for (size_t index = 0; index < json_array_size(values); index++)
        add_value(&items, json_array_get(values, index));
    char *list = strvec_join(&items, ",");
    strvec_add(cells, items.count > 0 ? list : "-");
    free(list);
    strvec_clear(&items);
}

static void add_headings(struct strvec *cells, const char *headings)
{
    strvec_split(cells, headings, " ");
}

static void add_model(struct strvec *cells, const struct plan_row *row)
{
    const char *model = row->gpu_model ? row->gpu_model : "-";
    if (row->mig_uuid)
        strvec_addf(cells, "%s, %.*s", model, MIG_SHOWN_LENGTH, row->mig_uuid);
    else
        strvec_add(cells, model);
}

static size_t count_cores(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    hwloc_bitmap_t cores = cores_under(machine, cpus);
    const int count = hwloc_bitmap_weight(cores);
    hwloc_bitmap_free(cores);
    return (size_t)count;
}

static void write_idle(FILE *out, const struct plan *plan, const struct machine *machine)
{
    char *cpus = bitmap_text(plan->idle_cpus);
    char *gpus = bitmap_text(plan->idle_gpus);
    if (cpus[0] != '\0')
        fprintf(out, "\nidle cores: %zu (CPUs %s)\n", count_cores(machine, plan->idle_cpus), cpus);
    else
        fputs("\nidle cores: none\n", out);
    if (plan->rows[0].gpu_pci)
        fprintf(out, "idle GPUs:  %s\n", gpus[0] != '\0' ? gpus : "none");
    free(cpus);
    free(gpus);
}

void plan_write_table(FILE *out, const struct plan *plan, const struct machine *machine)
{
    struct strvec cells = {0};
    add_headings(&cells, "RANK GPU PCI MODEL NUMA CORES CPUS ADAPTER");
    const size_t columns = cells.count;
    for (int rank = 0; rank < plan->rank_count; rank++) {
        const struct plan_row *row = &plan->rows[rank];
        json_t *entry = plan_row_to_json(row, rank);
        const json_t *gpu = json_object_get(entry, "gpu");
        add_value(&cells, json_object_get(entry, "local_rank"));
        add_value(&cells, json_object_get(gpu, "index"));
        add_value(&cells, json_object_get(gpu, "pci"));
        add_model(&cells, row);
        add_list(&cells, json_object_get(entry, "numa"));
        strvec_addf(&cells, "%zu%s", count_cores(machine, row->cpus),
                    row->bind_cpus ? "" : " (inherited)");
        add_value(&cells, json_object_get(entry, "cpus"));
        add_value(&cells, json_object_get(entry, "nic"));
        json_decref(entry);
    }
    table_write(out, &cells, columns);
    strvec_clear(&cells);
    write_idle(out, plan, machine);
}

void plan_write_job_table(FILE *out, const json_t *entries)
{
    struct strvec cells = {0};
    add_headings(&cells, "RANK HOST GPU PCI NUMA CPUS ADAPTER");
    const size_t columns = cells.count;
    for (size_t index = 0; index < json_array_size(entries); index++) {
        const json_t *entry = json_array_get(entries, index);
        const json_t *gpu = json_object_get(entry, "gpu");
        add_value(&cells, json_object_get(entry, "rank"));
        add_value(&cells, json_object_get(entry, "host"));
        add_value(&cells, json_object_get(gpu, "index"));
        add_value(&cells, json_object_get(gpu, "pci"));
        add_list(&cells, json_object_get(entry, "numa"));
        add_value(&cells, json_object_get(entry, "cpus"));
        add_value(&cells, json_object_get(entry, "nic"));
    }
    table_write(out, &cells, columns);
    strvec_clear(&cells);
}
