#include "study/pattern.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LENGTH_LIMIT = 1000,
    /* regcomp copies what is repeated, so nested repeats take exponential room. */
    COPY_LIMIT = 256,
    MESSAGE_ROOM = 200,
};

/* Copies a bracket expression, in which POSIX has no escapes, and returns its end. */
static const char *translate_brackets(const char *next, FILE *out)
{
    static const char *const ESCAPES[][2] = {
        {"d", "0-9"}, {"s", "[:space:]"}, {"w", "[:alnum:]_"}, {"t", "\t"}};
    const char *first = next + 1 + (next[1] == '^');
    bool has_dash = false;
    for (; *next && (*next != ']' || next == first); next++) {
        const char *class_end =
            next >= first && !strncmp(next, "[:", 2) ? strstr(next, ":]") : NULL;
        size_t escape = 0;
        while (escape < COUNT_OF(ESCAPES) && ESCAPES[escape][0][0] != next[1])
            escape++;
        if (class_end) {
            fprintf(out, "%.*s", (int)(class_end + 2 - next), next);
            next = class_end + 1;
        } else if (*next != '\\' || !next[1] || next[1] == ']') {
            fputc(*next, out);
        } else if (*++next == '-') {
            has_dash = true;
        } else if (escape < COUNT_OF(ESCAPES)) {
            fputs(ESCAPES[escape][1], out);
        } else {
            fputc(*next, out);
        }
    }
    if (has_dash)
        fputc('-', out);
    return next;
}

static size_t copies_for(const char *repeat)
{
    if (*repeat != '{')
        return *repeat == '+' ? 2 : 1;
    char *end = NULL;
    size_t most = strtoul(repeat + 1, &end, 10);
    most = *end == ',' && isdigit((unsigned char)end[1]) ? strtoul(end + 1, NULL, 10) : most;
    return most > COPY_LIMIT ? COPY_LIMIT + 1 : most + 1;
}

/* Refuses what Perl reads in one way and regcomp, without a word, in another. */
static bool translate(const char *text, FILE *out, struct error *error)
{
    size_t copies = 1;
    char last = 0;
    for (const char *next = text; *next; next++) {
        if (*next == '?' && last == '(')
            return error_usage(error, "POSIX expressions have no (?...); use plain parentheses, "
                                      "the first pair round the number");
        if (strchr("*+?{", *next) && last && strchr("*+?}", last))
            return error_usage(
                error, "POSIX expressions have no %c%c; to skip ahead to the number, write [^0-9]*",
                last, *next);
        if (strchr("+{", *next))
            copies *= last == ')' || copies_for(next) > COPY_LIMIT ? copies_for(next) : 1;
        if (copies > COPY_LIMIT)
            return error_usage(error, "its repeats pass the limit of %d copies", COPY_LIMIT);
        last = *next;
        if (*next == '[') {
            next = translate_brackets(next, out);
            if (!*next)
                return error_usage(error, "a [ is not closed");
        } else if (*next == '\\' && next[1]) {
            next++;
            if (isalnum((unsigned char)*next) && !strchr("dDtsSwWb", *next))
                return error_usage(error,
                                   "\\%c is not supported; a pattern is for one line, and may use "
                                   "\\d, \\s and \\w",
                                   *next);
            if (strchr("dDt", *next)) {
                fputs(*next == 'd' ? "[0-9]" : *next == 'D' ? "[^0-9]" : "\t", out);
                continue;
            }
            fputc('\\', out);
        }
        fputc(*next, out);
    }
    return true;
}

bool pattern_compile(regex_t *compiled, const char *text, struct error *error)
{
    if (strlen(text) > LENGTH_LIMIT)
        return error_usage(error, "it passes the limit of %d characters", LENGTH_LIMIT);
    if (strchr(text, '\n'))
        return error_usage(error, "it has a line break, and is matched against single lines");
    char *posix = NULL;
    size_t length = 0;
    FILE *out = mem_check(open_memstream(&posix, &length));
    const bool translated = translate(text, out, error);
    fclose(out);
    const int problem = translated ? regcomp(compiled, posix, REG_EXTENDED) : 0;
    free(posix);
    if (problem) {
        char message[MESSAGE_ROOM];
        regerror(problem, compiled, message, sizeof message);
        return error_usage(error, "%s", message);
    }
    if (!translated || compiled->re_nsub > 0)
        return translated;
    regfree(compiled);
    return error_usage(error,
                       "it needs parentheses round the number, as in 'solved in ([0-9.]+) s'");
}
