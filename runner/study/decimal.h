/* Numbers as text, for the hundreds of thousands in a large report, where printf is too slow. */
#ifndef RANKRUN_STUDY_DECIMAL_H
#define RANKRUN_STUDY_DECIMAL_H

struct decimal {
    char text[32];
};

/* Like %.*f, but a half rounds away from zero, zero has no sign, and what is huge is as with %g. */
struct decimal decimal_fixed(double value, int decimals);
/* Like %.*g, with at most 12 digits and the same rounding. */
struct decimal decimal_short(double value, int digits);

#endif
