#include "base/child.h"
#include "base/path.h"
#include "base/text.h"
#include "check/check.h"
#include "control/message.h"

#include <stdlib.h>
#include <string.h>

static const double LAUNCH_SECONDS = 300;

/* Sized to fill a GPU, and yet to take well under a second each. */
static const struct workload {
    const char *name;
    const char *on_gpus;
    bool compares; /* each rank's rate is its own GPU's */
} WORKLOADS[] = {
    {"query", "", false},
    {"bandwidth", " --size-per-rank 33554432 --iterations 10", true},
    {"stream", " --size-per-rank 33554432 --iterations 20", true},
    {"gemm", " --size-per-rank 6144 --iterations 60", true},
    {"allreduce", " --size 4194304 --iterations 5", false},
};

/* The job's stdout and stderr, and before them any reason why it did not run. */
static void launch(const struct workload *workload, bool on_gpus, char *const *options,
                   struct strvec *lines)
{
    char *folder = path_own_folder();
    char *command = mem_format("%s --json%s", workload->name, on_gpus ? workload->on_gpus : "");
    struct strvec words = {0};
    struct error error = {0};
    strvec_addf(&words, "%s/rankrun", folder);
    strvec_split(&words, "--quiet --on-failure=none", " ");
    strvec_extend(&words, options);
    strvec_addf(&words, "%s/rankrun-kernel", folder);
    strvec_split(&words, command, " ");
    char *output =
        child_output((struct child_request){.path = words.items[0], .arguments = words.items},
                     LAUNCH_SECONDS, NULL, &error);
    strvec_split(lines, output ? output : error.message, "\n");
    free(output);
    error_clear(&error);
    strvec_clear(&words);
    free(command);
    free(folder);
}

static json_t *result_in(const struct strvec *lines)
{
    json_t *result = NULL;
    for (size_t index = 0; !result && index < lines->count; index++)
        result = text_after(lines->items[index], "{\"format\"")
                     ? json_loads(lines->items[index], 0, NULL)
                     : NULL;
    return result;
}

/* Returns whether it only lacked an optional library. */
static bool explain_absence(json_t *findings, const struct workload *workload,
                            const struct strvec *lines)
{
    const char *cause = NULL;
    for (size_t index = 0; index < lines->count; index++) {
        const char *line = lines->items[index];
        if (!strstr(line, "using the CPU back end") && line[strspn(line, "- ")] &&
            (!cause || text_after(line, "rankrun")))
            cause = line;
    }
    const bool lacks_library = cause && strstr(cause, "needs the library");
    char *fix = mem_format("for the whole message, run: rankrun rankrun-kernel %s", workload->name);
    findings_add(findings, workload->name, lacks_library ? FINDING_NOTE : FINDING_FAILED, fix,
                 "did not run: %s", cause ? cause : "it printed nothing");
    free(fix);
    return lacks_library;
}

static void note_query(json_t *findings, const json_t *result, bool expects_gpus)
{
    const json_t *first = json_array_get(json_object_get(result, "per_rank"), 0);
    const bool on_gpus = message_text(first, "gpu", NULL);
    if (on_gpus)
        findings_add(findings, "cuda", FINDING_OK, NULL, "%s, driver for CUDA %s, runtime %s",
                     message_text(first, "model", "?"), message_text(first, "driver", "?"),
                     message_text(first, "runtime", "?"));
    else if (expects_gpus)
        findings_add(findings, "cuda", FINDING_FAILED,
                     "build rankrun with nvcc on PATH; rankrun rankrun-kernel query --device gpu "
                     "names the cause",
                     "there are GPUs, but rankrun-kernel ran on the CPU");
    if (!on_gpus)
        findings_add(findings, "cuda-aware", FINDING_NOTE, "run this on a GPU node to see",
                     "not known without a GPU");
    else if (text_equals(message_text(result, "transport", NULL), "cuda-aware"))
        findings_add(findings, "cuda-aware", FINDING_OK, NULL, "MPI takes device pointers");
    else
        findings_add(findings, "cuda-aware", FINDING_NOTE,
                     "for programs that need it, load an Open MPI built with CUDA",
                     "MPI does not take device pointers");
}

void check_workloads(json_t *findings, char *const *launch_options, bool expects_gpus)
{
    bool on_gpus = false;
    bool goes_on = true;
    for (const struct workload *workload = WORKLOADS;
         goes_on && workload < WORKLOADS + COUNT_OF(WORKLOADS); workload++) {
        struct strvec lines = {0};
        launch(workload, on_gpus, launch_options, &lines);
        json_t *result = result_in(&lines);
        if (result && workload == WORKLOADS) {
            on_gpus = text_equals(message_text(result, "device", NULL), "gpu");
            note_query(findings, result, expects_gpus);
        }
        if (result)
            findings_judge(findings, result, workload->compares);
        else
            goes_on = explain_absence(findings, workload, &lines) || workload > WORKLOADS;
        json_decref(result);
        strvec_clear(&lines);
    }
}
