/* Writes a model as one whole PDB entry, every line 80 columns. */
#pragma once

#include <stdio.h>

#include "formats/record.h"
#include "protein/chain.h"

/* Whether the format's columns have room for the chain's name, numbers and coordinates. */
bool pdb_can_hold(const Chain *chain, Error *error);

/* `about` gives the title (its id and description) and, from PROVENANCE_KEYS, the remarks. */
void pdb_write(FILE *file, const Chain *chain, const Record *about);
