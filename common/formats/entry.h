/* What the PDB and mmCIF readers share: the lines that they take, and the entry that they fill atom by atom. */
#pragma once

#include "formats/structure.h"

enum { SITE_NAME = 8 };

/* An atom as the file gives it. Names are padded with zeros. */
typedef struct {
    char atom[SITE_NAME], residue[SITE_NAME], chain[SITE_NAME];
    int number;
    char insertion; /* 0 for none */
    bool alternate, hetero;
    bool after_break; /* the format has said that a chain ended before this atom */
    Vec3 at;
    float b_factor;
} Site;

/* Why a residue might belong to its chain. */
typedef enum { CLAIM_NONE, CLAIM_MODIFIED, CLAIM_UNLISTED, CLAIM_AMINO_ACID } Claim;

typedef struct {
    Chain chain;
    Claim *claims; /* for each residue */
} Draft;

/* Zero is an empty entry. */
typedef struct {
    char *id, *code; /* as TDFold writes it, and as the PDB does; nullptr if absent */
    size_t id_length;
    int rank;
    bool measured;
    long sites;
    Draft *drafts;
    int count;
    struct json_t *latest; /* the last draft of each name, by its index */
    int residues;          /* in all of them */

    Site first; /* of the residue in hand */
    int kind, slot;
    Claim claim;
    Residue *residue; /* nullptr until it has an atom that a protein can have */
} Entry;

/* False if the atom is too far out, or the entry grows too large. */
bool entry_add(Entry *entry, const Site *site, Error *error);

/* Moves the protein chains to the structure, and frees the rest. */
void entry_finish(Entry *entry, Structure *structure);

/* Moves the reader to its next line. */
void entry_next_line(StructureReader *reader);

/* A decimal number, which spaces may surround. */
bool entry_number(const char *text, size_t length, double *value);

/* A long id comes in pieces. */
void entry_extend_id(Entry *entry, const char *piece, size_t length);

/* Notes the experimental method, from the line that names it. */
void entry_set_method(Entry *entry, const char *line);

/* Each reads from the reader's line to the end of the entry. */
bool pdb_read(StructureReader *reader, Entry *entry, Error *error);
bool cif_read(StructureReader *reader, Entry *entry, Error *error);
