/* The command line of rankrun-kernel. */
#ifndef KERNELS_HARNESS_OPTIONS_H
#define KERNELS_HARNESS_OPTIONS_H

#include "harness/workload.h"

enum action {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_REFUSE,
};

struct options {
    enum action action;
    const struct workload *workload;
    enum device_kind device;
    int64_t size;
    int64_t iterations;
    bool json;
    char error[MESSAGE_SIZE]; /* empty unless the action is ACTION_REFUSE */
};

/* Prints nothing. For ACTION_RUN, the workload's defaults are filled in. */
struct options options_parse(int argc, char *const argv[]);

void options_print_help(void);

#endif
