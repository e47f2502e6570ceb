#include "study/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Under this many last places, their rounding error is far less than the margin. */
#define MOST_LAST_PLACES 1e9
#define TIE_MARGIN 1e-4

static struct decimal spell_last_places(long count, int decimals, bool is_negative)
{
    char digits[sizeof(struct decimal)];
    char *start = digits + sizeof digits;
    *--start = '\0';
    for (int place = 0; count > 0 || place <= decimals; place++, count /= 10) {
        if (place == decimals && decimals > 0)
            *--start = '.';
        *--start = (char)('0' + count % 10);
    }
    struct decimal decimal = {"-"};
    memcpy(decimal.text + is_negative, start, (size_t)(digits + sizeof digits - start));
    return decimal;
}

/* printf's exact arithmetic would be most of a large plot's time, and only a near tie needs it. */
struct decimal decimal_fixed(double value, int decimals)
{
    const double in_last_places = fabs(value) * pow(10, decimals);
    if (!(in_last_places < 1e15))
        return decimal_short(value, 6);
    const double nearest = round(in_last_places);
    if (nearest < MOST_LAST_PLACES && fabs(in_last_places - nearest) < 0.5 - TIE_MARGIN)
        return spell_last_places((long)nearest, decimals, value < 0 && nearest > 0);
    struct decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%.*f", decimals,
             in_last_places <= 0.5 ? 0 : value);
    return decimal;
}

struct decimal decimal_short(double value, int digits)
{
    struct decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%.*g", digits, value);
    return decimal;
}
