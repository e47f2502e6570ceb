#include "study/outcome.h"

#include "base/duration.h"
#include "base/path.h"
#include "base/text.h"
#include "control/message.h"
#include "diagnose/report.h"
#include "study/sharing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    TAIL_BYTES = 4096,
    TAIL_LINES = 10,
};

static FILE *open_output(const char *folder)
{
    char *path = mem_format("%s/" ATTEMPT_OUTPUT, folder);
    FILE *output = fopen(path, "re");
    free(path);
    return output;
}

static void read_tail(const char *folder, struct strvec *lines)
{
    char bytes[TAIL_BYTES + 1] = "";
    FILE *output = open_output(folder);
    if (!output)
        return;
    fseek(output, -TAIL_BYTES, SEEK_END); /* fails, and stays at the start, in a shorter file */
    char *text = text_inert(bytes, fread(bytes, 1, TAIL_BYTES, output));
    fclose(output);
    for (char *rest = text, *line = NULL; (line = strtok_r(rest, "\n", &rest));)
        strvec_add(lines, line);
    free(text);
}

char *outcome_last_lines(const char *folder)
{
    struct strvec lines = {0};
    struct strvec last = {0};
    read_tail(folder, &lines);
    for (size_t index = lines.count > TAIL_LINES ? lines.count - TAIL_LINES : 0;
         index < lines.count; index++)
        strvec_addf(&last, "  %s", lines.items[index]);
    char *text = last.count ? strvec_join(&last, "\n") : mem_strdup("  (it printed nothing)");
    strvec_clear(&last);
    strvec_clear(&lines);
    return text;
}

/* The verdict's first line; else rankrun's last words, or the first of mpirun's last box. */
static char *find_cause(const char *folder, int status)
{
    char *report = mem_format("%s/" REPORT_TEXT, folder);
    struct strvec lines = {0};
    const char *cause = path_read_lines(report, &lines) && lines.count ? lines.items[0] : NULL;
    if (!cause)
        read_tail(folder, &lines);
    const bool ends_in_box = lines.count && text_after(lines.items[lines.count - 1], "-----");
    for (size_t index = lines.count; !cause && index-- > 0;) {
        if (ends_in_box ? index > 0 && index + 1 < lines.count &&
                              text_after(lines.items[index - 1], "-----")
                        : index + 1 == lines.count)
            cause = lines.items[index];
    }
    if (cause && text_after(cause, "rankrun: "))
        cause = text_after(cause, "rankrun: ");
    char *text = cause ? mem_format("%.300s", cause) : mem_format("exit status %d", status);
    strvec_clear(&lines);
    free(report);
    return text;
}

/* A program may exit with a hang's status too, as one below timeout(1) does. */
static bool was_hang(const char *folder)
{
    char *path = mem_format("%s/" REPORT_JSON, folder);
    json_t *report = json_load_file(path, 0, NULL);
    const bool hung = text_equals(message_text(report, "outcome", NULL), "hang");
    json_decref(report);
    free(path);
    return hung;
}

static const char *judge(const struct sweep *sweep, const struct attempt_outcome *outcome,
                         const char *folder, json_t *sample, struct error *cause)
{
    if (outcome->timed_out) {
        char *limit = duration_text(sweep->timeout);
        error_set(cause, "no end after %s", limit);
        free(limit);
        return "timeout";
    }
    if (outcome->status != 0) {
        cause->message = find_cause(folder, outcome->status);
        return outcome->status == STATUS_HANG && was_hang(folder) ? "hang" : "failed";
    }
    if (sweep->metric.source == METRIC_WALL) {
        message_put(sample, "value", json_real(outcome->wall_seconds));
        return "ok";
    }
    FILE *output = open_output(folder);
    const bool found = output ? metric_find(&sweep->metric, output, sample, cause)
                              : error_set(cause, "cannot read the output: %s", strerror(errno));
    if (output)
        fclose(output);
    return found ? "ok" : "no-metric";
}

void outcome_describe(const struct sweep *sweep, const struct attempt_outcome *outcome,
                      const char *folder, json_t *sample)
{
    struct error cause = {0};
    message_put(sample, "value", json_null());
    message_put_text(sample, "outcome", judge(sweep, outcome, folder, sample, &cause));
    message_put(sample, "wall", json_real(outcome->wall_seconds));
    if (cause.message) {
        message_put_int(sample, "status", outcome->status);
        message_put_text(sample, "cause", cause.message);
    }
    const struct sharing sharing = sharing_find(outcome->hellos);
    if (sharing.gpu)
        message_put_flag(sample, "shared_gpu", true);
    if (sharing.core)
        message_put_flag(sample, "shared_core", true);
    error_clear(&cause);
}

json_t *outcome_placement(const struct attempt_outcome *outcome)
{
    json_t *placement = mem_check(json_array());
    for (size_t index = 0; index < json_array_size(outcome->hellos); index++) {
        const json_t *hello = json_array_get(outcome->hellos, index);
        if (!json_object_get(hello, "cpus"))
            continue; /* it refused to start */
        json_t *row =
            message_put_int(mem_check(json_object()), "rank", message_int(hello, "rank", 0));
        message_put_text(row, "host", message_text(hello, "host", NULL));
        message_put_text(row, "gpu", message_text(json_object_get(hello, "gpu"), "pci", NULL));
        message_put_text(row, "model", message_text(hello, "model", NULL));
        json_array_append_new(placement,
                              message_put_text(row, "cpus", message_text(hello, "cpus", NULL)));
    }
    return placement;
}
