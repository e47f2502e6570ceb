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
    enum transport transport;
    int64_t size; /* 0 for the default */
    bool size_is_per_rank;
    int64_t iterations;
    int64_t norm_every;
    const char *picture;
    bool corrupt;
    bool json;
    char error[MESSAGE_SIZE]; /* empty unless the action is ACTION_REFUSE */
};

/* Prints nothing. For ACTION_RUN, the workload's default iterations are filled in. */
struct options options_parse(int argc, char *const argv[]);

void options_print_help(void);

#endif
