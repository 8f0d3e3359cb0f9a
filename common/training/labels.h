/* What an example's predictions are held to, laid out for the losses of ops_loss.h. */
#pragma once

#include "training/example.h"

enum { LABEL_CONTACT = MAPS, PAIR_LABELS, LABEL_CIS = RESIDUE_TORSIONS, RESIDUE_LABELS };

/* What each loss is a mean over. They are summed over a batch. */
typedef struct {
    double residues, pairs, close_pairs, bonds, torsions, peptides, distances, hands, choices;
} Counts;

typedef struct {
    float *pairs;    /* [L, L, PAIR_LABELS × 2]: a class and its weight */
    float *residues; /* [RESIDUE_LABELS, L, 2], likewise */
    float *trace;    /* [L, L, 4] */
    float *frames;   /* [1, L, 13] */
} Labels;

/* Adds the example's own to `counts`. The last three are the folder's, and nullptr without it. */
Labels labels_create(const Example *example, bool for_folder, Counts *counts, Counts *folder_counts);
void labels_destroy(Labels *labels);

void labels_add_counts(Counts *sum, const Counts *counts);
