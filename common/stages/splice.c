#include "stages/splice.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/numbering.h"
#include "formats/planes.h"

/* Takes one range and the comma after it. */
static bool next_range(const char **text, long *first, long *last) {
    char *middle, *end;
    *first = strtol(*text, &middle, 10);
    *last = *middle == '-' ? strtol(middle + 1, &end, 10) : (end = middle, *first);
    bool sound = middle > *text && end != middle + 1 && *first <= *last && (!*end || (*end == ',' && end[1]));
    *text = end + (*end == ',');
    return sound;
}

bool splice_are_residues(const char *text) {
    for (long first, last; text && *text;)
        if (!next_range(&text, &first, &last))
            return false;
    return true;
}

static bool choose_residues(const char *text, const Chain *chain, bool *chosen, Error *error) {
    memset(chosen, !text, chain->length);
    for (long first, last; text && *text && next_range(&text, &first, &last);) {
        int least = chain->residues[0].number, most = least;
        for (int i = 0; i < chain->length; i++) {
            int number = chain->residues[i].number;
            chosen[i] |= number >= first && number <= last;
            least = MIN(least, number), most = MAX(most, number);
        }
        if (least > first || most < last)
            return error_set(error,
                             "--residues %ld-%ld passes the ends of the chain, which is numbered %d to %d",
                             first, last, least, most);
    }
    return true;
}

bool splice_into(Record *record, const Record *base, const char *residues, const char *maps, Error *error) {
    Geometry part = kind_geometry(record);
    Chain chain = chain_create(record_get(record, "sequence"));
    bool *chosen = NEW(bool, chain.length), chosen_maps[MAPS];
    Record spliced = {};
    record_copy_metadata(&spliced, record);
    record_set(&spliced, "spliced", "%s of %s", maps ? maps : "all maps", residues ? residues : "all residues");
    bool done = geometry_parse_maps(maps, chosen_maps) && numbering_apply(record, &chain, error) &&
                choose_residues(residues, &chain, chosen, error) &&
                (base && kind_of(base) == KIND_GEOMETRY ? planes_copy(&spliced, base, error)
                                                        : planes_create(&spliced, chain.length, error));
    if (done) {
        Geometry whole = kind_geometry(&spliced);
        geometry_splice(&whole, &part, chosen, chosen_maps);
        geometry_reconcile(&whole);
    }
    record_destroy(record);
    *record = spliced;
    free(chosen);
    chain_destroy(&chain);
    return done;
}
