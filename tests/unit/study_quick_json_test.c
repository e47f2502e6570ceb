#include "base/memory.h"
#include "study/quick_json.h"
#include "unit/debug_dice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char *const lines[] = {
    "{\"type\":\"sample\",\"parameters\":{\"size\":\"8192\"},\"ranks\":4,\"value\":0.53e-2}\n",
    "{ \"a\" : [ {\"b\":null}, true, false, -0, 10, [], {} ], \"a\\n\":\"\\u00e9\\\"é\\\\\" }\r\n",
    "{\"big\":922337203685477580,\"huge\":1e308,\"text\":\"\\ud83d\\ude00\",\"big\":-1.0E+1}",
    "{\"list\":[-12,-3.25,0.123456789012345,1234567.12345678,0.1234567890123456789,[7]]}",
    "{\"list\":[\"one\"]}",
    "{\"deep\":[[[[[[[[1]]]]]]]]}",
};

/* Returns whether the text is JSON. It is read as if it followed the line `before`. */
static bool assert_agrees(const char *before, const char *text, size_t length)
{
    json_error_t expected_problem;
    json_error_t problem;
    json_t *expected = json_loadb(text, length, 0, &expected_problem);
    json_t *actual = quick_json_load(text, length, json_loads(before, 0, NULL), &problem);
    if (expected ? !json_equal(actual, expected) : actual != NULL)
        fail_msg("jansson reads this differently: %s", text);
    const bool valid = expected != NULL;
    if (!valid)
        assert_string_equal(problem.text, expected_problem.text);
    json_decref(expected);
    json_decref(actual);
    return valid;
}

static void what_is_held_elsewhere_is_not_reused(void **state)
{
    (void)state;
    static const char line[] = "{\"inner\":{\"number\":2}}";
    for (int level = 0; level < 2; level++) {
        json_t *spare = json_pack("{s{si}}", "inner", "number", 1);
        json_t *held = json_incref(level == 0 ? spare : json_object_get(spare, "inner"));
        json_t *copy = json_deep_copy(held);
        json_decref(quick_json_load(line, strlen(line), spare, NULL));
        assert_true(json_equal(held, copy));
        json_decref(held);
        json_decref(copy);
    }
}

static void whole_and_cut_lines_read_as_with_jansson(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(lines); index++) {
        assert_true(assert_agrees("", lines[index], strlen(lines[index])));
        for (size_t length = 0; lines[index][length]; length++) {
            char *cut = mem_strndup(lines[index], length);
            assert_agrees(lines[index], cut, length);
            free(cut);
        }
    }
}

static void damaged_lines_read_as_with_jansson(void **state)
{
    (void)state;
    static const char bytes[] = "{}[]\",:\\ \t\n019-+.eExtfnu\x7f\xc3\xff"; /* and the NUL */
    uint64_t seed = 1;
    size_t valid = 0;
    for (int round = 0; round < 50000; round++) {
        char *line = mem_strdup(lines[dice_roll(&seed, COUNT_OF(lines))]);
        const size_t length = strlen(line);
        for (size_t changes = 1 + dice_roll(&seed, 2); changes > 0; changes--) {
            const size_t at = dice_roll(&seed, length);
            line[at] = bytes[dice_roll(&seed, sizeof bytes)];
        }
        valid += assert_agrees(lines[dice_roll(&seed, COUNT_OF(lines))], line, length);
        free(line);
    }
    assert_in_range(valid, 1000, 49000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_held_elsewhere_is_not_reused),
        cmocka_unit_test(whole_and_cut_lines_read_as_with_jansson),
        cmocka_unit_test(damaged_lines_read_as_with_jansson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
