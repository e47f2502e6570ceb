#include "config/keys.h"

#include "base/strvec.h"
#include "options/options.h"

#include <stdlib.h>
#include <string.h>

/* sbatch's long options. */
// clang-format off
#define VALUE(name) {name, SHAPE_TEXTS, NULL}
#define FLAG(name) {name, SHAPE_FLAG, NULL}
static const struct key SLURM_KEYS[] = {
    VALUE("account"), VALUE("acctg-freq"), VALUE("array"), VALUE("batch"), VALUE("bb"),
    VALUE("bbf"), VALUE("begin"), VALUE("chdir"), VALUE("cluster-constraint"),
    VALUE("clusters"), VALUE("comment"), VALUE("constraint"), VALUE("container"),
    VALUE("core-spec"), VALUE("cores-per-socket"), VALUE("cpu-freq"), VALUE("cpus-per-gpu"),
    VALUE("cpus-per-task"), VALUE("deadline"), VALUE("delay-boot"), VALUE("dependency"),
    VALUE("distribution"), VALUE("error"), VALUE("exclude"), VALUE("exclusive"),
    VALUE("export"), VALUE("export-file"), VALUE("extra"), VALUE("extra-node-info"),
    VALUE("gpu-bind"), VALUE("gpu-freq"), VALUE("gpus"), VALUE("gpus-per-node"),
    VALUE("gpus-per-socket"), VALUE("gpus-per-task"), VALUE("gres"), VALUE("gres-flags"),
    VALUE("hint"), VALUE("input"), VALUE("job-name"), VALUE("kill-on-invalid-dep"),
    VALUE("licenses"), VALUE("mail-type"), VALUE("mail-user"), VALUE("mcs-label"), VALUE("mem"),
    VALUE("mem-bind"), VALUE("mem-per-cpu"), VALUE("mem-per-gpu"), VALUE("mincpus"),
    VALUE("network"), VALUE("nice"), VALUE("nodefile"), VALUE("nodelist"), VALUE("nodes"),
    VALUE("ntasks"), VALUE("ntasks-per-core"), VALUE("ntasks-per-gpu"),
    VALUE("ntasks-per-node"), VALUE("ntasks-per-socket"), VALUE("open-mode"), VALUE("output"),
    VALUE("partition"), VALUE("prefer"), VALUE("priority"), VALUE("profile"),
    VALUE("propagate"), VALUE("qos"), VALUE("reservation"), VALUE("segment"), VALUE("signal"),
    VALUE("sockets-per-node"), VALUE("switches"), VALUE("thread-spec"),
    VALUE("threads-per-core"), VALUE("time"), VALUE("time-min"), VALUE("tmp"),
    VALUE("tres-bind"), VALUE("tres-per-task"), VALUE("wait-all-nodes"), VALUE("wckey"),
    FLAG("contiguous"), FLAG("hold"), FLAG("no-kill"), FLAG("no-requeue"), FLAG("overcommit"),
    FLAG("oversubscribe"), FLAG("parsable"), FLAG("reboot"), FLAG("requeue"),
    FLAG("spread-job"), FLAG("test-only"), FLAG("use-min-nodes"), FLAG("wait"), {0},
};
// clang-format on

static const struct key METRIC_KEYS[] = {
    {"pattern", SHAPE_TEXT, NULL},
    {"unit", SHAPE_TEXT, NULL},
    {"better", SHAPE_TEXT, NULL},
    {0},
};

static const struct key STUDY_KEYS[] = {
    {"ranks", SHAPE_TEXTS, NULL},
    {"scaling", SHAPE_TEXT, NULL},
    {"parameters", SHAPE_MAP_OF_TEXTS, NULL},
    {"repeats", SHAPE_TEXT, NULL},
    {"warm-ups", SHAPE_TEXT, NULL},
    {"timeout", SHAPE_TEXT, NULL},
    {"metric", SHAPE_SECTION, METRIC_KEYS},
    {0},
};

static const struct key PROGRAM_KEYS[] = {
    {"command", SHAPE_TEXTS, NULL},     {"ranks", SHAPE_TEXT, NULL},
    {"mpirun-args", SHAPE_TEXTS, NULL}, {"env", SHAPE_MAP, NULL},
    {"workdir", SHAPE_TEXT, NULL},      {0},
};

/* Besides a program's, which stand for the only one or for all. */
static const struct key JOB_KEYS[] = {
    {"programs", SHAPE_SECTIONS, PROGRAM_KEYS},
    {"parameters", SHAPE_MAP, NULL},
    {"study", SHAPE_SECTION, STUDY_KEYS},
    {"slurm", SHAPE_SECTION, SLURM_KEYS},
};

static enum shape shape_of(const struct option_row *row)
{
    if (!row->value)
        return SHAPE_FLAG;
    if (row->traits & OPTION_REPEATS)
        return SHAPE_TEXTS_OR_MAP;
    return row->traits & OPTION_IS_LIST ? SHAPE_TEXTS : SHAPE_TEXT;
}

struct key *keys_of_job(void)
{
    size_t option_count = 0;
    while (option_table[option_count].name)
        option_count++;
    struct key *keys =
        mem_alloc(option_count + COUNT_OF(JOB_KEYS) + COUNT_OF(PROGRAM_KEYS), sizeof *keys);
    for (size_t index = 0; index < option_count; index++)
        keys[index] = (struct key){option_table[index].name, shape_of(&option_table[index]), NULL};
    memcpy(keys + option_count, JOB_KEYS, sizeof JOB_KEYS);
    memcpy(keys + option_count + COUNT_OF(JOB_KEYS), PROGRAM_KEYS, sizeof PROGRAM_KEYS);
    return keys;
}

const struct key *keys_find(const struct key *keys, const char *name)
{
    while (keys->name && !text_equals(keys->name, name))
        keys++;
    return keys->name ? keys : NULL;
}

/* The section below these keys that has this name, as after a slip in indentation; or NULL. */
static const char *section_with(const struct key *keys, const char *name)
{
    for (; keys->name; keys++) {
        if (keys->keys && (keys_find(keys->keys, name) || section_with(keys->keys, name)))
            return keys_find(keys->keys, name) ? keys->name : section_with(keys->keys, name);
    }
    return NULL;
}

static bool reject(const struct node *name, const struct key *keys, struct error *error)
{
    /* What mpirun and other tools call them. */
    static const char *const SYNONYMS[][2] = {
        {"n", "ranks"},         {"np", "ranks"},         {"wdir", "workdir"},
        {"cwd", "workdir"},     {"cmd", "command"},      {"working-directory", "workdir"},
        {"environment", "env"}, {"params", "parameters"}};
    struct suggestion suggestion = {.typed = name->text + strspn(name->text, "-")};
    for (size_t index = 0; index < COUNT_OF(SYNONYMS); index++) {
        if (text_equals(suggestion.typed, SYNONYMS[index][0]))
            suggestion.typed = SYNONYMS[index][1];
    }
    struct strvec names = {0};
    for (const struct key *key = keys; key->name; key++) {
        suggestion_offer(&suggestion, key->name);
        strvec_add(&names, key->name);
    }
    char *all = strvec_join(&names, ", ");
    const char *section = section_with(keys, name->text);
    struct key *top_level = keys_of_job();
    if (keys_find(top_level, name->text))
        node_blame(name, error, "unknown key '%s' here; it belongs at the top level", name->text);
    else if (section)
        node_blame(name, error, "unknown key '%s' here; it belongs under '%s'", name->text,
                   section);
    else if (suggestion.nearest)
        node_blame(name, error, "unknown key '%s'; did you mean '%s'?", name->text,
                   suggestion.nearest);
    else
        node_blame(name, error, "unknown key '%.80s'; the keys here are %s", name->text, all);
    free(top_level);
    free(all);
    strvec_clear(&names);
    return false;
}

static bool expect(bool fits, const struct node *value, const char *name, const char *wanted,
                   struct error *error)
{
    static const char *const FOUND[] = {[NODE_LIST] = "a list", [NODE_MAP] = "a mapping"};
    if (fits)
        return true;
    if (value->kind == NODE_NULL && text_equals(value->text, "~"))
        return node_error(value, error,
                          "'%s' has no value, since YAML reads ~ as none; put quotes round it",
                          name);
    if (value->kind == NODE_NULL)
        return node_error(value, error, "'%s' has no value; it takes %s", name, wanted);
    if (value->kind == NODE_TEXT)
        return node_error(value, error, "'%s' takes %s, not '%.80s'", name, wanted, value->text);
    return node_error(value, error, "'%s' takes %s, not %s", name, wanted, FOUND[value->kind]);
}

static bool check_section(const struct node *map, const struct key *keys, struct error *error);

static bool check_value(const struct node *value, struct key key, struct error *error);

static bool check_items(const struct node *value, struct key item, struct error *error)
{
    for (size_t index = 0; index < value->count; index++) {
        if (value->kind == NODE_MAP)
            item.name = value->keys[index]->text;
        if (!check_value(value->items[index], item, error))
            return false;
    }
    return true;
}

static bool check_value(const struct node *value, struct key key, struct error *error)
{
    const bool is_text = value->kind == NODE_TEXT;
    const bool is_list = value->kind == NODE_LIST;
    /* A heading whose entries are all commented out is empty. */
    const bool is_map = value->kind == NODE_MAP || value->kind == NODE_NULL;
    const char *const mapping = "lines of the form name: value";
    const struct key text = {key.name, SHAPE_TEXT, NULL};
    switch (key.shape) {
    case SHAPE_TEXT:
        return expect(is_text, value, key.name, "one value", error);
    case SHAPE_FLAG:
        return expect(node_says(value, true) || node_says(value, false), value, key.name,
                      "true or false", error);
    case SHAPE_TEXTS:
        return expect(is_text || is_list, value, key.name, "a value or a list", error) &&
               check_items(value, text, error);
    case SHAPE_TEXTS_OR_MAP:
        return check_items(value, text, error);
    case SHAPE_MAP:
        return expect(is_map, value, key.name, mapping, error) && check_items(value, text, error);
    case SHAPE_MAP_OF_TEXTS:
        return expect(is_map, value, key.name, mapping, error) &&
               check_items(value, (struct key){key.name, SHAPE_TEXTS, NULL}, error);
    case SHAPE_SECTION:
        return expect(is_map, value, key.name, mapping, error) &&
               check_section(value, key.keys, error);
    case SHAPE_SECTIONS:
        return expect(is_list, value, key.name, "a list", error) &&
               check_items(value, (struct key){key.name, SHAPE_SECTION, key.keys}, error);
    }
    return false;
}

static bool check_section(const struct node *map, const struct key *keys, struct error *error)
{
    for (size_t index = 0; index < map->count; index++) {
        const struct node *name = map->keys[index];
        const struct key *key = keys_find(keys, name->text);
        if (key ? !check_value(map->items[index], *key, error) : !reject(name, keys, error))
            return false;
    }
    return true;
}

bool keys_check(const struct node *root, struct error *error)
{
    struct key *keys = keys_of_job();
    const bool valid = check_section(root, keys, error);
    free(keys);
    return valid;
}
