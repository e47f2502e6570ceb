#include "check/trial.h"

#include "base/child.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const double LAUNCH_SECONDS = 300;

/* mpirun forwards output in pieces, so in one stream a message could land inside a long result. */
static void divert_stderr(void *descriptor)
{
    dup2(*(const int *)descriptor, STDERR_FILENO);
}

static json_t *result_in(const char *output)
{
    struct strvec lines = {0};
    strvec_split(&lines, output, "\n");
    json_t *result = NULL;
    for (size_t index = 0; !result && index < lines.count; index++) {
        if (text_after(lines.items[index], "{\"format\""))
            result = json_loads(lines.items[index], 0, NULL);
    }
    strvec_clear(&lines);
    return result;
}

/* How well a line explains a failure. */
enum weight {
    WEIGHT_NONE,
    WEIGHT_OTHER,
    WEIGHT_RANKRUN, /* may be a mere notice */
    WEIGHT_MPI,
    WEIGHT_WORKLOAD,
};

static bool has_words(const char *line)
{
    return line && line[strspn(line, "- ")];
}

/* Open MPI draws a rule above each message. Two of those only say that some rank has failed. */
static enum weight weight_of(const char *line, const char *line_before)
{
    if (!has_words(line))
        return WEIGHT_NONE;
    if (text_after(line, "rankrun-kernel: "))
        return WEIGHT_WORKLOAD;
    if (text_after(line, "rankrun: "))
        return WEIGHT_RANKRUN;
    const bool is_sequel = text_after(line, "Primary job") || strstr(line, "one or more processes");
    return text_after(line_before, "-----") && !is_sequel ? WEIGHT_MPI : WEIGHT_OTHER;
}

static char *paragraph_at(char *const *lines)
{
    struct strvec parts = {0};
    for (; has_words(*lines); lines++) {
        strvec_add(&parts, *lines + strspn(*lines, " "));
        /* Version 5 leaves a line empty between a colon and what it announces. */
        lines += text_equals(strrchr(*lines, ':'), ":") && text_equals(lines[1], "");
    }
    char *paragraph = strvec_join(&parts, " ");
    strvec_clear(&parts);
    return paragraph;
}

static void read_messages(struct trial *trial, int messages)
{
    struct strvec lines = {0};
    char *path = mem_format("/proc/self/fd/%d", messages);
    path_read_lines(path, &lines);
    enum weight best = WEIGHT_NONE;
    for (size_t index = 0; index < lines.count; index++) {
        const char *line = lines.items[index];
        const enum weight weight = weight_of(line, index ? lines.items[index - 1] : "");
        if (strstr(line, "using the CPU back end")) {
            mem_replace(&trial->no_gpu, line);
        } else if (weight > best || (weight == best && weight == WEIGHT_RANKRUN)) {
            best = weight;
            free(trial->cause);
            trial->cause =
                weight == WEIGHT_MPI ? paragraph_at(lines.items + index) : mem_strdup(line);
        }
    }
    strvec_clear(&lines);
    free(path);
}

static char *spell_command(char *const *options, const char *arguments)
{
    struct strvec words = {0};
    strvec_add(&words, "rankrun");
    for (; options && *options; options++)
        strvec_take(&words, words_quote(*options));
    strvec_addf(&words, "rankrun-kernel %s", arguments);
    char *command = strvec_join(&words, " ");
    strvec_clear(&words);
    return command;
}

struct trial trial_run(char *const *options, const char *arguments)
{
    char *folder = path_own_folder();
    struct strvec words = {0};
    strvec_addf(&words, "%s/rankrun", folder);
    /* Not --quiet, with which Open MPI 4 does not say why it refuses a job. */
    strvec_add(&words, "--on-failure=none");
    strvec_extend(&words, options);
    strvec_addf(&words, "%s/rankrun-kernel", folder);
    strvec_split(&words, arguments, " ");
    strvec_add(&words, "--json");

    struct error error = {0};
    int wait_status = 0;
    int messages = memfd_create("messages", MFD_CLOEXEC);
    char *output = child_output((struct child_request){.path = words.items[0],
                                                       .arguments = words.items,
                                                       .prepare = divert_stderr,
                                                       .context = &messages},
                                LAUNCH_SECONDS, &wait_status, &error);
    struct trial trial = {.command = spell_command(options, arguments)};
    if (output) {
        trial.result = result_in(output);
        trial.succeeded = wait_status == 0;
        read_messages(&trial, messages);
    } else {
        trial.cause = mem_strdup(error.message);
    }
    if (messages >= 0)
        close(messages);
    free(output);
    error_clear(&error);
    strvec_clear(&words);
    free(folder);
    return trial;
}

void trial_clear(struct trial *trial)
{
    json_decref(trial->result);
    free(trial->cause);
    free(trial->no_gpu);
    free(trial->command);
    *trial = (struct trial){0};
}
