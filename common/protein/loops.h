/* Residues that no restraint holds, such as those that a structure leaves unresolved. The networks put them
 * anywhere, often through the others. */
#pragma once

#include "protein/restraints.h"

/* Lays each run of them outside the rest, as an extended tail or an arch. */
void loops_lay(const Restraints *restraints, Placement *places);
