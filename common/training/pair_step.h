/* What our own networks compute for one chain in training: the losses, and their gradients. */
#pragma once

#include "networks/diffusion.h"
#include "networks/egnn.h"
#include "training/labels.h"
#include "training/reader.h"

enum {
    TERM_GENERATOR,
    TERM_CONTACTS,
    TERM_SCL,
    TERM_TRACE,
    TERM_FRAMES,
    TERM_KL,
    TERM_PEPTIDE,
    TERM_RESIDUE,
    TERM_LDDT, /* no loss */
    PAIR_TERMS
};

typedef struct {
    bool has_language, warms_up;
    bool generator_learns, text_learns, folder_learns; /* the first counts the adapter and the LoRAs too */
    Reader reader;
    Adapter adapter;
    Linear head; /* of the warm-up */
    Encoder encoder;
    UNet unet;
    Decoder decoder;
    Scl scl;
    Egnn egnn;
} PairNetworks;

typedef struct {
    const PairNetworks *networks;
    Batch *batch;
    const Counts *counts, *folder_counts; /* the batch's */
    Example example;
    Labels labels;
    Record kept; /* ESM-2's outputs, if a folder keeps them */
} Lesson;

Work pair_step_run; /* takes a Lesson */

/* The lessons of a batch. Half of them train the folder too, and all validate it. */
Lesson *pair_step_lessons(const Trainer *t, const PairNetworks *networks, Batch *batch, Counts counts[2]);
void pair_step_destroy(Lesson *lesson);
