/* File names from records' ids: safe, bounded, and never the same twice in a run. */
#pragma once

#include "base/common.h"

typedef struct {
    struct json_t *taken; /* zero is an empty set */
} Names;

/* A name without folder or ending, for free(). It is the id, if that is safe and still free, followed by
 * `suffix`. A later claim of the same name gets _2, _3 and so on after the id, and stderr says so. */
char *names_claim(Names *names, const char *id, const char *suffix);

/* The same in two steps. A name with a family also keeps NAME.rank2, NAME.sample1 and so on from other ids. */
char *names_reserve(Names *names, const char *id, bool has_family);
void names_tell_change(const char *id, const char *suffix, const char *name);

void names_destroy(Names *names);
