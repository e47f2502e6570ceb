/* What rankrun's own options ask for. Zeroed, these are the defaults. */
#ifndef RANKRUN_OPTIONS_SETTINGS_H
#define RANKRUN_OPTIONS_SETTINGS_H

#include "options/additions.h"
#include "placement/plan.h"

struct settings {
    struct placement_options placement;
    char *topology; /* absolute, as are the other paths that agents read */
    bool show_placement;

    hwloc_bitmap_t gdb_ranks; /* NULL if not given */
    char *gdb_script;
    char *gdb_path;
    struct additions additions;
    double hook_seconds; /* 0 for the default */

    char *mpirun;
    char *job_dir;
    bool dry_run;
    bool quiet;

    struct strvec given; /* every option so far, as --name or --name=value */
};

void settings_clear(struct settings *settings);

#endif
