/* Chooses the side chains' χ angles on a fixed backbone, from their predicted distributions. */
#pragma once

#include "protein/target.h"

/* Gives the pose its side chains: it closes the disulfides that are in reach, and packs the rest. */
void packing_build(const Target *target, Pose *pose);

/* Moves each side chain that would be better off in another rotamer. Disulfides and prolines stay. */
void packing_improve(const Target *target, Pose *pose);
