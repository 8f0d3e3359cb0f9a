/* What a record's metadata says of its residues' numbers. */
#pragma once

#include "formats/record.h"
#include "protein/chain.h"

/* The number of the first residue in the sequence that the record was cut from. */
int numbering_first(const Record *record);

/* Numbers a chain of the record's sequence. */
bool numbering_apply(const Record *record, Chain *chain, Error *error);
