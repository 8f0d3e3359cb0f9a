/* Certainty planes for a geometry that is neither a chain's own structure nor a prediction that brings its own.
 * The networks take a narrow interval as a promise, and their pLDDT repeats it. */
#pragma once

#include "protein/geometry.h"

/* For a geometry that was projected from `homologue` onto `target` through `partner`. The fewer residues agree,
 * overall and nearby, the wider the intervals; if all agree, nothing changes. */
void doubt_homologue(Geometry *geometry, const Chain *target, const Chain *homologue, const int *partner);

/* For maps of unknown quality: sets the intervals, the sharpness, or both. */
void doubt_bare_maps(Geometry *geometry, bool intervals, bool sharpness);
