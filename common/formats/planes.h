/* New geometry records. */
#pragma once

#include "formats/record.h"

/* Makes the record a geometry of `length` residues in which every pair is unknown. Unless the record has a
 * sequence, which must then be that long, it gets one of X's. */
bool planes_create(Record *record, int64_t length, Error *error);

/* The same, with the planes of another geometry record, reconciled. */
bool planes_copy(Record *record, const Record *from, Error *error);

/* Whether the record has more than those X's. */
bool planes_have_sequence(const Record *record);
