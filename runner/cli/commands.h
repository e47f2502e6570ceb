/* The subcommands. A new one is a row in main.c and a file here. */
#ifndef RANKRUN_CLI_COMMANDS_H
#define RANKRUN_CLI_COMMANDS_H

#include "options/settings.h"

/*
 * `arguments` follow the subcommand's name and end with NULL. The settings hold RANKRUN_OPTIONS.
 * Returns the exit status; an error that is set is printed, and its status wins.
 */
typedef int command_function(char *const *arguments, struct settings *settings,
                             struct error *error);

struct command {
    const char *name;
    const char *usage;
    const char *summary;
    unsigned option_traits; /* the options that its help lists */
    command_function *run;
};

/* Ends with a row whose name is NULL. */
extern const struct command command_table[];

command_function command_launch;
command_function command_plan;
command_function command_check;
command_function command_ps;
command_function command_attach;
command_function command_stacks;
command_function command_report;

/* With NULL, the help for a launch, which lists the subcommands too. */
void help_print(const struct command *command);

#endif
