#include "study/decimal.h"
#include "unit/debug_dice.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

static void assert_decimal(struct decimal decimal, const char *expected)
{
    assert_string_equal(decimal.text, expected);
}

/* Sevenths are never near a half in the last place, which printf may round the other way. */
static void numbers_of_any_size_are_spelled_as_by_printf(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        const double sevenths = (double)(7 * dice_roll(&seed, 1000) + 1 + dice_roll(&seed, 6)) / 7;
        const double value = sevenths * pow(10, round % 41 - 20) * (round % 2 == 0 ? 1 : -1);
        char expected[64];
        snprintf(expected, sizeof expected, "%.12g", value);
        assert_decimal(decimal_short(value, 12), expected);
        snprintf(expected, sizeof expected, "%.4f", sevenths);
        assert_decimal(decimal_fixed(sevenths, 4), expected);
    }
}

static void zeros_carries_and_huge_numbers(void **state)
{
    (void)state;
    assert_decimal(decimal_fixed(-0.00001, 4), "0.0000");
    assert_decimal(decimal_fixed(0, 0), "0");
    assert_decimal(decimal_fixed(-9.996, 2), "-10.00");
    assert_decimal(decimal_fixed(1e300, 2), "1e+300");
    assert_decimal(decimal_short(0, 12), "0");
    assert_decimal(decimal_short(1000, 12), "1000");
    assert_decimal(decimal_short(0.0001, 12), "0.0001");
    assert_decimal(decimal_short(0.99999999999999, 12), "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_any_size_are_spelled_as_by_printf),
        cmocka_unit_test(zeros_carries_and_huge_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
