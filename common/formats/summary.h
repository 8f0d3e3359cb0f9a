/* The JSON file that goes with a model: how it was made, its scores, and each residue's pLDDT. */
#pragma once

#include <stdio.h>

#include "formats/record.h"
#include "protein/chain.h"

void summary_write(FILE *file, const Chain *chain, const Record *about);
