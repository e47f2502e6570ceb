#include "study/decimal.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define EXACT_INTEGERS 1e15
#define SMALLEST_WITHOUT_EXPONENT 1e-4

static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static struct decimal by_printf(double value, int digits)
{
    struct decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%.*g", digits, value);
    return decimal;
}

struct decimal decimal_fixed(double value, int decimals)
{
    if (decimals >= (int)COUNT_OF(powers) || !(fabs(value) * powers[decimals] < EXACT_INTEGERS))
        return by_printf(value, 6);
    long long rest = llround(fabs(value) * powers[decimals]);
    struct decimal decimal = {{value < 0 && rest > 0 ? '-' : '\0'}};
    char reversed[sizeof decimal.text];
    int length = 0;
    for (; rest > 0 || length <= decimals; rest /= 10)
        reversed[length++] = (char)('0' + rest % 10);
    for (char *end = decimal.text + strlen(decimal.text); length > 0;) {
        if (length == decimals)
            *end++ = '.';
        *end++ = reversed[--length];
    }
    return decimal;
}

struct decimal decimal_short(double value, int digits)
{
    if (!(fabs(value) >= SMALLEST_WITHOUT_EXPONENT && fabs(value) < powers[digits - 1]))
        return by_printf(value, digits);
    const int decimals = digits - 1 - (int)floor(log10(fabs(value)));
    struct decimal decimal = decimal_fixed(value, decimals);
    char *end = decimal.text + strlen(decimal.text);
    while (decimals > 0 && end[-1] == '0')
        *--end = '\0';
    if (end[-1] == '.')
        end[-1] = '\0';
    return decimal;
}
