/* Atoms that touch. Heavy atoms more than three bonds apart push each other away when they overlap, and the
 * backbone's N-H and O attract each other. */
#pragma once

#include "protein/pose.h"

constexpr float OVERLAP_REACH = 3.6f; /* Å: no limit is longer */

typedef struct {
    int first, second; /* among all of a pose's atoms */
    float limit;
} Contact;

typedef struct {
    int donor, acceptor; /* residues */
} HydrogenBond;

/* The pairs that are close enough to matter, found again when the atoms have moved. Zero is a new one; it
 * serves one pose, for as long as that keeps its disulfides and does not gain or lose its side chains. */
typedef struct {
    Contact *contacts;
    int count, capacity;
    HydrogenBond *bonds;
    int bond_count;
    Atoms *found_at;
} Overlaps;

void overlaps_destroy(Overlaps *overlaps);

/* How near atom a of residue i may come to atom b of residue j; 0 if the bonds between them decide that. */
float overlaps_limit(const Pose *pose, int i, int a, int j, int b);

/* Gives the energy of springs of that stiffness, and adds to the pose's gradient. */
double overlaps_energy(Overlaps *overlaps, Pose *pose, float stiffness);

/* The same for the backbone's hydrogen bonds, each of which can gain `depth`. It follows overlaps_energy. */
double overlaps_hydrogen_bonds(const Overlaps *overlaps, Pose *pose, float depth);

/* How many pairs are 0.4 Å inside the sum of their radii, or about as far inside their own limit. */
int overlaps_count_deep(const Pose *pose);
