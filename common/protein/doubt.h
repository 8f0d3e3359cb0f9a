/* Certainty planes for a geometry that is neither a chain's own structure nor a prediction that brings its own.
 * The networks take a narrow interval as a promise, and their pLDDT repeats it. */
#pragma once

#include "protein/align.h"
#include "protein/geometry.h"

/* For a geometry that was projected from `homologue` onto `target` through `partner`. The fewer residues agree,
 * overall and nearby, the wider the intervals; if all agree, nothing changes. */
void doubt_homologue(Geometry *geometry, const Chain *target, const Chain *homologue, const int *partner,
                     Alignment alignment);

/* For maps that come without their intervals, their sharpness, or both. These are set by how well the maps fit
 * together. */
void doubt_bare_maps(Geometry *geometry, bool intervals, bool sharpness);

/* The 'plddt_curve' that makes up for the residues that a geometry does not know, for free(); nullptr if it
 * knows all. */
char *doubt_plddt_curve(const Geometry *geometry);
