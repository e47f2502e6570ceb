/* The keys of a job file and the shapes of their values. job.schema.json tells editors the same. */
#ifndef RANKRUN_CONFIG_KEYS_H
#define RANKRUN_CONFIG_KEYS_H

#include "config/node.h"

enum shape {
    SHAPE_TEXT,
    SHAPE_FLAG,
    SHAPE_TEXTS,        /* one, or a list */
    SHAPE_TEXTS_OR_MAP, /* or a map of texts */
    SHAPE_MAP,          /* from any names to texts */
    SHAPE_MAP_OF_TEXTS, /* from any names to one text or a list */
    SHAPE_SECTION,      /* a map with known keys */
    SHAPE_SECTIONS,     /* a list of those */
};

struct key {
    const char *name;
    enum shape shape;
    const struct key *keys; /* a section's; ends with a row whose name is NULL */
};

/* The top level: its own keys and every option. The caller frees the table. */
struct key *keys_of_job(void);
/* NULL if there is none. */
const struct key *keys_find(const struct key *keys, const char *name);
/* The first unknown key or wrong shape is the error. */
bool keys_check(const struct node *root, struct error *error);

#endif
