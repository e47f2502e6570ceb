#include "config/standing.h"

#include "config/job_file.h"
#include "options/options.h"

#include <stdlib.h>

/* Takes the value, which is NULL after an error. */
static bool apply_value(struct settings *settings, const struct option_row *row, char *value,
                        const struct node *place, struct error *error)
{
    if (!value)
        return false;
    bool valid =
        *value || node_error(place, error, "'%s' is empty; it takes %s", row->name, row->value);
    if (valid && !options_apply(settings, row, value, error))
        valid = node_error(place, error, "%s", error->message + 2); /* without the dashes */
    free(value);
    return valid;
}

/* As a map, it goes from ranks to a tool or a wrap, or from [RANKS:]EVENT to a hook. */
static bool apply_repeats(struct settings *settings, const struct option_row *row,
                          const struct node *values, const struct scope *scope, struct error *error)
{
    const bool is_one = values->kind == NODE_TEXT;
    for (size_t index = 0; index < (is_one ? 1 : values->count); index++) {
        const struct node *item = is_one ? values : values->items[index];
        char *value = template_shell(scope, item, error);
        if (value && values->kind == NODE_MAP) {
            char *chooser = template_text(scope, values->keys[index], error);
            char *whole = chooser ? mem_format("%s%c%s", chooser,
                                               text_equals(row->name, "hook") ? '=' : ':', value)
                                  : NULL;
            free(chooser);
            free(value);
            value = whole;
        }
        if (!apply_value(settings, row, value, item, error))
            return false;
    }
    return true;
}

static bool apply_key(struct settings *settings, const struct option_row *row,
                      const struct node *value, const struct scope *scope, struct error *error)
{
    /* For any option, false undoes what the defaults said. */
    if (!value || node_says(value, false) || (value->kind == NODE_LIST && !value->count))
        return true;
    if (!row->value)
        return options_apply(settings, row, NULL, error);
    if (row->traits & OPTION_REPEATS)
        return apply_repeats(settings, row, value, scope, error);
    return apply_value(settings, row, template_joined(scope, value, error), value, error);
}

bool standing_apply(const struct node *root, const struct scope *scope, struct settings *settings,
                    struct error *error)
{
    for (const struct option_row *row = option_table; row->name; row++) {
        if (!apply_key(settings, row, node_get(root, row->name), scope, error))
            return false;
    }
    settings->given_by_files = settings->given.count;
    const char *variable = getenv("RANKRUN_OPTIONS");
    return !variable || options_take_text(settings, variable, error) ||
           error_usage(error, "RANKRUN_OPTIONS: %s", error->message);
}

bool standing_load(struct settings *settings, struct error *error)
{
    struct job_file defaults = {0};
    const bool valid =
        job_file_load(&defaults, NULL, error) &&
        standing_apply(defaults.root,
                       &(struct scope){.parameters = node_get(defaults.root, "parameters")},
                       settings, error);
    job_file_clear(&defaults);
    return valid;
}
