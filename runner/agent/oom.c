#include "agent/oom.h"

#include "base/path.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static long read_count(const char *path)
{
    struct strvec lines = {0};
    path_read_lines(path, &lines);
    long count = -1;
    for (size_t index = 0; index < lines.count; index++) {
        const char *number = text_after(lines.items[index], "oom_kill ");
        count = number ? strtol(number, NULL, 10) : count;
    }
    strvec_clear(&lines);
    return count;
}

long oom_kill_count(void)
{
    struct strvec groups = {0};
    path_read_lines("/proc/self/cgroup", &groups);
    long count = -1;
    for (size_t index = 0; count < 0 && index < groups.count; index++) {
        const char *unified = text_after(groups.items[index], "0::");
        const char *legacy = strstr(groups.items[index], ":memory:");
        char *path = unified  ? mem_format("/sys/fs/cgroup%s/memory.events", unified)
                     : legacy ? mem_format("/sys/fs/cgroup/memory%s/memory.oom_control",
                                           legacy + strlen(":memory:"))
                              : NULL;
        count = path ? read_count(path) : -1;
        free(path);
    }
    strvec_clear(&groups);
    return count >= 0 ? count : read_count("/proc/vmstat");
}
