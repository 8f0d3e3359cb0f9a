/* What tdf-fetch does. */
#pragma once

#include "base/error.h"

typedef struct {
    const char
        *from; /* a folder that has the files, or nullptr to look in Hugging Face's cache and then download */
    const char *cache; /* nullptr for the default */
    bool quiet;
} Fetch;

bool fetch_language(const char *model, const Fetch *fetch, Error *error);
