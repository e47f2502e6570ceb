#include "diagnose/report.h"

#include "base/path.h"
#include "base/stack_tree.h"
#include "diagnose/describe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DETAILED_CULPRITS = 8,
    STDERR_LINES = 20,
};

static void add_merged_stacks(const json_t *snapshots, struct strvec *lines)
{
    struct stack_tree *tree = stack_tree_create();
    for (size_t rank = 0; rank < json_array_size(snapshots); rank++) {
        const json_t *snapshot = json_array_get(snapshots, rank);
        const json_t *kernel = json_object_get(snapshot, "kernel");
        struct strvec labels = {0};
        if (message_text(kernel, "name", NULL))
            strvec_take(&labels, describe_kernel(kernel, false));
        struct strvec host_labels = {0};
        snapshot_labels(snapshot, &host_labels);
        strvec_extend(&labels, host_labels.items);
        if (labels.count == 0)
            strvec_add(&labels, json_object_get(snapshot, "status") ? "(ended)" : "(no stack)");
        stack_tree_add(tree, (int)rank, &labels);
        strvec_clear(&host_labels);
        strvec_clear(&labels);
    }
    strvec_add(lines, "\nStacks, from the outermost call in:");
    stack_tree_lines(tree, lines);
    stack_tree_destroy(tree);
}

static void add_frame(const json_t *frame, size_t level, struct strvec *lines)
{
    const char *function = message_text(frame, "function", "??");
    if (json_object_get(frame, "line"))
        strvec_addf(lines, "  #%-3zu%s at %s:%d", level, function, message_text(frame, "path", "?"),
                    message_int(frame, "line", 0));
    else
        strvec_addf(lines, "  #%-3zu%s in %s+%s", level, function,
                    message_text(frame, "module", "?"), message_text(frame, "offset", "?"));
}

static void add_culprit(const json_t *snapshot, int rank, struct strvec *lines)
{
    const json_t *stack = json_object_get(snapshot, "stack");
    const json_t *said = json_object_get(snapshot, "stderr");
    const char *gpu = message_text(json_object_get(snapshot, "gpu"), "pci", NULL);
    strvec_addf(lines, "\nRank %d on %s%s%s:", rank,
                message_text(snapshot, "host", "an unknown host"), gpu ? ", GPU " : "",
                gpu ? gpu : "");
    for (size_t level = 0; level < json_array_size(stack); level++)
        add_frame(json_array_get(stack, level), level, lines);
    if (json_array_size(stack) == 0)
        strvec_add(lines, "  no stack");
    if (json_array_size(said) > 0)
        strvec_add(lines, "  The end of its stderr:");
    for (size_t index = 0; index < json_array_size(said); index++)
        strvec_addf(lines, "  | %s", json_string_value(json_array_get(said, index)));
}

char *report_to_text(const struct verdict *verdict, const json_t *snapshots)
{
    struct strvec lines = {0};
    for (size_t index = 0; index < verdict->lines.count; index++)
        strvec_addf(&lines, "%s%s", index ? "  " : "", verdict->lines.items[index]);
    add_merged_stacks(snapshots, &lines);
    int detailed = 0;
    rankset_foreach(rank, verdict->culprits) {
        if (detailed++ < DETAILED_CULPRITS)
            add_culprit(json_array_get(snapshots, (size_t)rank), rank, &lines);
    }
    strvec_add(&lines, "");
    char *text = strvec_join(&lines, "\n");
    strvec_clear(&lines);
    return text;
}

static json_t *copy_field(json_t *entry, const char *name, const json_t *source, const char *field)
{
    return message_put(entry, name, json_deep_copy(json_object_get(source, field)));
}

static json_t *rank_to_json(const json_t *snapshot, size_t rank, bool is_culprit)
{
    const json_t *place = snapshot_place(snapshot);
    json_t *entry = message_put_int(mem_check(json_object()), "rank", (json_int_t)rank);
    copy_field(entry, "host", snapshot, "host");
    copy_field(entry, "gpu", json_object_get(snapshot, "gpu"), "pci");
    message_put_text(entry, "call", snapshot_call(snapshot));
    static const char *const OF_PLACE[] = {"function", "file", "line", "path"};
    for (size_t index = 0; index < COUNT_OF(OF_PLACE); index++)
        copy_field(entry, OF_PLACE[index], place, OF_PLACE[index]);
    copy_field(entry, "operations", json_object_get(snapshot, "call"), "operations");
    static const char *const OF_SNAPSHOT[] = {"status", "failure", "kernel", "stack"};
    for (size_t index = 0; index < COUNT_OF(OF_SNAPSHOT); index++)
        copy_field(entry, OF_SNAPSHOT[index], snapshot, OF_SNAPSHOT[index]);
    json_t *said = json_deep_copy(json_object_get(snapshot, "stderr"));
    while (!is_culprit && json_array_size(said) > STDERR_LINES)
        json_array_remove(said, 0);
    return message_put(entry, "stderr", said);
}

json_t *report_to_json(const struct verdict *verdict, const json_t *snapshots)
{
    json_t *report = message_put_int(mem_check(json_object()), "format", 1);
    message_put_text(report, "outcome", verdict->outcome);
    message_put(report, "exit_code",
                verdict->exit_code >= 0 ? json_integer(verdict->exit_code) : NULL);
    json_t *culprits = mem_check(json_array());
    rankset_foreach(rank, verdict->culprits)
        json_array_append_new(culprits, json_integer(rank));
    message_put(report, "culprits", culprits);
    message_put_text(report, "summary", verdict->lines.items[0]);
    json_t *ranks = mem_check(json_array());
    for (size_t rank = 0; rank < json_array_size(snapshots); rank++)
        json_array_append_new(ranks, rank_to_json(json_array_get(snapshots, rank), rank,
                                                  rankset_has(verdict->culprits, (int)rank)));
    return message_put(report, "ranks", ranks);
}

static bool save(const char *job_dir, const char *name, const char *text, struct error *error)
{
    char *path = mem_format("%s/%s", job_dir, name);
    char *draft = mem_format("%s.part", path);
    FILE *file = fopen(draft, "we");
    const bool written = file && fputs(text, file) >= 0;
    const bool saved = file && fclose(file) == 0 && written && rename(draft, path) == 0;
    if (!saved) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(path);
    return saved;
}

bool report_save(const char *job_dir, const struct verdict *verdict, const json_t *snapshots,
                 struct error *error)
{
    json_t *report = report_to_json(verdict, snapshots);
    char *json = mem_check(json_dumps(report, 0));
    char *line = mem_format("%s\n", json);
    char *text = report_to_text(verdict, snapshots);
    path_make_folder(job_dir, S_IRWXU);
    const bool saved =
        save(job_dir, REPORT_TEXT, text, error) && save(job_dir, REPORT_JSON, line, error);
    free(text);
    free(line);
    free(json);
    json_decref(report);
    return saved;
}

void report_set_aside(const char *job_dir)
{
    static const char *const ENDINGS[] = {"txt", "json"};
    int number = 0;
    for (bool taken = true; taken;) {
        char *path = mem_format("%s/report.%d.txt", job_dir, ++number);
        taken = access(path, F_OK) == 0;
        free(path);
    }
    for (size_t index = 0; index < COUNT_OF(ENDINGS); index++) {
        char *old = mem_format("%s/report.%s", job_dir, ENDINGS[index]);
        char *aside = mem_format("%s/report.%d.%s", job_dir, number, ENDINGS[index]);
        rename(old, aside);
        free(aside);
        free(old);
    }
}
