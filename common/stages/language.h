/* A model's language model on disk. The model's metadata names its Hugging Face files and their checksums.
 * tdf-fetch puts those files in a folder of the cache, and beside them a prepared file, which holds the large
 * matrices as bytes and what is needed to notice later damage to any of them. */
#pragma once

#include "formats/record.h"

enum { SHA256_HEX = 64 };

typedef struct {
    char *name;
    char sha256[SHA256_HEX + 1];
} LanguageFile;

typedef struct {
    const char *repository, *revision; /* the model's own strings */
    LanguageFile *files;
    int count;
    char *folder;
} LanguageFiles;

/* `cache` may be nullptr, for $TDFOLD_CACHE, else tdfold in the user's cache folder. */
bool language_locate(LanguageFiles *language, const Record *model, const char *cache, Error *error);
void language_destroy(LanguageFiles *language);

/* Writes the prepared file from the others, which the caller has checked. */
bool language_prepare(const LanguageFiles *language, Error *error);

/* language_locate and language_open for the model `name`, with a message that says how to fetch what is
 * missing. If it is given, `*folder` is set, for free(). */
bool language_load(const char *name, const Record *model, const char *cache, bool prepared, Record *weights,
                   char **folder, Error *error);

/* Maps the prepared weights or the original ones, named as esm_load wants. Only a file whose size or time has
 * changed is read through to check it, unless `thorough`. */
bool language_open(const LanguageFiles *language, bool prepared, bool thorough, Record *weights, Error *error);
