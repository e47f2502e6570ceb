#include "base/strvec.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* Also empties the list. */
static void assert_joined(struct strvec *list, const char *separator, const char *expected)
{
    char *joined = strvec_join(list, separator);
    assert_string_equal(joined, expected);
    free(joined);
    strvec_clear(list);
}

static void a_list_holds_copies_and_ends_with_null(void **state)
{
    (void)state;
    struct strvec list = {0};
    char text[] = "mpirun";
    strvec_add(&list, text);
    text[0] = 'X';
    strvec_addf(&list, "-n%d", 4);
    assert_int_equal(list.count, 2);
    assert_null(list.items[2]);
    assert_joined(&list, ", ", "mpirun, -n4");
}

static void a_cleared_list_is_empty_and_usable(void **state)
{
    (void)state;
    struct strvec list = {0};
    strvec_add(&list, "old");
    strvec_clear(&list);
    assert_null(list.items);
    assert_false(strvec_contains(&list, "old"));
    assert_joined(&list, ",", "");
    strvec_add(&list, "new");
    assert_joined(&list, ",", "new");
}

static void extend_appends_another_list_even_an_empty_one(void **state)
{
    (void)state;
    struct strvec list = {0};
    struct strvec other = {0};
    strvec_add(&list, "a");
    strvec_extend(&list, other.items);
    strvec_split(&other, "b c", " ");
    strvec_extend(&list, other.items);
    strvec_clear(&other);
    assert_joined(&list, "|", "a|b|c");
}

static void split_keeps_empty_pieces(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *separators;
        size_t count;
        const char *pieces;
    } cases[] = {
        {"0,1,2", ",", 3, "0|1|2"},    {"", ",", 1, ""},      {",a,,", ",", 4, "|a||"},
        {"a b\tc", " \t", 3, "a|b|c"}, {"a,b", "", 1, "a,b"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct strvec list = {0};
        strvec_split(&list, cases[index].text, cases[index].separators);
        assert_int_equal(list.count, cases[index].count);
        assert_joined(&list, "|", cases[index].pieces);
    }
}

static void contains_compares_whole_strings(void **state)
{
    (void)state;
    struct strvec list = {0};
    strvec_split(&list, "node1,node20", ",");
    assert_true(strvec_contains(&list, "node1"));
    assert_true(strvec_contains(&list, "node20"));
    assert_false(strvec_contains(&list, "node2"));
    assert_false(strvec_contains(&list, "node10"));
    strvec_clear(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_holds_copies_and_ends_with_null),
        cmocka_unit_test(a_cleared_list_is_empty_and_usable),
        cmocka_unit_test(extend_appends_another_list_even_an_empty_one),
        cmocka_unit_test(split_keeps_empty_pieces),
        cmocka_unit_test(contains_compares_whole_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
