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

/* For "a.rank2" or "a.sample2" the length of "a", else 0. */
static int family_length(const char *key) {
    const char *dot = strrchr(key, '.'), *word = dot ? dot + 1 : key;
    size_t letters = text_starts(word, "rank")     ? strlen("rank")
                     : text_starts(word, "sample") ? strlen("sample")
                                                   : 0;
    size_t digits = strspn(word + letters, "0123456789");
    return dot && letters && digits && !word[letters + digits] ? (int)(dot - key) : 0;
}

/* No name has a slash, so these keys are free to note that a name has a family, or looks like one's member. */
static const char HAS_FAMILY[] = "%.*s/family", HAS_LOOKALIKE[] = "%.*s/lookalike";

static bool take(json_t *taken, const char *name, bool has_family) {
    char *key = key_of(name);
    int length = (int)strlen(key), family = family_length(key);
    char *own_family = text_format(HAS_FAMILY, length, key),
         *own_lookalike = text_format(HAS_LOOKALIKE, length, key);
    char *other_family = text_format(HAS_FAMILY, family, key),
         *lookalike = text_format(HAS_LOOKALIKE, family, key);
    bool is_free = !json_object_get(taken, key) && !(has_family && json_object_get(taken, own_lookalike)) &&
                   !(family && json_object_get(taken, other_family));
    if (is_free)
        json_object_set_new_nocheck(taken, key, json_true());
    if (is_free && has_family)
        json_object_set_new_nocheck(taken, own_family, json_true());
    if (is_free && family)
        json_object_set_new_nocheck(taken, lookalike, json_true());
    free(lookalike);
    free(other_family);
    free(own_lookalike);
    free(own_family);
    free(key);
    return is_free;
}

/* The last number that each name was given is remembered, so that no claim searches. */
static char *claim(Names *names, const char *id, const char *suffix, bool has_family) {
    if (!names->taken)
        names->taken = json_object();
    char *stem = safe_stem(id), *name = text_format("%s%s", stem, suffix), *counter = text_format("%s/", name);
    long long number = MAX(json_integer_value(json_object_get(names->taken, counter)), 1);
    while (!take(names->taken, name, has_family)) {
        free(name);
        name = text_format("%s_%lld%s", stem, ++number, suffix);
        json_object_set_new_nocheck(names->taken, counter, json_integer(number));
    }
    free(counter);
    free(stem);
    return name;
}

char *names_reserve(Names *names, const char *id, bool has_family) {
    return claim(names, id, "", has_family);
}

void names_tell_change(const char *id, const char *suffix, const char *name) {
    char *stem = safe_stem(id);
    if (strlen(name) != strlen(stem) + strlen(suffix))
        error_report("%.*s: an earlier record has that file name, so this one is %s", (int)text_fit(id, 80), id,
                     name);
    free(stem);
}

char *names_claim(Names *names, const char *id, const char *suffix) {
    char *name = claim(names, id, suffix, false);
    names_tell_change(id, suffix, name);
    return name;
}

void names_destroy(Names *names) {
    json_decref(names->taken);
    names->taken = nullptr;
}
