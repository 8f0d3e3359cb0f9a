#include "stages/convert.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/numbering.h"
#include "formats/planes.h"
#include "protein/doubt.h"

static bool is_too_long(const Chain *chain, Error *error) {
    return chain->length > LONGEST_CHAIN &&
           !error_set(error, "chain %s has %d residues, and TDFold takes at most %d", chain->name,
                      chain->length, LONGEST_CHAIN);
}

const Chain *convert_best_chain(const Structure *structure, const char *name, const Chain *like, int *partner,
                                Alignment *alignment, Error *error) {
    const Chain *first = structure_chain(structure, name, error), *best = nullptr;
    if (!first || is_too_long(like, error))
        return nullptr;
    int *trial = NEW(int, like->length);
    for (const Chain *chain = first; chain < (name ? first + 1 : structure->chains + structure->count);
         chain++) {
        if ((best && chain->length <= alignment->identical) || is_too_long(chain, error))
            continue;
        Alignment other = align_chains(like, chain, trial);
        if (!best || (align_is_significant(other) &&
                      (other.identical > alignment->identical || !align_is_significant(*alignment)))) {
            best = chain, *alignment = other;
            memcpy(partner, trial, like->length * sizeof *trial);
        }
    }
    free(trial);
    return best;
}

static bool has_backbone(const Chain *chain, Error *error) {
    int whole = 0;
    for (int i = 0; i < chain->length; i++)
        whole += geometry_can_measure(&chain->residues[i]);
    return whole >= SHORTEST_CHAIN ||
           error_set(
               error,
               "chain %s has no usable backbone: %d of its %d residues have N, CA and C, and geometry needs %d",
               chain->name, whole, chain->length, SHORTEST_CHAIN);
}

static const Chain *first_with_backbone(const Structure *structure, const char *name, Error *error) {
    for (int k = 0; !name && k < structure->count; k++)
        if (has_backbone(&structure->chains[k], error))
            return &structure->chains[k];
    return structure_chain(structure, name, error);
}

static bool measure(const Chain *chain, Record *record, Error *error) {
    char *sequence = NEW(char, chain->length + 1);
    for (int i = 0; i < chain->length; i++)
        sequence[i] = RESIDUE_LETTERS[chain->residues[i].kind];
    record_set(record, "sequence", "%s", sequence);
    free(sequence);
    if (!has_backbone(chain, error) || !planes_create(record, chain->length, error))
        return false;
    Geometry geometry = kind_geometry(record);
    numbering_store(record, chain);
    geometry_of_chain(&geometry, chain);
    geometry_reconcile(&geometry);
    return true;
}

bool convert_alone(const Item *item, const char *name, Record *geometry, Error *error) {
    record_copy_metadata(geometry, &item->record);
    if (!item_is_structure(item))
        return planes_copy(geometry, &item->record, error);
    const Chain *chain = first_with_backbone(&item->structure, name, error);
    return chain && measure(chain, geometry, error);
}

/* `own` is the geometry of `chain`. */
static bool project(const Record *own, const Chain *chain, const Chain *target, const int *partner,
                    Alignment alignment, Record *record, Error *error) {
    if (!planes_create(record, target->length, error))
        return false;
    Geometry geometry = kind_geometry(record), from = kind_geometry(own);
    record_set(record, "identity", "%.3f", 1 - (double)alignment.different / alignment.paired);
    record_set(record, "coverage", "%.3f", (double)alignment.paired / target->length);
    geometry_project(&geometry, &from, partner);
    doubt_homologue(&geometry, target, chain, partner, alignment);
    geometry_reconcile(&geometry);
    return true;
}

static bool align_onto(const Item *item, const char *name, Record *record, Error *error) {
    bool is_structure = item_is_structure(item);
    Chain target = chain_create(record_get(record, "sequence"));
    Chain bare = chain_create(is_structure ? "" : record_get(&item->record, "sequence"));
    Structure structure = is_structure ? item->structure : (Structure){.chains = &bare, .count = 1};
    int *partner = NEW(int, target.length);
    Alignment alignment;
    Record own = {};
    const Chain *chain =
        convert_best_chain(&structure, is_structure ? name : nullptr, &target, partner, &alignment, error);
    bool done = chain &&
                (align_is_significant(alignment) ||
                 error_set(error, "its sequence is not like that of %.80s (the best alignment has E = %.2g)",
                           item_id(item), alignment.expect)) &&
                (!is_structure || measure(chain, &own, error)) &&
                project(is_structure ? &own : &item->record, chain, &target, partner, alignment, record, error);
    if (done && is_structure)
        record_set(record, "source_chain", "%s", chain->name);
    record_destroy(&own);
    free(partner);
    chain_destroy(&bare);
    chain_destroy(&target);
    return done;
}

bool convert_onto(const Item *item, const char *name, const Record *target, Record *geometry, Error *error) {
    record_copy_metadata(geometry, target);
    record_set(geometry, "source", "%s", item_id(item));
    const char *wanted = record_get(target, "sequence"), *own = record_get(&item->record, "sequence");
    bool alignable = planes_have_sequence(target) && (!own || planes_have_sequence(&item->record));
    if (alignable && !text_equal(own, wanted))
        return align_onto(item, name, geometry, error);
    if (own && strlen(own) == strlen(wanted))
        return planes_copy(geometry, &item->record, error);
    return error_set(
        error,
        "its %zu residues cannot be paired with those of %.80s, as one of the two has no sequence to align",
        strlen(wanted), item_id(item));
}
