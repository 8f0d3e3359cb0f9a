/* Writes the first template of tdf-thread's record as a model: the template's backbone under the sequence's
 * names and numbers. It writes nothing if there is no template. usage: template-model STREAM */
#include <stdlib.h>

#include "formats/kinds.h"
#include "formats/pdb_write.h"
#include "stages/source.h"

enum { BACKBONE_FLOATS = 9 };

static void write_template(const Record *record, const Array *backbones, const Array *match) {
    Chain chain = chain_create(record_get(record, "sequence"));
    size_t channels = (size_t)match->shape[match->rank - 1]; /* the first says whether a residue is aligned */
    for (int i = 0; i < chain.length; i++) {
        float atoms[BACKBONE_FLOATS];
        array_to_floats(backbones, (size_t)i * BACKBONE_FLOATS, BACKBONE_FLOATS, atoms);
        for (int slot = SLOT_N; slot <= SLOT_C && array_value(match, i * channels) != 0; slot++)
            chain_set_atom(&chain.residues[i], slot, vec3_load(atoms + 3 * slot));
    }
    pdb_write(stdout, &chain, record);
    chain_destroy(&chain);
}

int main(int argc, char **argv) {
    Source source = {.paths = {(const char **)argv + 1, argc - 1}};
    Record record = {};
    Error error;
    source_read(&source, &record);
    bool done = kind_of(&record) == KIND_SEQUENCE
                    ? kind_check(&record, &error)
                    : error_set(&error, "%s", record_get_or(&record, "error", "it takes a sequence record"));
    if (!done)
        error_report("%s", error.message);
    else if (record_find(&record, "template"))
        write_template(&record, record_find(&record, "template"), record_find(&record, "match"));
    record_destroy(&record);
    source_close(&source);
    return done && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
