/* usage: atoms [--count] FILE...
 * Prints every atom that the structure reader finds or, to time it, just each entry's number of chains. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/structure.h"

static void print_chain(const Chain *chain) {
    for (const Residue *residue = chain->residues; residue < chain->residues + chain->length; residue++)
        for (int slot = 0; slot < RESIDUE_MOST_ATOMS; slot++)
            if (chain_has_atom(residue, slot))
                printf("%s\t%d%.1s\t%c\t%s\t%.3f\t%.3f\t%.3f\n", chain->name, residue->number,
                       &residue->insertion, RESIDUE_LETTERS[residue->kind],
                       residue_atom_name(residue_type(residue->kind)->atoms[slot]), residue->atoms[slot].x,
                       residue->atoms[slot].y, residue->atoms[slot].z);
}

static bool print_file(const char *path, bool count, Error *error) {
    StructureReader reader = {.input = input_open(path, error)};
    ReadResult result = reader.input ? READ_OK : READ_ERROR;
    while (result == READ_OK) {
        Structure structure = {};
        result = structure_read(&reader, &structure, error);
        if (result == READ_OK && count)
            printf("%d\n", structure.count);
        for (int k = 0; result == READ_OK && !count && k < structure.count; k++)
            print_chain(&structure.chains[k]);
        structure_destroy(&structure);
    }
    input_close(reader.input);
    return result == READ_END;
}

int main(int argc, char **argv) {
    bool count = text_equal(argv[1], "--count");
    Error error;
    for (int k = 1 + count; k < argc; k++)
        if (!print_file(argv[k], count, &error)) {
            error_report("%s", error.message);
            return EXIT_FAILURE;
        }
    return EXIT_SUCCESS;
}
