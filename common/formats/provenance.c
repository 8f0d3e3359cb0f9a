#include "formats/provenance.h"

#include <jansson.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *const PROVENANCE_KEYS[] = {
    "id",      "description",   "range",       "templates", "msa_rows",    "msa_effective", "model",  "lora",
    "digest",  "precision",     "sampler",     "steps",     "temperature", "guidance",      "seed",   "sample",
    "samples", "folder_digest", "plddt_curve", "format",    "relaxed",     "decoys",        "starts", "start",
    "energy",  "misfit",        "ptm",         "rank",      nullptr,
};

const char PROVENANCE_CONFIDENCE[] =
    "B-factors hold pLDDT: each residue's predicted lDDT-CA, from 0 (no confidence) to 100.";

json_t *provenance_value(const Record *about, const char *key) {
    static const char *const NUMBERS[] = {
        "msa_rows", "msa_effective", "guidance", "steps", "temperature", "guidance", "seed", "sample",
        "samples",  "decoys",        "starts",   "start", "energy",      "misfit",   "ptm",  "rank"};
    const char *text = record_get(about, key);
    int64_t whole;
    double real;
    for (int k = 0; k < COUNT(NUMBERS); k++)
        if (text_equal(key, NUMBERS[k]) && text_to_real(text, &real))
            return text_to_integer(text, &whole) ? json_integer(whole) : json_real(real);
    return json_string(text);
}

char *provenance_title(const Record *about) {
    const char *description = record_get_or(about, "description", "");
    return text_format("%s%s%s", record_get_or(about, "id", ""), *description ? " " : "", description);
}

char *provenance_ascii(const char *text) {
    char *result = NEW(char, 3 * strlen(text) + 1), *end = result;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        end += sprintf(end, *c < ' ' || *c > '~' ? "%%%02X" : "%c", *c);
    return result;
}
