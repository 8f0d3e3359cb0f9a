#include "stages/results.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/cif_write.h"
#include "formats/pdb_write.h"

ModelWriter *results_writer(ModelFormat format) {
    return format == MODEL_FORMAT_CIF ? cif_write : pdb_write;
}

static int64_t sample_of(const Result *result) {
    return record_integer(&result->network.about, "sample", 1);
}

/* Each sample has restraints of its own, so energies cannot rank samples. */
static int surest_first(const void *first, const void *second) {
    const Result *a = first, *b = second;
    float lead = chain_mean_confidence(&a->models[0].chain) - chain_mean_confidence(&b->models[0].chain);
    return lead != 0 ? (lead < 0) - (lead > 0) : (sample_of(a) > sample_of(b)) - (sample_of(a) < sample_of(b));
}

bool results_write(const Results *results, Row *row, Result *finished, int count, Error *error) {
    qsort(finished, count, sizeof(Result), surest_first);
    Candidate **models = nullptr;
    row->models = 0;
    row->plddt = round(100 * (double)chain_mean_confidence(&finished[0].models[0].chain)) / 100;
    for (int sample = 0; sample < count; sample++)
        for (int k = 0; k < finished[sample].count; k++) {
            Candidate *model = *APPEND(models, row->models) = &finished[sample].models[k];
            record_set(&model->about, "rank", "%d", row->models);
            if (!results->outdir.path)
                results_writer(results->format)(results->output->file, &model->chain, &model->about);
        }
    bool done = results->outdir.path ? outdir_write(&results->outdir, row, models, error)
                                     : output_flush(results->output, error);
    free(models);
    return done;
}

static void drop_sequence(Results *results) {
    while (results->count)
        result_destroy(&results->held[--results->count]);
    free(results->row.id);
    free(results->row.name);
    free(results->row.error);
    results->row = (Row){};
    results->sequence = 0;
}

bool results_end_sequence(Results *results, Error *error) {
    bool done =
        (!results->count || results_write(results, &results->row, results->held, results->count, error)) &&
        (!results->sequence || !results->outdir.path || outdir_list(&results->outdir, &results->row, error));
    drop_sequence(results);
    return done;
}

bool results_turn_to(Results *results, const Piece *piece, Error *error) {
    if (results->sequence == piece->sequence)
        return true;
    bool done = results_end_sequence(results, error);
    results->sequence = piece->sequence;
    results->row = (Row){text_copy(record_get_or(&piece->record, "id", "")),
                         .name = piece->name ? text_copy(piece->name) : nullptr, .length = piece->length};
    return done;
}

void results_hold(Results *results, Result finished) {
    *APPEND(results->held, results->count) = finished;
}

void results_destroy(Results *results) {
    drop_sequence(results);
    free(results->held);
    outdir_destroy(&results->outdir);
}
