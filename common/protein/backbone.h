/* The energy of φ, ψ and the peptide bonds. */
#pragma once

#include "protein/energy.h"

/* For a placed pose. It adds to the atoms' gradient. */
double backbone_energy(const Target *target, const Weights *weights, Pose *pose);
