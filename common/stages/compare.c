#include "stages/compare.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "protein/agreement.h"
#include "protein/lddt.h"
#include "protein/tmalign.h"
#include "protein/tmscore.h"
#include "stages/convert.h"

static const char STRUCTURE_HEADER[] =
    "id\ttm\tgdt_ts\tlddt\trmsd\tlddt_all\tplddt\tlength\tpaired\tidentity\trank\n";
static const char GEOMETRY_HEADER[] = "id\tprecision_l\tprecision_l2\tprecision_l5\tdist_error\tomega_"
                                      "error\ttheta_error\tphi_error\tlength\tcontacts\tsample\n";

const char *compare_header(const Item *model, const Item *native) {
    return item_is_structure(model) && item_is_structure(native) ? STRUCTURE_HEADER : GEOMETRY_HEADER;
}

static char *score_chains(const Chain *model, const Chain *native, const int *partner, int rank) {
    TmScore score = tmscore_chains(native, model, partner);
    Alignment alignment = align_count(native, model, partner);
    double confidence = 0, paired = MAX(alignment.paired, 1);
    for (int i = 0; i < native->length; i++)
        confidence += partner[i] < 0 ? 0 : model->residues[partner[i]].confidence;
    return text_format("%.4f\t%.4f\t%.4f\t%.3f\t%.4f\t%.2f\t%d\t%d\t%.3f\t%d", score.tm, score.gdt_ts,
                       lddt(native, model, partner, LDDT_CA, nullptr), score.rmsd,
                       lddt(native, model, partner, LDDT_ALL_ATOMS, nullptr), confidence / paired,
                       native->length, alignment.paired, alignment.identical / paired, MAX(rank, 1));
}

static char *compare_structures(const Structure *models, const Structure *natives,
                                const ScoreSettings *settings, Error *error) {
    const Chain *model = structure_chain(models, settings->model_chain, error);
    if (!model)
        return nullptr;
    int *forward = NEW(int, model->length), *partner = nullptr;
    Alignment alignment;
    const Chain *native = convert_best_chain(natives, settings->chain, model, forward, &alignment, error);
    char *fields = nullptr;
    if (!native) {
        error_prefix(error, "against %.80s", natives->id);
    } else if (settings->pairing == PAIRING_SEQUENCE && !align_is_significant(alignment)) {
        error_set(error,
                  "its sequence is not like that of %.80s; --align structure pairs residues by their places",
                  natives->id);
    } else {
        partner = NEW(int, native->length);
        if (settings->pairing == PAIRING_STRUCTURE)
            tmalign_chains(native, model, partner);
        else
            align_invert(forward, model->length, partner, native->length);
        fields = score_chains(model, native, partner, models->rank);
    }
    free(partner);
    free(forward);
    return fields;
}

/* Takes `fields` over. What cannot be computed is NA, as R and pandas read it. */
static char *append(char *fields, float value, int decimals) {
    char *longer =
        isnan(value) ? text_format("%sNA\t", fields) : text_format("%s%.*f\t", fields, decimals, value);
    free(fields);
    return longer;
}

static char *score_geometries(const Record *model, const Record *native) {
    Geometry own = kind_geometry(model), other = kind_geometry(native);
    Agreement agreement = agreement_of(&own, &other);
    char *figures = text_copy("");
    for (int depth = 0; depth < AGREEMENT_DEPTHS; depth++)
        figures = append(figures, agreement.precision[depth], 4);
    for (Plane map = 0; map < MAPS; map++)
        figures = append(figures, agreement.error[map], map == PLANE_DIST ? 3 : 2);
    char *fields = text_format("%s%d\t%d\t%lld", figures, agreement.known, agreement.contacts,
                               (long long)record_integer(model, "sample", 1));
    free(figures);
    return fields;
}

char *compare_items(const Item *model, const Item *native, const ScoreSettings *settings, Error *error) {
    if (compare_header(model, native) == STRUCTURE_HEADER)
        return compare_structures(&model->structure, &native->structure, settings, error);
    Record own = {}, other = {};
    bool sound = (settings->pairing == PAIRING_SEQUENCE ||
                  error_set(error, "--align structure needs two structures, not a geometry")) &&
                 convert_alone(model, settings->model_chain, &own, error) &&
                 convert_onto(native, settings->chain, &own, &other, error);
    char *fields = sound ? score_geometries(&own, &other) : nullptr;
    record_destroy(&own);
    record_destroy(&other);
    return fields;
}
