/* rankrun report: a failed job's report, again. */
#include "diagnose/report.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reach.h"
#include "control/job_dir.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The name is a directory, a file in one, or a job's id. */
static char *find_report(const char *name, const char *file)
{
    struct strvec folders = {0};
    strvec_take(&folders, path_is_file(name) ? path_parent(name) : mem_strdup(name));
    struct strvec registries = {0};
    job_dir_registries(&registries);
    for (size_t index = 0; index < registries.count; index++)
        strvec_addf(&folders, "%s/%s", registries.items[index], name);
    char *found = NULL;
    for (size_t index = 0; !found && index < folders.count; index++) {
        found = mem_format("%s/%s", folders.items[index], file);
        if (!path_is_file(found))
            mem_replace(&found, NULL);
    }
    strvec_clear(&registries);
    strvec_clear(&folders);
    return found;
}

int command_report(char *const *arguments, struct settings *settings, struct error *error)
{
    bool as_json = false;
    const char *name = NULL;
    if (!reach_read_arguments(arguments, "--json", &as_json, 0, settings, &name, error))
        return error->status;
    const char *file = as_json ? REPORT_JSON : REPORT_TEXT;
    char *path = name ? find_report(name, file) : NULL;
    struct strvec lines = {0};
    if (!name)
        error_usage(error, "report needs a job's directory or id");
    else if (!path)
        error_usage(error, "there is no %s in %s; only a job that failed or hung leaves one", file,
                    name);
    else if (!path_read_lines(path, &lines))
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    for (size_t index = 0; index < lines.count; index++) {
        char *line = text_inert(lines.items[index], strlen(lines.items[index]));
        puts(line);
        free(line);
    }
    strvec_clear(&lines);
    free(path);
    return 0;
}
