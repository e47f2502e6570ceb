/* Linux grants allocations that it cannot back and kills the process later, so a size has to be
 * checked beforehand: against free memory, and against the cgroup of a batch job or container. */
#include "harness/host_memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns what follows `key` in the first line that has it, or NULL. The caller frees it. */
static char *read_after(const char *path, const char *key)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    char *line = NULL;
    char *rest = NULL;
    size_t capacity = 0;
    while (!rest && getline(&line, &capacity, file) > 0) {
        const char *match = strstr(line, key);
        if (match)
            rest = strndup(match + strlen(key), strcspn(match + strlen(key), "\n"));
    }
    free(line);
    fclose(file);
    return rest;
}

/* A missing file, or a word such as "max", is no limit. */
static double read_limit(const char *path, const char *key)
{
    char *text = read_after(path, key);
    const double limit = text ? strtod(text, NULL) : 0;
    free(text);
    return limit > 0 ? limit : HUGE_VAL;
}

/* Slurm sets the limit on the job's group, some levels above the task's own. */
static double cgroup_limit(const char *key, const char *mount, const char *file_name)
{
    char *group = read_after("/proc/self/cgroup", key);
    if (!group)
        return HUGE_VAL;
    double limit = HUGE_VAL;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file_name);
        limit = fmin(limit, read_limit(path, ""));
    }
    free(group);
    return limit;
}

double host_memory_available(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = fmin(bytes, 1024 * read_limit("/proc/meminfo", "MemAvailable:"));
    bytes = fmin(bytes, cgroup_limit("0::", "/sys/fs/cgroup", "memory.max"));
    return fmin(bytes, cgroup_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
}
