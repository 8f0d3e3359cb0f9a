#include "protein/relax.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "protein/confidence.h"
#include "protein/energy.h"
#include "protein/growth.h"
#include "protein/loops.h"
#include "protein/packing.h"

enum { FEWEST_WHEN_BAD = 3 };

static const double BAD_MISFIT = 0.5; /* a sure prediction has about 0.3 */
static const uint64_t GROWTH_KEY = 1;

typedef struct {
    Weights weights;
    int evaluations;
} Round;

/* Bonds start soft and atoms pass through each other, so that whole segments can move; both harden by steps.
 * The weights are for restraints, bonds, torsions, Ramachandran and overlaps. */
static const Round LOOSE = {{0.3f, 0.006f, 0.3f, 0.1f, 0}, 40}, BACKBONE = {{0.3f, 0.04f, 0.5f, 0.3f, 4}, 100};
static const Round SOFT = {{0.3f, 0.2f, 0.5f, 0.5f, 10}, 50}, HARD = {{0.3f, 1, 0.5f, 0.5f, 80}, 110};

/* Restraints that no chain can meet crush a model or knot it. Such a model is relaxed again, with less trust in
 * them each time, until its chemistry is sound. The last tries swell it first, and then squeeze it back by
 * steps: restraints so weak would leave it swollen. */
typedef struct {
    float trust;
    int squeezes;
} Retreat;

static const Retreat RETREATS[] = {{0.3f, 0}, {0.06f, 0}, {0.03f, 4}, {0.005f, 6}};
static const float SQUEEZE = 1.1f;
enum { SQUEEZE_EVALUATIONS = 25 };

/* A retreat that adds more to the misfit has lost the fold, which is worse than any strain. */
static const double RUINOUS_MISFIT = 0.6;

typedef struct {
    Pose pose;
    Decoy decoy;
    Chain intended; /* its model before any retreat */
} Trial;

static double run_round(const Target *target, Trial *trial, const Round *round, float trust) {
    Weights weights = round->weights;
    weights.restraints *= trust;
    return energy_minimise(target, &weights, &trial->pose, round->evaluations);
}

static void fold_backbone(const Target *target, Trial *trial) {
    trial->pose = pose_create(target->length, target->links);
    Placement *places = trial->pose.places;
    if (trial->decoy.start == 1)
        memcpy(places, target->network, target->length * sizeof(Placement));
    else
        growth_start(&target->restraints, random_bits(GROWTH_KEY, trial->decoy.start), places);
    loops_lay(&target->restraints, places);
    run_round(target, trial, &LOOSE, 1);
    loops_lay(&target->restraints, places); /* again, now that their ends are in place */
    trial->decoy.energy = run_round(target, trial, &BACKBONE, 1);
}

static void add_side_chains(const Target *target, Trial *trial, float trust) {
    packing_build(target, &trial->pose);
    run_round(target, trial, &SOFT, trust);
    packing_improve(target, &trial->pose);
    run_round(target, trial, &HARD, trust);
}

/* Moves the residues apart, or together. */
static void swell(Pose *pose, float factor) {
    Vec3 centre = {};
    for (int i = 0; i < pose->length; i++)
        centre = vec3_along(centre, pose->places[i].ca, 1 / (float)pose->length);
    for (int i = 0; i < pose->length; i++)
        pose->places[i].ca = vec3_along(centre, vec3_sub(pose->places[i].ca, centre), factor);
}

static void retreat(const Target *target, Trial *trial, Retreat how) {
    Pose *pose = &trial->pose;
    pose->side_chains = false;
    for (int i = 0; i < pose->length; i++)
        pose->partner[i] = -1;
    swell(pose, powf(SQUEEZE, (float)how.squeezes));
    for (int k = 0; k < how.squeezes; k++) {
        run_round(target, trial, &(Round){BACKBONE.weights, SQUEEZE_EVALUATIONS}, how.trust);
        swell(pose, 1 / SQUEEZE);
    }
    run_round(target, trial, &BACKBONE, how.trust);
    add_side_chains(target, trial, how.trust);
}

static double misfit_of(const Target *target, Pose *pose) {
    return restraints_energy(&target->restraints, pose, 1) / MAX(target->restraints.near_pairs, 1);
}

/* Makes the pose the trial's result. */
static void accept(const Target *target, Trial *trial) {
    Decoy *decoy = &trial->decoy;
    Overlaps overlaps = {};
    decoy->energy = energy_of(target, &HARD.weights, &trial->pose, &overlaps); /* one scale for all */
    overlaps_destroy(&overlaps);
    decoy->misfit = misfit_of(target, &trial->pose);
    for (int i = 0; i < target->length; i++) {
        Residue *residue = &decoy->chain.residues[i];
        int count = residue_type(residue->kind)->atom_count;
        const Vec3 *atoms = trial->pose.atoms[i];
        for (int slot = 0; slot < count; slot++)
            chain_set_atom(residue, slot, atoms[slot]);
        if (target->links[i + 1].bonded) /* a strained peptide stretches the pose's own */
            residue->atoms[SLOT_O] = vec3_along(
                atoms[SLOT_C], vec3_unit(vec3_sub(atoms[SLOT_O], atoms[SLOT_C])), CHAIN_CARBONYL_LENGTH);
        decoy->chain.has_oxt = count < target->links[i].shape->atom_count;
        decoy->chain.oxt = atoms[count];
    }
}

static void finish(const Target *target, Trial *trial) {
    add_side_chains(target, trial, 1);
    accept(target, trial);
    trial->intended = chain_copy(&trial->decoy.chain);
    double ruinous = trial->decoy.misfit + RUINOUS_MISFIT;
    for (int k = 0; k < COUNT(RETREATS) && energy_is_strained(&trial->pose); k++) {
        retreat(target, trial, RETREATS[k]);
        if (misfit_of(target, &trial->pose) > ruinous)
            break;
        accept(target, trial);
    }
}

static int lowest_first(const void *first, const void *second) {
    const Decoy *a = &((const Trial *)first)->decoy, *b = &((const Trial *)second)->decoy;
    return a->energy < b->energy ? -1 : a->energy > b->energy ? 1 : a->start - b->start;
}

/* One trial alone stays out of any parallel region, within which its own would start new threads every time. */
static void for_each(void (*work)(const Target *, Trial *), const Target *target, Trial *trials, int count) {
    if (count == 1)
        work(target, trials);
    if (count > 1) {
#pragma omp parallel for schedule(dynamic)
        for (int k = 0; k < count; k++)
            work(target, &trials[k]);
    }
}

int relax_fold(const Target *target, const Chain *blank, Decoy *decoys, int count) {
    Trial *trials = NEW(Trial, MAX(count, FEWEST_WHEN_BAD));
    for (int k = 0; k < MAX(count, FEWEST_WHEN_BAD); k++)
        trials[k].decoy.start = k + 1;
    fold_backbone(target, trials);
    int starts = misfit_of(target, &trials[0].pose) > BAD_MISFIT ? MAX(count, FEWEST_WHEN_BAD) : count;
    for_each(fold_backbone, target, trials + 1, starts - 1);
    qsort(trials, starts, sizeof(Trial), lowest_first);
    for (int k = 0; k < count; k++)
        trials[k].decoy.chain = chain_copy(blank);
    for_each(finish, target, trials, count);
    qsort(trials, count, sizeof(Trial), lowest_first);
    for (int k = 0; k < count; k++) {
        decoys[k] = trials[k].decoy;
        confidence_discount(&decoys[k].chain, &trials[0].intended, &target->restraints);
    }
    for (int k = 0; k < starts; k++) {
        chain_destroy(&trials[k].intended);
        pose_destroy(&trials[k].pose);
    }
    free(trials);
    return starts;
}

int relax_threads(int length) {
    return 1 + restraints_parts(length);
}
