#include "options/options.h"

#include "base/path.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

char *options_name_in(const char *word)
{
    const char *name = word + (word[0] == '-') + (word[0] == '-' && word[1] == '-');
    return mem_strndup(name, strcspn(name, "="));
}

const struct option_row *options_find(const char *word)
{
    char *name = options_name_in(word);
    const struct option_row *row = option_table;
    while (row->name && !text_equals(row->name, name))
        row++;
    free(name);
    return word[0] == '-' && row->name ? row : NULL;
}

/* What files gave for such an option yields to the command line, as any other value does. */
static void forget_files(struct settings *settings, const struct option_row *row)
{
    struct settings kept = {.hello_log = settings->hello_log};
    struct error none = {0};
    for (size_t next = 0; next < settings->given.count;) {
        const bool is_from_file = next < settings->given_by_files;
        if (is_from_file && options_find(settings->given.items[next]) == row) {
            next++;
            continue;
        }
        const size_t by_files = kept.given_by_files + is_from_file;
        kept.given_by_files = 0;
        options_take(&kept, settings->given.items, &next, &none);
        kept.given_by_files = by_files;
    }
    settings_clear(settings);
    *settings = kept;
}

bool options_apply(struct settings *settings, const struct option_row *row, const char *value,
                   struct error *error)
{
    if ((row->traits & OPTION_REPEATS) && settings->given_by_files)
        forget_files(settings, row);
    char *absolute = value && (row->traits & OPTION_IS_PATH) ? path_absolute(value) : NULL;
    value = absolute ? absolute : value;
    const bool applied = row->apply(settings, value, error);
    if (applied)
        strvec_addf(&settings->given, "--%s%s%s", row->name, value ? "=" : "", value ? value : "");
    else if (!text_after(error->message, "--"))
        error_usage(error, "--%s: %s", row->name, error->message);
    free(absolute);
    return applied;
}

bool options_take(struct settings *settings, char *const *words, size_t *next, struct error *error)
{
    const char *word = words[(*next)++];
    const struct option_row *row = options_find(word);
    if (!row)
        return options_reject(word, &(struct strvec){0}, error);

    const char *equals = strchr(word, '=');
    if (!row->value && equals)
        return error_usage(error, "--%s takes no value", row->name);
    if (!row->value)
        return options_apply(settings, row, NULL, error);
    const char *value = equals ? equals + 1 : words[*next];
    if (!value || !*value || (!equals && text_after(value, "--")))
        return error_usage(error, "--%s needs a value: --%s %s", row->name, row->name, row->value);
    *next += !equals;
    return options_apply(settings, row, value, error);
}

bool options_take_text(struct settings *settings, const char *text, struct error *error)
{
    struct strvec words = {0};
    bool valid = words_split(text, &words, error);
    for (size_t next = 0; valid && next < words.count;)
        valid = options_take(settings, words.items, &next, error);
    strvec_clear(&words);
    return valid;
}

char *options_to_text(const struct settings *settings, unsigned traits)
{
    struct strvec chosen = {0};
    for (size_t index = 0; index < settings->given.count; index++) {
        if (options_find(settings->given.items[index])->traits & traits)
            strvec_add(&chosen, settings->given.items[index]);
    }
    char *text = words_join(&chosen);
    strvec_clear(&chosen);
    return text;
}

bool options_reject(const char *word, const struct strvec *others, struct error *error)
{
    char *name = options_name_in(word);
    struct suggestion suggestion = {.typed = name};
    for (const struct option_row *row = option_table; row->name; row++)
        suggestion_offer(&suggestion, row->name);
    for (size_t index = 0; index < others->count; index++)
        suggestion_offer(&suggestion, others->items[index]);

    const int length = (int)strcspn(word, "=");
    if (suggestion.nearest)
        error_usage(error, "unknown option %.*s; did you mean %s%s?", length, word,
                    suggestion.nearest[1] ? "--" : "-", suggestion.nearest);
    else
        error_usage(error, "unknown option %.*s; rankrun --help lists the options", length, word);
    free(name);
    return false;
}
