/* Protein chains from PDB and mmCIF files, as they are deposited and as programs write them. tdf-geom(1) says
 * which models, residues and atoms count. */
#pragma once

#include "formats/input.h"
#include "protein/chain.h"

/* One entry's first model. A chain holds the residues that have a CA, with that atom's B-factor as their
 * confidence; their other atoms may be absent. Zero is an empty structure. */
typedef struct {
    char *id;      /* the one that TDFold wrote in it; else a lone entry's file name; else its own code */
    int rank;      /* among the models of that id; 0 if it gives none */
    bool measured; /* it names an experimental method, so its B-factors are not pLDDT */
    Chain *chains;
    int count; /* 0 for an entry without protein */
} Structure;

void structure_destroy(Structure *structure);

/* Set `input`, and leave the rest zero. */
typedef struct {
    Input *input;
    long line_number, count; /* lines and entries read */
    char *line;              /* the first that is not yet used; nullptr at the end */
    size_t length;
} StructureReader;

/* The next of the entries that lie end to end in the input. An input with none is an error, and no entry can be
 * read after an error. The structure is the caller's to destroy, whatever the result. */
ReadResult structure_read(StructureReader *reader, Structure *structure, Error *error);

/* The chain of that name or, for nullptr, the first of SHORTEST_CHAIN residues or more. */
const Chain *structure_chain(const Structure *structure, const char *name, Error *error);

extern const char *const STRUCTURE_ENDINGS[]; /* up to a nullptr */

bool structure_is_file_name(const char *name); /* it has one of those, with or without .gz, in either case */
