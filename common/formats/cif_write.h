/* Writes a model as one mmCIF data block, with its confidence in ModelCIF's categories. */
#pragma once

#include <stdio.h>

#include "formats/record.h"
#include "protein/chain.h"

/* `about` gives the block's name, the title and, from PROVENANCE_KEYS, the _tdfold_provenance table. */
void cif_write(FILE *file, const Chain *chain, const Record *about);
