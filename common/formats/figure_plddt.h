/* The figure of pLDDT along the chain. */
#pragma once

#include "formats/figure.h"
#include "protein/chain.h"

enum { FIGURE_MOST_MODELS = 6 };

/* Begins the figure, and draws a line for each chain's confidence. */
void figure_plddt(Figure *figure, const Chain *const *chains, const char *const *labels, int count);
