/* Lengths of time, written 90, 90s, 5m or 2h. */
#ifndef RANKRUN_BASE_DURATION_H
#define RANKRUN_BASE_DURATION_H

#include "base/error.h"

/* More than nothing, and at most a year. A fraction is allowed. */
bool duration_parse(const char *text, double *seconds, struct error *error);
/* Such as "2.5 s", "5 min" or "2 h 10 min". The caller frees it. */
char *duration_text(double seconds);

#endif
