/* Alignments as A3M, A2M, aligned FASTA or Stockholm. tdf-msa(1) lists what is accepted. */
#pragma once

#include "formats/input.h"
#include "formats/record.h"
#include "protein/msa.h"

extern const char *const MSA_ENDINGS[]; /* up to a nullptr */

bool msa_is_file_name(const char *name); /* it has one of those, with or without .gz */

/* The first row is the query. `query` becomes its sequence record. Both start empty, and are the caller's to
 * destroy whatever the result. */
bool msa_read(Input *input, Msa *msa, Record *query, Error *error);
