/* Words as a shell reads and writes them, without any of its expansions. */
#ifndef RANKRUN_BASE_WORDS_H
#define RANKRUN_BASE_WORDS_H

#include "base/error.h"
#include "base/strvec.h"

/* Honours single quotes, double quotes and backslashes. */
bool words_split(const char *text, struct strvec *words, struct error *error);

/* Text that a shell, and words_split, read back as the same words. The caller frees it. */
char *words_quote(const char *word);
char *words_join(const struct strvec *words);

#endif
