#include "formats/summary.h"

#include <jansson.h>

#include "formats/provenance.h"

static json_t *hundredths(double value) {
    return json_real(round(100 * value) / 100);
}

void summary_write(FILE *file, const Chain *chain, const Record *about) {
    json_t *summary = json_pack("{s:s}", "program", "TDFold " TDFOLD_VERSION), *plddt = json_array();
    for (const char *const *key = PROVENANCE_KEYS; *key; key++)
        if (record_get(about, *key))
            json_object_set_new(summary, *key, provenance_value(about, *key));
    for (int i = 0; i < chain->length; i++)
        json_array_append_new(plddt, hundredths(chain->residues[i].confidence));
    json_object_set_new(summary, "sequence", json_string(record_get(about, "sequence")));
    json_object_set_new(summary, "mean_plddt", hundredths(chain_mean_confidence(chain)));
    json_object_set_new(summary, "plddt", plddt);
    json_dumpf(summary, file, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    fputc('\n', file);
    json_decref(summary);
}
