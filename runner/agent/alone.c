#include "agent/alone.h"

#include "base/path.h"
#include "diagnose/report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* A file that is made exclusively, since that is atomic on NFS too. */
static bool is_first_of_step(const struct agent *agent)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *step = getenv("SLURM_STEP_ID");
    char *path = mem_format("%s/.failed.%s.%s", agent->job_dir, job ? job : "", step ? step : "");
    const int mark = path_make_folder(agent->job_dir, S_IRWXU)
                         ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)
                         : -1;
    free(path);
    return mark >= 0 && close(mark) == 0;
}

static bool save_report(const struct agent *agent, json_t *snapshot, struct verdict *verdict)
{
    json_t *snapshots = mem_check(json_array());
    json_t *unknown = mem_check(json_object());
    for (int rank = 0; rank < agent->size; rank++)
        json_array_append(snapshots, rank == agent->rank ? snapshot : unknown);
    hwloc_bitmap_only(verdict->culprits, (unsigned)agent->rank);
    struct error error = {0};
    report_set_aside(agent->job_dir);
    const bool saved = report_save(agent->job_dir, verdict, snapshots, &error);
    error_clear(&error);
    json_decref(unknown);
    json_decref(snapshots);
    return saved;
}

void alone_give_verdict(const struct agent *agent, json_t *snapshot)
{
    if (!json_object_get(snapshot, "failure"))
        return;
    struct verdict verdict = verdict_on_one(snapshot);
    if (agent->alone && !agent->told_to_end && is_first_of_step(agent) &&
        save_report(agent, snapshot, &verdict))
        strvec_addf(&verdict.lines, "full report: %s/" REPORT_TEXT, agent->job_dir);
    char *text = verdict_text(&verdict);
    fprintf(stderr, "rankrun: %s%s", agent->spawned ? "spawned " : "", text);
    free(text);
    verdict_clear(&verdict);
}
