#include "config/lookalike.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const struct lookalike {
    const char *bytes;
    const char *name;
    const char *remedy;
    bool starts_word;
} LOOKALIKES[] = {
    {"\u00a0", "a no-break space (U+00A0)", "type a plain space", false},
    {"\u202f", "a no-break space (U+202F)", "type a plain space", false},
    {"\u3000", "a wide space (U+3000)", "type a plain space", false},
    {"\u200b", "a space of no width (U+200B)", "delete it", false},
    {"\u2018", "a typeset quote (U+2018)", "type '", true},
    {"\u2019", "a typeset quote (U+2019)", "type '", true},
    {"\u201c", "a typeset quote (U+201C)", "type \"", true},
    {"\u201d", "a typeset quote (U+201D)", "type \"", true},
    {"\u201e", "a typeset quote (U+201E)", "type \"", true},
    {"\u2011", "a typeset dash (U+2011)", "type -", true},
    {"\u2013", "a typeset dash (U+2013)", "type - or --", true},
    {"\u2014", "a typeset dash (U+2014)", "type --", true},
    {"\u2212", "a typeset minus (U+2212)", "type -", true},
};

static const struct lookalike *lookalike_at(const char *text)
{
    for (size_t index = 0; (unsigned char)*text >= 0x80 && index < COUNT_OF(LOOKALIKES); index++) {
        if (text_after(text, LOOKALIKES[index].bytes))
            return &LOOKALIKES[index];
    }
    return NULL;
}

const char *lookalike_find(const char *text)
{
    for (const char *next = text; *next; next++) {
        const struct lookalike *row = lookalike_at(next);
        if (!row)
            continue;
        const unsigned char following = (unsigned char)next[strlen(row->bytes)];
        const bool starts_word =
            (next == text || strchr(" \t\n=[,", next[-1])) && following && !isspace(following);
        if (starts_word || !row->starts_word)
            return next;
    }
    return NULL;
}

void lookalike_blame(const char *found, const struct node *place, struct error *error)
{
    const struct lookalike *row = lookalike_at(found);
    node_blame(place, error, "%s; %s, or put quotes round the text", row->name, row->remedy);
}
