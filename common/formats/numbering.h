/* What a record's metadata says of its chain's name and its residues' numbers.
 *
 * `range` is A-B for a part of a longer sequence. `chain` and `numbers` are a structure's own: the numbers are
 * runs, with an insertion code after a colon, as in "-2-52 52:A 53-80". */
#pragma once

#include "formats/record.h"
#include "protein/chain.h"

/* The number of the first residue in the sequence that the record was cut from. */
int numbering_first(const Record *record);

void numbering_store(Record *record, const Chain *chain);

/* Names and numbers a chain of the record's sequence. */
bool numbering_apply(const Record *record, Chain *chain, Error *error);
