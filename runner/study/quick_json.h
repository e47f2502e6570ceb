/* json_loads for a journal's lines, on which jansson's own reader is several times slower. */
#ifndef RANKRUN_STUDY_QUICK_JSON_H
#define RANKRUN_STUDY_QUICK_JSON_H

#include <jansson.h>

/*
 * As json_loadb with no flags, for text that has a NUL after its `length` bytes. Takes the
 * reference to `spare`, an earlier line's value or NULL, and reuses the parts that nobody else
 * holds.
 */
json_t *quick_json_load(const char *text, size_t length, json_t *spare, json_error_t *problem);

#endif
