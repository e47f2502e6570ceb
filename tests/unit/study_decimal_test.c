#include "study/decimal.h"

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

static void fixed_digits_are_those_of_printf(void **state)
{
    (void)state;
    /* Sixteenths have exact ties, and thousandths have near ones. */
    static const double STEPS[] = {1.0 / 16, 0.001, 1234.5678, -0.37};
    for (size_t step = 0; step < sizeof STEPS / sizeof *STEPS; step++) {
        for (int count = 1000; count < 4000; count++) {
            for (int decimals = 0; decimals <= 7; decimals++) {
                char expected[64];
                snprintf(expected, sizeof expected, "%.*f", decimals, count * STEPS[step]);
                assert_string_equal(decimal_fixed(count * STEPS[step], decimals).text, expected);
            }
        }
    }
    assert_string_equal(decimal_fixed(-0.00123, 4).text, "-0.0012");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_digits_are_those_of_printf),
        cmocka_unit_test(zeros_carries_and_huge_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
