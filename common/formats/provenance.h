/* What a model's file says of how it was made. */
#pragma once

#include "formats/record.h"

/* The metadata that goes into a model's file, where the record has it. The list ends with nullptr. */
extern const char *const PROVENANCE_KEYS[];

extern const char PROVENANCE_CONFIDENCE[]; /* what the B-factors are */

/* The value of one of those keys for a JSON file: a number where it is one by nature, else a string. */
struct json_t *provenance_value(const Record *about, const char *key);

/* The id and the description. For free(). */
char *provenance_title(const Record *about);

/* PDB and mmCIF files are ASCII, so other bytes are written as in a URL: é is %C3%A9. For free(). */
char *provenance_ascii(const char *text);
