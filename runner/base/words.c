#include "base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies the word at *cursor to `word` and moves past it. Returns the quote left open, or 0. */
static char read_word(const char **cursor, char *word)
{
    const char *next = *cursor;
    char quote = 0;
    for (; *next && (quote || !isspace((unsigned char)*next)); next++) {
        const bool escapes =
            *next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", next[1])));
        if (escapes) {
            if (*++next != '\n')
                *word++ = *next;
        } else if (*next == quote) {
            quote = 0;
        } else if (!quote && (*next == '\'' || *next == '"')) {
            quote = *next;
        } else {
            *word++ = *next;
        }
    }
    *word = '\0';
    *cursor = next;
    return quote;
}

bool words_split(const char *text, struct strvec *words, struct error *error)
{
    char *word = mem_alloc(strlen(text) + 1, 1);
    char open_quote = 0;
    while (*text) {
        if (isspace((unsigned char)*text)) {
            text++;
        } else if (text[0] == '\\' && text[1] == '\n') {
            text += 2;
        } else {
            open_quote = read_word(&text, word);
            strvec_add(words, word);
        }
    }
    free(word);
    return !open_quote || error_usage(error, "a quote (%c) is not closed", open_quote);
}

char *words_quote(const char *word)
{
    bool plain = *word != '\0';
    for (const char *next = word; *next; next++)
        plain = plain && (isalnum((unsigned char)*next) || strchr("%+,-./:=@_", *next));
    if (plain)
        return mem_strdup(word);

    struct strvec pieces = {0};
    strvec_split(&pieces, word, "'");
    char *inside = strvec_join(&pieces, "'\\''");
    char *quoted = mem_format("'%s'", inside);
    free(inside);
    strvec_clear(&pieces);
    return quoted;
}

char *words_join(const struct strvec *words)
{
    struct strvec quoted = {0};
    for (size_t index = 0; index < words->count; index++)
        strvec_take(&quoted, words_quote(words->items[index]));
    char *text = strvec_join(&quoted, " ");
    strvec_clear(&quoted);
    return text;
}
