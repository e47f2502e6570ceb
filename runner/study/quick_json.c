/*
 * Reads the JSON that a study writes, and gives up on anything else: jansson then reads the line
 * again, so it alone decides what is an error. Each reader moves *next past what it returns.
 */
#include "study/quick_json.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 8,
    LONGEST_KEY = 127,
    EXACT_DIGITS = 15,
};

static json_t *read_value(const char **next, int depth);

static void skip_blanks(const char **next)
{
    while (**next == ' ' || **next == '\n' || **next == '\r' || **next == '\t')
        ++*next;
}

static bool take(const char **next, char expected)
{
    skip_blanks(next);
    if (**next != expected)
        return false;
    ++*next;
    return true;
}

static bool skip_digits(const char **next)
{
    const char *start = *next;
    while (**next >= '0' && **next <= '9')
        ++*next;
    return *next > start;
}

/* Whether it stands for itself in a string. */
static bool is_plain(char character)
{
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

static const char *plain_end(const char *text)
{
    while (is_plain(*text))
        text++;
    return text;
}

/* The opening quote has been taken. */
static json_t *read_string(const char **next)
{
    const char *start = *next;
    const char *end = plain_end(start);
    const bool plain = *end == '"';
    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return NULL;
    *next = end + 1;
    const size_t length = (size_t)(end - start);
    return plain ? json_stringn_nocheck(start, length)
                 : json_loadb(start - 1, length + 2, JSON_DECODE_ANY, NULL);
}

/*
 * A number with no exponent and few digits is a quotient of two exact doubles, so one division
 * rounds it as strtod would.
 */
static json_t *read_number(const char **next)
{
    const char *start = *next;
    const char *digits = start + (*start == '-');
    *next = digits;
    if (!skip_digits(next) || (*digits == '0' && *next > digits + 1))
        return NULL;
    const char *whole_end = *next;
    if (**next == '.') {
        ++*next;
        if (!skip_digits(next))
            return NULL;
    }
    if (**next == 'e' || **next == 'E') {
        *next += (*next)[1] == '+' || (*next)[1] == '-' ? 2 : 1;
        return skip_digits(next) ? json_real(strtod(start, NULL)) : NULL;
    }
    const bool is_real = *next > whole_end;
    if (*next - digits - is_real > EXACT_DIGITS)
        return is_real ? json_real(strtod(start, NULL)) : NULL;
    json_int_t above = 0;
    double below = digits > start ? -1 : 1;
    for (const char *digit = digits; digit < *next; digit++) {
        if (digit != whole_end)
            above = 10 * above + (*digit - '0');
        if (digit > whole_end)
            below *= 10;
    }
    return is_real ? json_real((double)above / below) : json_integer(below < 0 ? -above : above);
}

static bool read_member(const char **next, json_t *object, int depth)
{
    if (!take(next, '"'))
        return false;
    const char *end = plain_end(*next);
    if (*end != '"' || end - *next > LONGEST_KEY)
        return false;
    char key[LONGEST_KEY + 1];
    *(char *)mempcpy(key, *next, (size_t)(end - *next)) = '\0';
    *next = end + 1;
    return take(next, ':') &&
           json_object_set_new_nocheck(object, key, read_value(next, depth)) == 0;
}

static json_t *read_container(const char **next, json_t *container, char close, int depth)
{
    if (take(next, close))
        return container;
    bool sound = depth < DEEPEST;
    do {
        if (sound && json_is_object(container))
            sound = read_member(next, container, depth + 1);
        else if (sound)
            sound = json_array_append_new(container, read_value(next, depth + 1)) == 0;
    } while (sound && take(next, ','));
    if (sound && take(next, close))
        return container;
    json_decref(container);
    return NULL;
}

static json_t *read_word(const char **next, const char *word, json_t *value)
{
    if (strncmp(*next, word, strlen(word)) != 0)
        return NULL;
    *next += strlen(word);
    return value;
}

static json_t *read_value(const char **next, int depth)
{
    if (take(next, '"'))
        return read_string(next);
    if (take(next, '{'))
        return read_container(next, json_object(), '}', depth);
    if (take(next, '['))
        return read_container(next, json_array(), ']', depth);
    switch (**next) {
    case 't':
        return read_word(next, "true", json_true());
    case 'f':
        return read_word(next, "false", json_false());
    case 'n':
        return read_word(next, "null", json_null());
    default:
        return read_number(next);
    }
}

static bool take_plain_string(const char **next, const char *expected)
{
    if (!take(next, '"'))
        return false;
    const char *end = *next;
    for (; *expected == *end && is_plain(*end); end++)
        expected++;
    if (*expected || *end != '"')
        return false;
    *next = end + 1;
    return true;
}

static bool refill(const char **next, json_t *old, int depth);

/* The old value if it could be refilled, or else a new one. */
static json_t *reread(const char **next, json_t *old, int depth)
{
    const char *start = *next;
    if (refill(next, old, depth))
        return old;
    *next = start;
    return read_value(next, depth);
}

static bool refill_object(const char **next, json_t *object, int depth)
{
    void *first = json_object_iter(object);
    for (void *member = first; member; member = json_object_iter_next(object, member)) {
        if ((member != first && !take(next, ',')) ||
            !take_plain_string(next, json_object_iter_key(member)) || !take(next, ':'))
            return false;
        json_t *old = json_object_iter_value(member);
        json_t *value = reread(next, old, depth + 1);
        if (value != old && json_object_iter_set_new(object, member, value) != 0)
            return false;
    }
    return take(next, '}');
}

static bool refill_array(const char **next, json_t *array, int depth)
{
    size_t count = 0;
    do {
        json_t *old = json_array_get(array, count);
        json_t *value = reread(next, old, depth + 1);
        if (!value)
            return false;
        if (!old)
            json_array_append_new(array, value);
        else if (value != old)
            json_array_set_new(array, count, value);
        count++;
    } while (take(next, ','));
    while (json_array_size(array) > count)
        json_array_remove(array, json_array_size(array) - 1);
    return take(next, ']');
}

/* Most lines have the shape of an earlier one, and building a value costs more than reading it. */
static bool refill(const char **next, json_t *old, int depth)
{
    if (json_is_string(old))
        return take_plain_string(next, json_string_value(old));
    if (json_is_object(old))
        return old->refcount == 1 && take(next, '{') && refill_object(next, old, depth);
    return json_is_array(old) && old->refcount == 1 && take(next, '[') &&
           refill_array(next, old, depth);
}

json_t *quick_json_load(const char *text, size_t length, json_t *spare, json_error_t *problem)
{
    const char *next = text;
    json_t *value = reread(&next, spare, 0);
    if (value != spare)
        json_decref(spare);
    skip_blanks(&next);
    if (json_is_object(value) && next == text + length)
        return value;
    json_decref(value);
    return json_loadb(text, length, 0, problem);
}
