/* The kinds of record, and the tensors that each holds. */
#pragma once

#include "base/options.h"
#include "formats/record.h"
#include "protein/geometry.h"

/* In the order of the pipeline, up to KIND_FRAMES. */
typedef enum {
    KIND_SEQUENCE,
    KIND_EMBEDDING,
    KIND_LATENT,
    KIND_GEOMETRY,
    KIND_FEATURES,
    KIND_FRAMES,
    KIND_CHAIN,
    KIND_WEIGHTS,
    KIND_ERROR,
    KIND_UNKNOWN
} Kind;

const char *kind_name(Kind kind);
Kind kind_of(const Record *record);
void kind_set(Record *record, Kind kind);

/* Empties the record of all but its id and sample, and makes it an error record of the running tool. */
void kind_make_error(Record *record, const char *message);

/* Whether a record of the pipeline has an id, a sequence that can be folded, and tensors to match: the right
 * types and shapes, finite numbers, and bins within range. */
bool kind_check(const Record *record, Error *error);

/* Cuts a sequence record, with its evidence, down to a range of its residues, counted from 1. */
bool kind_crop(Record *record, Range range, Error *error);

/* Lends `to` the tensors that tdf-msa gave `from`. They travel as far as the geometry, so that threading and a
 * second pass still have them. */
void kind_carry_alignment(Record *to, const Record *from);

/* The planes of a geometry record that has passed kind_check. */
Geometry kind_geometry(const Record *record);
