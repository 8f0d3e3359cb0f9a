/* Prints every atom that the structure reader finds in a file, for tests/oracles/structures.py. */
#include <stdio.h>
#include <stdlib.h>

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

int main(int argc, char **argv) {
    Error error;
    StructureReader reader = {.input = input_open(argc > 1 ? argv[1] : "-", &error)};
    ReadResult result = reader.input ? READ_OK : READ_ERROR;
    while (result == READ_OK) {
        Structure structure = {0};
        result = structure_read(&reader, &structure, &error);
        for (int k = 0; result == READ_OK && k < structure.count; k++)
            print_chain(&structure.chains[k]);
        structure_destroy(&structure);
    }
    input_close(reader.input);
    if (result == READ_ERROR)
        error_report("%s", error.message);
    return result == READ_ERROR ? EXIT_FAILURE : EXIT_SUCCESS;
}
