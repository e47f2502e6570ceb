#include "config/recipe.h"

#include "base/path.h"
#include "base/words.h"
#include "config/standing.h"
#include "launch/mpirun_options.h"
#include "options/options.h"

#include <stdlib.h>
#include <string.h>

bool recipe_read_ranks(const char *text, const struct node *place, int *ranks, struct error *error)
{
    return (text_to_count(text, RANK_LIMIT, ranks) && *ranks > 0) ||
           node_error(place, error, "'%.80s' is not a number of ranks from 1 to %d", text,
                      RANK_LIMIT);
}

static bool check_names(const struct node *parameters, struct error *error)
{
    for (size_t index = 0; index < node_count(parameters); index++) {
        if (!template_check_name(parameters->keys[index], error))
            return false;
    }
    return true;
}

static bool check_programs(const struct node *root, struct error *error)
{
    const struct node *programs = node_get(root, "programs");
    const struct node *command = node_get(root, "command");
    if (programs && command)
        return node_error(command, error, "give 'command' or 'programs', not both");
    if (!command && !node_count(programs))
        return node_error(root, error, "there is no 'command' to run");
    for (size_t index = 0; index < node_count(programs); index++) {
        if (!node_get(programs->items[index], "command"))
            return node_error(programs->items[index], error, "this program has no 'command'");
    }
    return true;
}

/* Only a declared one may be set, so that a typing error does not pass unseen. */
static bool set_parameter(struct recipe *recipe, const char *setting, struct error *error)
{
    const struct node place = {.file = "--set"};
    const struct node *root = recipe->file.root;
    struct node *name = node_create_text(&recipe->file.pool, setting, &place);
    char *equals = strchr(name->text, '=');
    *equals = '\0';
    node_put(recipe->set, name, node_create_text(&recipe->file.pool, equals + 1, &place));
    return node_get(node_get(root, "parameters"), name->text) ||
           node_get(node_get(node_get(root, "study"), "parameters"), name->text) ||
           node_error(name, error, "%s has no parameter '%s'", root->file, name->text);
}

bool recipe_complete(struct recipe *recipe, struct error *error)
{
    const struct node *root = recipe->file.root;
    bool valid = check_programs(root, error) && check_names(node_get(root, "parameters"), error) &&
                 check_names(node_get(node_get(root, "study"), "parameters"), error);
    recipe->set = node_create(&recipe->file.pool, NODE_MAP, root);
    for (size_t index = 0; valid && index < recipe->overrides.parameters.count; index++)
        valid = set_parameter(recipe, recipe->overrides.parameters.items[index], error);
    return valid;
}

bool recipe_load(struct recipe *recipe, char *const *arguments, struct error *error)
{
    return overrides_read(&recipe->overrides, arguments, error) &&
           job_file_load(&recipe->file, recipe->overrides.file, error) &&
           recipe_complete(recipe, error);
}

struct scope recipe_scope(const struct recipe *recipe, const struct node *chosen, int ranks)
{
    return (struct scope){chosen ? chosen : recipe->set, node_get(recipe->file.root, "parameters"),
                          ranks, recipe->file.path};
}

/* 0 if the map gives none. */
static bool ranks_of(const struct node *map, const struct scope *scope, int *ranks,
                     struct error *error)
{
    const struct node *node = node_get(map, "ranks");
    char *text = node ? template_text(scope, node, error) : NULL;
    *ranks = 0;
    const bool valid = !node || (text && recipe_read_ranks(text, node, ranks, error));
    free(text);
    return valid;
}

/* Settles the job's count in the scope. One program may leave out its own, and has the rest. */
static bool count_ranks(const struct node *root, struct scope *scope, int *counts,
                        struct error *error)
{
    const struct node *programs = node_get(root, "programs");
    if (!scope->ranks && !ranks_of(root, scope, &scope->ranks, error))
        return false;
    counts[0] = scope->ranks;
    int total = 0;
    int *rest = NULL;
    for (size_t index = 0; index < node_count(programs); index++) {
        const struct node *program = programs->items[index];
        if (!ranks_of(program, scope, &counts[index], error))
            return false;
        if (!counts[index] && (rest || (!scope->ranks && programs->count > 1)))
            return node_error(program, error,
                              "this program needs 'ranks'; only one may go without, and has the "
                              "rest of the job's 'ranks'");
        rest = counts[index] ? rest : &counts[index];
        total += counts[index];
        if (total > RANK_LIMIT)
            return node_error(program, error, "the programs pass the limit of %d ranks",
                              RANK_LIMIT);
    }
    if (!programs || !scope->ranks) {
        scope->ranks = programs ? total : scope->ranks;
        return true;
    }
    if (rest)
        *rest = scope->ranks - total;
    return (rest ? *rest > 0 : total == scope->ranks) ||
           node_error(programs, error, "the job has %d rank%s, and its programs need %s%d",
                      scope->ranks, text_plural((size_t)scope->ranks), rest ? "at least " : "",
                      total + (rest != NULL));
}

static bool has_option(const struct strvec *words, const struct mpirun_option *wanted)
{
    const struct mpirun_option *option = NULL;
    for (size_t index = 0; index < words->count && option != wanted;)
        index += mpirun_option_words(words->items[index], &option);
    return option == wanted;
}

/* Version 5 refuses an option twice, so one that the command line has is left out. */
static bool add_mpirun_args(const struct recipe *recipe, const struct node *node,
                            const struct scope *scope, struct strvec *words, struct error *error)
{
    struct strvec own = {0};
    bool valid = template_words(scope, node, &own, error);
    for (size_t index = 0; valid && index < own.count;) {
        const char *word = own.items[index];
        const struct mpirun_option *option = NULL;
        const size_t end = index + mpirun_option_words(word, &option);
        if (options_find(word))
            valid = node_error(node, error, "%s is rankrun's own; make it a key, '%s'", word,
                               options_find(word)->name);
        else if (!option)
            valid = node_error(node, error, "'%s' is no option of mpirun", word);
        else if (option->meaning == MEANS_COUNT)
            valid = node_error(node, error, "give the number of ranks as 'ranks', not as %s", word);
        else if (end > own.count)
            valid = node_error(node, error, "%s needs a value", word);
        const bool kept =
            valid && (option->meaning == MEANS_PARAMETER || option->meaning == MEANS_EXPORT ||
                      !has_option(&recipe->overrides.mpirun_args, option));
        for (; kept && index < end; index++)
            strvec_add(words, own.items[index]);
        index = end;
    }
    strvec_clear(&own);
    return valid;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool is_exported(const struct strvec *words, const char *name)
{
    for (size_t index = 1; index < words->count; index++) {
        const char *rest = text_after(words->items[index], name);
        if (text_equals(words->items[index - 1], "-x") && rest && (*rest == '=' || !*rest))
            return true;
    }
    return false;
}

/* In the order of the names, so that a study may have its lines rearranged. */
static bool add_environment(const struct recipe *recipe, const struct node *program,
                            const struct scope *scope, struct strvec *words, struct error *error)
{
    const struct node *maps[] = {node_get(program, "env"), node_get(recipe->file.root, "env")};
    struct strvec settings = {0};
    for (size_t level = 0; level < COUNT_OF(maps); level++) {
        for (size_t index = 0; !error->message && index < node_count(maps[level]); index++) {
            const struct node *name = maps[level]->keys[index];
            if (!*name->text || strpbrk(name->text, "=* \t\n"))
                node_blame(name, error, "'%s' is no name for a variable", name->text);
            else if ((level == 0 || !node_get(maps[0], name->text)) &&
                     !is_exported(&recipe->overrides.mpirun_args, name->text)) {
                char *value = template_text(scope, maps[level]->items[index], error);
                strvec_addf(&settings, "%s=%s", name->text, value ? value : "");
                free(value);
            }
        }
    }
    if (settings.count)
        qsort(settings.items, settings.count, sizeof(char *), compare_texts);
    for (size_t index = 0; index < settings.count; index++) {
        strvec_add(words, "-x");
        strvec_add(words, settings.items[index]);
    }
    strvec_clear(&settings);
    return !error->message;
}

static bool add_workdir(const struct recipe *recipe, const struct node *program,
                        const struct scope *scope, struct strvec *words, struct error *error)
{
    const struct node *node = node_get(program, "workdir");
    node = node ? node : node_get(recipe->file.root, "workdir");
    if (!node || has_option(&recipe->overrides.mpirun_args, mpirun_option_named("wdir")))
        return true;
    char *folder = template_text(scope, node, error);
    if (!folder)
        return false;
    strvec_add(words, "--wdir");
    strvec_take(words, path_absolute(folder));
    free(folder);
    return true;
}

static bool add_command(const struct node *command, const struct scope *scope, struct strvec *words,
                        struct error *error)
{
    const size_t first = words->count;
    if (!template_words(scope, command, words, error))
        return false;
    const char *name = words->count > first ? words->items[first] : "";
    if (!*name || *name == '-')
        return node_error(command, error, "'command' has to start with a program");
    if (text_among(path_name(name),
                   (const char *const[]){"mpirun", "mpiexec", "rankrun", "srun", NULL}))
        return node_error(command, error,
                          "leave %s and its options out of 'command'; rankrun starts the ranks",
                          name);
    for (size_t index = first; index < words->count; index++) {
        if (text_equals(words->items[index], ":"))
            return node_error(command, error,
                              "mpirun takes a lone colon for the start of another program; list "
                              "several under 'programs'");
    }
    return true;
}

static bool add_programs(const struct recipe *recipe, const struct scope *scope, const int *counts,
                         struct launch *launch, struct error *error)
{
    const struct node *root = recipe->file.root;
    const struct node *programs = node_get(root, "programs");
    struct strvec *words = &launch->words;
    for (size_t index = 0; index < (programs ? programs->count : 1); index++) {
        const struct node *program = programs ? programs->items[index] : NULL;
        if (index > 0)
            strvec_add(words, ":");
        if (counts[index]) {
            strvec_add(words, "-n");
            strvec_addf(words, "%d", counts[index]);
        }
        if (!add_mpirun_args(recipe, node_get(program, "mpirun-args"), scope, words, error) ||
            !add_environment(recipe, program, scope, words, error) ||
            !add_workdir(recipe, program, scope, words, error))
            return false;
        launch->program = index ? launch->program : words->count;
        if (!add_command(node_get(program ? program : root, "command"), scope, words, error))
            return false;
        launch->program_end = index ? launch->program_end : words->count;
    }
    return true;
}

bool recipe_launch(const struct recipe *recipe, struct scope scope, struct launch *launch,
                   struct error *error)
{
    const struct node *root = recipe->file.root;
    const struct strvec *options = &recipe->overrides.options;
    int *counts = mem_alloc(1 + node_count(node_get(root, "programs")), sizeof *counts);
    bool valid = count_ranks(root, &scope, counts, error) &&
                 standing_apply(root, &scope, &launch->settings, error);
    for (size_t next = 0; valid && next < options->count;)
        valid = options_take(&launch->settings, options->items, &next, error);
    valid = valid &&
            add_mpirun_args(recipe, node_get(root, "mpirun-args"), &scope, &launch->words, error);
    strvec_extend(&launch->words, recipe->overrides.mpirun_args.items);
    valid = valid && add_programs(recipe, &scope, counts, launch, error);
    launch->ranks = scope.ranks;
    free(counts);
    return valid;
}

void recipe_clear(struct recipe *recipe)
{
    overrides_clear(&recipe->overrides);
    job_file_clear(&recipe->file);
}

char *launch_to_text(const struct launch *launch, unsigned left_out)
{
    struct strvec words = {0};
    strvec_add(&words, "rankrun");
    const struct strvec *given = &launch->settings.given;
    for (const struct option_row *row = option_table; row->name; row++) {
        const size_t first = words.count;
        for (size_t index = 0; !(row->traits & left_out) && index < given->count; index++) {
            if (options_find(given->items[index]) != row)
                continue;
            if (words.count > first && !(row->traits & OPTION_REPEATS))
                mem_replace(&words.items[first], given->items[index]);
            else
                strvec_add(&words, given->items[index]);
        }
    }
    strvec_extend(&words, launch->words.items);
    char *text = words_join(&words);
    strvec_clear(&words);
    return text;
}

void launch_clear(struct launch *launch)
{
    settings_clear(&launch->settings);
    strvec_clear(&launch->words);
    *launch = (struct launch){0};
}
