#include "formats/names.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { LONGEST_STEM = 120 }; /* bytes: leaves room for suffixes within any file system's 255 */

static char *safe_stem(const char *id) {
    char *stem = text_format("%.*s", (int)text_fit(id, LONGEST_STEM), *id ? id : "_");
    for (char *c = stem; *c; c++) {
        bool letter = isalnum((unsigned char)*c) || (*c & 0x80);
        if (!letter && (c == stem || !strchr(".-+", *c)))
            *c = '_';
    }
    return stem;
}

/* Case is ignored, as some file systems ignore it. */
static char *key_of(const char *name) {
    char *key = text_copy(name);
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return key;
}

char *names_claim(Names *names, const char *id, const char *suffix) {
    if (!names->taken)
        names->taken = json_object();
    char *stem = safe_stem(id), *name = text_format("%s%s", stem, suffix), *key = key_of(name);
    json_t *uses =
        json_object_get(names->taken, key); /* remembers the last number, so that no claim searches */
    while (json_object_get(names->taken, key)) {
        json_integer_set(uses, json_integer_value(uses) + 1);
        free(name);
        free(key);
        name = text_format("%s_%lld%s", stem, (long long)json_integer_value(uses), suffix);
        key = key_of(name);
    }
    if (uses)
        error_report("%.*s: an earlier record has that file name, so this one is %s", (int)text_fit(id, 80), id,
                     name);
    json_object_set_new_nocheck(names->taken, key, json_integer(1));
    free(key);
    free(stem);
    return name;
}

void names_destroy(Names *names) {
    json_decref(names->taken);
    names->taken = NULL;
}
