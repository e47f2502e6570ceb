#include "base/duration.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    YEAR = 365 * 24 * HOUR,
};

bool duration_parse(const char *text, double *seconds, struct error *error)
{
    char *end = NULL;
    const double number = strtod(text, &end);
    const char *unit = text + strspn(text, "0123456789.");
    const int scale = text_equals(unit, "h")             ? HOUR
                      : text_equals(unit, "m")           ? MINUTE
                      : text_equals(unit, "s") || !*unit ? 1
                                                         : 0;
    *seconds = number * scale;
    return (end == unit && *seconds > 0 && *seconds <= YEAR) ||
           error_usage(error,
                       "'%s' is not a time above 0 and within a year, such as 90, 90s, 5m or 2h",
                       text);
}

char *duration_text(double seconds)
{
    const int whole = (int)seconds;
    if (seconds < 2 * MINUTE)
        return seconds < 10 ? mem_format("%.2g s", seconds) : mem_format("%d s", whole);
    if (seconds < HOUR)
        return mem_format("%d min", whole / MINUTE);
    return whole % HOUR < MINUTE ? mem_format("%d h", whole / HOUR)
                                 : mem_format("%d h %d min", whole / HOUR, whole % HOUR / MINUTE);
}
