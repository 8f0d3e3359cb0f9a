/* A start that owes nothing to the EGNN. A pair's distance, ω, θ and φ fix one residue's frame in the other's,
 * so a model can grow outwards from any residue, and it cannot come out as a mirror image. */
#pragma once

#include "protein/restraints.h"

/* Each key grows a different one: from another residue, and trusting other pairs. */
void growth_start(const Restraints *restraints, uint64_t key, Placement *places);
