#include "config/sbatch.h"

#include "base/duration.h"
#include "base/text.h"
#include "base/words.h"
#include "config/keys.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The options are a map of nodes in a pool of their own: a text, or a null for a flag. */
struct options {
    struct node_pool pool;
    struct node *map;
};

static void put(struct options *options, const char *name, const char *value,
                const struct node *place)
{
    node_put(options->map, node_create_text(&options->pool, name, place),
             value ? node_create_text(&options->pool, value, place)
                   : node_create(&options->pool, NODE_NULL, place));
}

/* sbatch has minutes and HH:MM:SS; rankrun's 90s, 5m and 2h become minutes. */
static void spell_time(char **value)
{
    double seconds = 0;
    struct error ignored = {0};
    if (strpbrk(*value, "smh") && duration_parse(*value, &seconds, &ignored)) {
        free(*value);
        *value = mem_format("%.0f", ceil(seconds / 60));
    }
    error_clear(&ignored);
}

static bool read_option(struct options *options, const struct key *key, const struct node *node,
                        const struct scope *scope, struct error *error)
{
    const bool may_be_flag = key->shape == SHAPE_FLAG || text_equals(key->name, "exclusive");
    if (may_be_flag && node_says(node, true))
        put(options, key->name, NULL, node);
    if (may_be_flag ? node_says(node, true) || node_says(node, false)
                    : !node->quoted && text_equals(node->text, "false"))
        return true;
    char *value = template_joined(scope, node, error);
    if (!value)
        return false;
    if (text_after(key->name, "time"))
        spell_time(&value);
    const bool valid = (*value && !strpbrk(value, "\r\n")) ||
                       node_error(node, error, "'%s' takes one line of text", key->name);
    put(options, key->name, value, node);
    free(value);
    return valid;
}

/* What ends "4", "a100:4" or, for a range of nodes, starts "2-4". 0 if there is no such option. */
static int count_in(const struct options *options, const char *name)
{
    const struct node *node = node_get(options->map, name);
    if (!node || !node->text)
        return 0;
    const char *colon = strrchr(node->text, ':');
    const long count = strtol(colon ? colon + 1 : node->text, NULL, 10);
    return count > 0 && count <= RANK_LIMIT ? (int)count : 0;
}

static int gpus_on_a_node(const struct options *options)
{
    const struct node *gres = node_get(options->map, "gres");
    const bool is_only_gpus = gres && text_after(gres->text, "gpu:") && !strchr(gres->text, ',');
    return is_only_gpus ? count_in(options, "gres") : count_in(options, "gpus-per-node");
}

static void put_count(struct options *options, const char *name, int count)
{
    char *text = mem_format("%d", count);
    if (count > 0 && !node_get(options->map, name))
        put(options, name, text, options->map);
    free(text);
}

static bool holds(const struct options *options, const char *name, long long room, int ranks,
                  const char *what, struct error *error)
{
    return room == 0 || room >= ranks ||
           node_error(node_get(options->map, name), error,
                      "this asks Slurm for %lld %s%s, and the job needs %d", room, what,
                      text_plural((size_t)room), ranks);
}

static bool add_size(struct options *options, const struct sbatch_request *request,
                     struct error *error)
{
    const int ranks = request->scope.ranks;
    const int gpus = request->shares_gpus ? 0 : gpus_on_a_node(options);
    const int tasks = count_in(options, "ntasks-per-node");
    const int on_a_node = tasks && (!gpus || tasks < gpus) ? tasks : gpus;
    if (ranks && on_a_node)
        put_count(options, "nodes", (ranks - 1) / on_a_node + 1);
    const int nodes = count_in(options, "nodes");
    if (!holds(options, "nodes", (long long)nodes * gpus, ranks, "GPU", error) ||
        !holds(options, "nodes", (long long)nodes * tasks, ranks, "task", error) ||
        !holds(options, "ntasks", count_in(options, "ntasks"), ranks, "task", error) ||
        !holds(options, "gpus", request->shares_gpus ? 0 : count_in(options, "gpus"), ranks, "GPU",
               error))
        return false;
    /* Left to itself, Slurm may give one node more tasks than it has GPUs. */
    if (!node_get(options->map, "ntasks"))
        put_count(options, "ntasks-per-node",
                  gpus             ? gpus
                  : ranks && nodes ? (ranks - 1) / nodes + 1
                                   : 0);
    if (ranks >= nodes)
        put_count(options, "ntasks", ranks);
    return true;
}

/* sbatch reads these lines itself: quotes group, a backslash escapes, and nothing is expanded. */
static void write_directive(FILE *out, const char *name, const char *value)
{
    fprintf(out, "#SBATCH --%s%s", name, value ? "=" : "");
    const char *quote = value && strpbrk(value, " \t\v\f\"'\\#") ? "\"" : "";
    fputs(quote, out);
    for (; value && *value; value++)
        fprintf(out, "%s%c", strchr("\"\\", *value) ? "\\" : "",
                iscntrl((unsigned char)*value) ? ' ' : *value);
    fprintf(out, "%s\n", quote);
}

static char *write_script(const struct options *options, const struct strvec *command)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = mem_check(open_memstream(&text, &length));
    fputs("#!/bin/bash\n", out);
    for (size_t index = 0; index < options->map->count; index++)
        write_directive(out, options->map->keys[index]->text, options->map->items[index]->text);
    char *line = words_join(command);
    fprintf(out, "\nexec %s\n", line);
    free(line);
    fclose(out);
    return text;
}

char *sbatch_script(const struct sbatch_request *request, bool *asks_for_gpus, struct error *error)
{
    const struct job_file *file = &request->recipe->file;
    const struct node *section = node_get(file->root, "slurm");
    struct options options = {0};
    options.map = node_create(&options.pool, NODE_MAP, section ? section : file->root);
    put(&options, "job-name", file->name, options.map);
    struct key *keys = keys_of_job();
    const struct key *slurm_keys = keys_find(keys, "slurm")->keys;
    bool valid = true;
    for (size_t index = 0; valid && index < node_count(section); index++)
        valid = read_option(&options, keys_find(slurm_keys, section->keys[index]->text),
                            section->items[index], &request->scope, error);
    *asks_for_gpus = false;
    for (size_t index = 0; index < options.map->count; index++) {
        const char *name = options.map->keys[index]->text;
        *asks_for_gpus =
            *asks_for_gpus || text_after(name, "gpus") ||
            text_among(name, (const char *const[]){"gres", "exclusive", "tres-per-task", NULL});
    }
    char *script = valid && add_size(&options, request, error)
                       ? write_script(&options, request->command)
                       : NULL;
    free(keys);
    node_pool_clear(&options.pool);
    return script;
}
