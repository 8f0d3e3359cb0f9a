/* Which sequences resemble each other: those whose best local alignment is long, and too good for chance. */
#pragma once

#include "training/dataset.h"

/* Sets `alike` for each sample that resembles the sequence, and leaves the rest as they are. */
void kinship_mark(const char *sequence, Samples samples, bool *alike);

/* Gives a cluster to each sample that has none. Longest first, each joins an earlier founder that it resembles,
 * or founds one. */
void kinship_cluster(Samples samples);
