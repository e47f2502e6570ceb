#include "base/words.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void text_is_split_as_a_shell_splits_it(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t count;
        const char *words; /* between bars */
    } CASES[] = {
        {"", 0, ""},
        {" \t\r\n", 0, ""},
        {" one\ttwo\r\nthree ", 3, "one|two|three"},
        {"'a b' \"c d\" e\\ f", 3, "a b|c d|e f"},
        {"a'b'\"c\"d", 1, "abcd"},
        {"'' \"\"", 2, "|"},
        {"\"it's\" '\"'", 2, "it's|\""},
        {"'\\$' \"\\$\" \"\\n\"", 3, "\\$|$|\\n"},
        {"a\\\nb \\\n c", 2, "ab|c"},
        {"$HOME * ~ #", 4, "$HOME|*|~|#"},
        {"last\\", 1, "last\\"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        struct strvec words = {0};
        assert_true(words_split(CASES[index].text, &words, &(struct error){0}));
        char *joined = strvec_join(&words, "|");
        assert_string_equal(joined, CASES[index].words);
        assert_int_equal(words.count, CASES[index].count);
        free(joined);
        strvec_clear(&words);
    }
}

static void an_open_quote_is_a_usage_error(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {"'", "a \"b c", "\"a\\\"", "'a'\\''"};
    for (size_t index = 0; index < COUNT_OF(TEXTS); index++) {
        struct strvec words = {0};
        struct error error = {0};
        assert_false(words_split(TEXTS[index], &words, &error));
        assert_int_equal(error.status, STATUS_USAGE);
        error_clear(&error);
        strvec_clear(&words);
    }
}

static void only_words_that_need_it_are_quoted(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"--gpu-map=0,1", "--gpu-map=0,1"},
        {"", "''"},
        {"a b", "'a b'"},
        {"it's", "'it'\\''s'"},
        {"~", "'~'"},
        {"$HOME", "'$HOME'"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        char *quoted = words_quote(CASES[index][0]);
        assert_string_equal(quoted, CASES[index][1]);
        free(quoted);
    }
}

static void every_byte_survives_joining_and_splitting(void **state)
{
    (void)state;
    struct strvec words = {0};
    for (int byte = 1; byte <= UINT8_MAX; byte++)
        strvec_addf(&words, "%cx%c", byte, byte);
    char *text = words_join(&words);
    struct strvec again = {0};
    assert_true(words_split(text, &again, &(struct error){0}));
    assert_int_equal(again.count, words.count);
    for (size_t index = 0; index < words.count; index++)
        assert_string_equal(again.items[index], words.items[index]);
    free(text);
    strvec_clear(&words);
    strvec_clear(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_split_as_a_shell_splits_it),
        cmocka_unit_test(an_open_quote_is_a_usage_error),
        cmocka_unit_test(only_words_that_need_it_are_quoted),
        cmocka_unit_test(every_byte_survives_joining_and_splitting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
