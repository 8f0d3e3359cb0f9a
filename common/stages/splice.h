/* Which part of one geometry goes into another, from the options that say so. */
#pragma once

#include "formats/record.h"

/* Each option is nullptr for all. `residues` reads "1-80,95,100-120", in the base's numbers, and `maps`
 * "dist,phi". */
bool splice_are_residues(const char *residues);

/* Replaces `geometry` by `base` with that part of it put in. They have one sequence. A base that is no geometry
 * knows no pair. */
bool splice_into(Record *geometry, const Record *base, const char *residues, const char *maps, Error *error);
