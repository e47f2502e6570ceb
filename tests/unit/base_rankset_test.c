#include "base/rankset.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static hwloc_bitmap_t parse(const char *text)
{
    hwloc_bitmap_t set = rankset_parse(text, &(struct error){0});
    assert_non_null(set);
    return set;
}

static void a_list_is_written_in_its_shortest_form(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"3", "rank 3"},          {"0,4-7", "ranks 0,4-7"},
        {"2,1,0,1", "ranks 0-2"}, {" 1 , 3 - 4 ", "ranks 1,3-4"},
        {"5-5", "rank 5"},        {"16777215", "rank 16777215"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        hwloc_bitmap_t set = parse(CASES[index][0]);
        char *phrase = rankset_phrase(set);
        assert_string_equal(phrase, CASES[index][1]);
        free(phrase);
        hwloc_bitmap_free(set);
    }
}

static void anything_else_is_a_usage_error(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {"",
                                        ",",
                                        "1,",
                                        "-1",
                                        "1-",
                                        "3-1",
                                        "1-2-3",
                                        "x",
                                        "0x1",
                                        "1 2",
                                        "all,1",
                                        "16777216",
                                        "99999999999999999999"};
    for (size_t index = 0; index < COUNT_OF(TEXTS); index++) {
        struct error error = {0};
        assert_null(rankset_parse(TEXTS[index], &error));
        assert_int_equal(error.status, STATUS_USAGE);
        error_clear(&error);
    }
}

static void a_set_is_fitted_to_the_job(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int size;
        const char *result;
    } CASES[] = {
        {"all", 4, "0-3"},
        {"0,3", 4, "0,3"},
        {"0,4-9", 4, "there is no rank 4: the job has ranks 0-3"},
        {"1", 1, "there is no rank 1: the job has only rank 0"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        struct error error = {0};
        hwloc_bitmap_t set = parse(CASES[index].text);
        const bool fits = rankset_fit(set, CASES[index].size, &error);
        char *text = rankset_text(set);
        assert_string_equal(fits ? text : error.message, CASES[index].result);
        free(text);
        error_clear(&error);
        hwloc_bitmap_free(set);
    }
}

static void a_copy_changes_on_its_own(void **state)
{
    (void)state;
    hwloc_bitmap_t set = parse("1");
    hwloc_bitmap_t copy = rankset_copy(set);
    rankset_add(copy, 2);
    rankset_remove(copy, 1);
    assert_true(rankset_has(set, 1) && !rankset_has(set, 2));
    assert_true(rankset_has(copy, 2) && !rankset_has(copy, 1));
    hwloc_bitmap_free(set);
    hwloc_bitmap_free(copy);
}

static void all_has_every_rank_and_null_has_none(void **state)
{
    (void)state;
    hwloc_bitmap_t all = parse("all");
    assert_true(rankset_has(all, RANK_LIMIT - 1));
    assert_false(rankset_has(all, -1));
    assert_false(rankset_has(NULL, 0));
    hwloc_bitmap_free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_written_in_its_shortest_form),
        cmocka_unit_test(anything_else_is_a_usage_error),
        cmocka_unit_test(a_set_is_fitted_to_the_job),
        cmocka_unit_test(a_copy_changes_on_its_own),
        cmocka_unit_test(all_has_every_rank_and_null_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
