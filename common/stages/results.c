#include "stages/results.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/numbering.h"
#include "formats/pdb_write.h"
#include "formats/provenance.h"

static void result_destroy(Result *result) {
    record_destroy(&result->about);
    chain_destroy(&result->chain);
}

bool result_create(Result *result, const Record *frames, Error *error) {
    *result = (Result){.chain = chain_create(record_get(frames, "sequence"))};
    record_copy_metadata(&result->about, frames);
    chain_place_backbone(&result->chain, record_find(frames, "rotation")->data,
                         record_find(frames, "ca")->data);
    const float *plddt = record_find(frames, "plddt")->data;
    for (int i = 0; i < result->chain.length; i++)
        result->chain.residues[i].confidence = plddt[i];
    if (numbering_apply(frames, &result->chain, error) && pdb_can_hold(&result->chain, error))
        return true;
    result_destroy(result);
    return false;
}

static void write_model(FILE *file, const Result *result) {
    pdb_write(file, &result->chain, &result->about);
}

static json_t *hundredths(double value) {
    return json_real(round(100 * value) / 100);
}

static void write_summary(FILE *file, const Result *result) {
    json_t *summary = json_pack("{s:s}", "program", "TDFold " TDFOLD_VERSION), *plddt = json_array();
    for (const char *const *key = PROVENANCE_KEYS; *key; key++)
        if (record_get(&result->about, *key))
            json_object_set_new(summary, *key, provenance_value(&result->about, *key));
    for (int i = 0; i < result->chain.length; i++)
        json_array_append_new(plddt, hundredths(result->chain.residues[i].confidence));
    json_object_set_new(summary, "sequence", json_string(record_get(&result->about, "sequence")));
    json_object_set_new(summary, "mean_plddt", hundredths(chain_mean_confidence(&result->chain)));
    json_object_set_new(summary, "plddt", plddt);
    json_dumpf(summary, file, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    fputc('\n', file);
    json_decref(summary);
}

static bool write_file(const char *stem, const char *ending, void (*write)(FILE *, const Result *),
                       const Result *result, Error *error) {
    char *path = text_format("%s%s", stem, ending);
    Output output;
    bool done = output_open(&output, path, error);
    if (done) {
        write(output.file, result);
        done = output_close(&output, error);
    }
    free(path);
    return done;
}

static bool write_result(Results *results, Result *result, int rank, Error *error) {
    record_set(&result->about, "rank", "%d", rank);
    if (!results->settings->outdir) {
        write_model(results->output->file, result);
        return output_flush(results->output, error);
    }
    char *suffix = rank > 1 ? text_format(".rank%d", rank) : text_copy("");
    char *name = names_claim(&results->names, record_get(&result->about, "id"), suffix);
    char *stem = text_format("%s/%s", results->settings->outdir, name);
    bool done = write_file(stem, ".pdb", write_model, result, error) &&
                write_file(stem, ".json", write_summary, result, error);
    free(stem);
    free(name);
    free(suffix);
    return done;
}

static int64_t sample_of(const Result *result) {
    return record_integer(&result->about, "sample", 1);
}

static int best_first(const void *first, const void *second) {
    const Result *a = first, *b = second;
    float lead = chain_mean_confidence(&a->chain) - chain_mean_confidence(&b->chain);
    return lead != 0 ? (lead < 0) - (lead > 0) : (sample_of(a) > sample_of(b)) - (sample_of(a) < sample_of(b));
}

static void drop_held(Results *results) {
    while (results->count)
        result_destroy(&results->held[--results->count]);
}

bool results_flush(Results *results, Error *error) {
    if (results->count)
        qsort(results->held, results->count, sizeof(Result), best_first);
    bool done = true;
    for (int k = 0; done && k < results->count; k++)
        done = write_result(results, &results->held[k], k + 1, error);
    drop_held(results);
    return done;
}

static bool same(const Result *a, const Result *b, const char *key) {
    return text_equal(record_get(&a->about, key), record_get(&b->about, key));
}

bool results_add(Results *results, Result result, Error *error) {
    const Result *before = results->count ? &results->held[results->count - 1] : NULL;
    bool continues = before && same(before, &result, "id") && same(before, &result, "sequence") &&
                     sample_of(before) < sample_of(&result);
    bool done = continues || results_flush(results, error);
    *APPEND(results->held, results->count) = result;
    bool complete = sample_of(&result) >= record_integer(&result.about, "samples", 1);
    return done && (!complete || results_flush(results, error));
}

void results_destroy(Results *results) {
    drop_held(results);
    free(results->held);
    names_destroy(&results->names);
}
