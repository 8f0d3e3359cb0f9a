#include "formats/provenance.h"

#include <jansson.h>

#include "base/text.h"

const char *const PROVENANCE_KEYS[] = {
    "id",          "description", "range",  "model",   "digest", "precision",     "sampler", "steps",
    "temperature", "seed",        "sample", "samples", "rank",   "folder_digest", NULL,
};

const char PROVENANCE_CONFIDENCE[] =
    "B-factors hold pLDDT: each residue's predicted lDDT-CA, from 0 (no confidence) to 100.";

json_t *provenance_value(const Record *about, const char *key) {
    static const char *const NUMBERS[] = {"steps", "temperature", "seed", "sample", "samples", "rank"};
    const char *text = record_get(about, key);
    int64_t whole;
    double real;
    for (int k = 0; k < COUNT(NUMBERS); k++)
        if (text_equal(key, NUMBERS[k]) && text_to_real(text, &real))
            return text_to_integer(text, &whole) ? json_integer(whole) : json_real(real);
    return json_string(text);
}
