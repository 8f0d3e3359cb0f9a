#include "stages/modelling.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/numbering.h"
#include "formats/pdb_write.h"
#include "protein/confidence.h"
#include "protein/relax.h"

static const float *floats(const Record *frames, const char *name) {
    return record_find(frames, name)->data;
}

static bool prepare_relaxation(Result *result, const Record *frames, Error *error) {
    if (record_find(frames, "residue_logits")->shape[1] != RESIDUE_LOGITS)
        return error_set(error, "the folder does not give the %d logits for each residue that relaxation reads",
                         RESIDUE_LOGITS);
    Prediction prediction = {floats(frames, "rotation"), floats(frames, "ca"), floats(frames, "residue_logits"),
                             floats(frames, "restraints")};
    return target_create(&result->target, &result->network.chain, &prediction, error);
}

bool result_create(Result *result, const Record *frames, Error *error) {
    *result = (Result){.network.chain = chain_create(record_get(frames, "sequence"))};
    result->count = (int)record_integer(frames, "decoys", 1);
    Chain *chain = &result->network.chain;
    record_copy_metadata(&result->network.about, frames);
    chain_place_backbone(chain, floats(frames, "rotation"), floats(frames, "ca"));
    for (int i = 0; i < chain->length; i++)
        chain->residues[i].confidence = floats(frames, "plddt")[i];
    const char *curve = record_get(frames, "plddt_curve");
    bool done = numbering_apply(frames, chain, error) &&
                (!curve || confidence_calibrate(chain, curve, error)) &&
                (!text_equal(record_get(frames, "format"), "pdb") || pdb_can_hold(chain, error)) &&
                (!record_find(frames, "restraints") || prepare_relaxation(result, frames, error));
    if (!done)
        result_destroy(result);
    return done;
}

static Record *add_model(Result *result, int place, Chain chain) {
    Candidate *model = &result->models[place];
    model->chain = chain;
    record_copy_metadata(&model->about, &result->network.about);
    record_set(&model->about, "ptm", "%.3f", confidence_tm_score(&chain));
    return &model->about;
}

void result_finish(Result *result) {
    result->models = NEW(Candidate, result->count);
    if (!result->target.length) {
        add_model(result, 0, chain_copy(&result->network.chain));
        result->count = 1;
        return;
    }
    Decoy *decoys = NEW(Decoy, result->count);
    int starts = relax_fold(&result->target, &result->network.chain, decoys, result->count);
    for (int k = 0; k < result->count; k++) {
        Record *about = add_model(result, k, decoys[k].chain);
        record_set(about, "start", "%d", decoys[k].start);
        record_set(about, "starts", "%d", starts);
        record_set(about, "energy", "%.1f", decoys[k].energy);
        record_set(about, "misfit", "%.3f", decoys[k].misfit);
    }
    free(decoys);
    target_destroy(&result->target);
}

static void candidate_destroy(Candidate *candidate) {
    record_destroy(&candidate->about);
    chain_destroy(&candidate->chain);
}

void result_destroy(Result *result) {
    for (int k = 0; result->models && k < result->count; k++)
        candidate_destroy(&result->models[k]);
    free(result->models);
    candidate_destroy(&result->network);
    target_destroy(&result->target);
    *result = (Result){};
}
