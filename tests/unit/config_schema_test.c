/* config/job.schema.json against the tables of keys and options. Runs from the top of the tree. */
#include "base/text.h"
#include "config/keys.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define SCHEMA "config/job.schema.json"

static const char *const REFERENCES[] = {
    [SHAPE_TEXT] = "#/definitions/text",   [SHAPE_FLAG] = "#/definitions/flag",
    [SHAPE_TEXTS] = "#/definitions/texts", [SHAPE_TEXTS_OR_MAP] = "#/definitions/texts-or-map",
    [SHAPE_MAP] = "#/definitions/map",     [SHAPE_MAP_OF_TEXTS] = "#/definitions/map-of-texts",
};

/* A property with further rules has its shape first in an allOf. */
static const char *reference_of(const json_t *property)
{
    const json_t *first = json_array_get(json_object_get(property, "allOf"), 0);
    return json_string_value(json_object_get(first ? first : property, "$ref"));
}

static int compare_section(const json_t *section, const struct key *keys, const char *where);

/* These return the number of differences, and say how to remove each. */
static int compare_key(const json_t *property, const struct key *key, const char *where)
{
    if (key->keys) {
        const bool is_list = key->shape == SHAPE_SECTIONS;
        return compare_section(is_list ? json_object_get(property, "items") : property, key->keys,
                               key->name);
    }
    /* sbatch's options are described in its own manual. */
    const bool is_described =
        json_object_get(property, "description") || text_equals(where, "slurm");
    if (is_described && text_equals(reference_of(property), REFERENCES[key->shape]))
        return 0;
    print_error(SCHEMA ": the properties of %s need\n"
                       "    \"%s\": {\"description\": \"...\", \"$ref\": \"%s\"}\n",
                where, key->name, REFERENCES[key->shape]);
    return 1;
}

static int compare_section(const json_t *section, const struct key *keys, const char *where)
{
    int differences = 0;
    if (!json_is_false(json_object_get(section, "additionalProperties"))) {
        print_error(SCHEMA ": %s needs \"additionalProperties\": false\n", where);
        differences++;
    }
    json_t *properties = json_object_get(section, "properties");
    for (const struct key *key = keys; key->name; key++)
        differences += compare_key(json_object_get(properties, key->name), key, where);
    const char *name = NULL;
    const json_t *property = NULL;
    json_object_foreach(properties, name, property) {
        if (!keys_find(keys, name)) {
            print_error(SCHEMA ": remove \"%s\" from %s, where it is no key\n", name, where);
            differences++;
        }
    }
    return differences;
}

static void the_schema_has_the_tables_keys_and_shapes_at_every_level(void **state)
{
    (void)state;
    json_error_t problem;
    json_t *schema = json_load_file(SCHEMA, JSON_REJECT_DUPLICATES, &problem);
    if (!schema)
        fail_msg(SCHEMA ":%d: %s", problem.line, problem.text);
    struct key *keys = keys_of_job();
    const int differences = compare_section(schema, keys, "the top level");
    free(keys);
    json_decref(schema);
    assert_int_equal(differences, 0);
}

/* The later of the two would be out of reach. */
static void no_option_has_the_name_of_another_key(void **state)
{
    (void)state;
    struct key *keys = keys_of_job();
    for (const struct key *key = keys; key->name; key++) {
        if (keys_find(keys, key->name) != key)
            fail_msg("'%s' is in the tables twice", key->name);
    }
    free(keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schema_has_the_tables_keys_and_shapes_at_every_level),
        cmocka_unit_test(no_option_has_the_name_of_another_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
