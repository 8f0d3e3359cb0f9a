/* The chains that a run learns from and validates on. */
#pragma once

#include "formats/weights.h"
#include "protein/chain.h"
#include "protein/shapes.h"
#include "training/settings.h"

enum { NO_CHI = 255 };

typedef struct {
    Vec3 backbone[3];      /* N, CA and C */
    uint8_t chi[MOST_CHI]; /* in steps of 5° from 0° */
    bool known;
} Site;

typedef struct {
    char *sequence;
    Site *sites;
    int length;
    int64_t cluster; /* -1 until it has one */
    bool predicted;
} Sample;

typedef struct {
    Sample *items;
    int count;
} Samples;

typedef struct {
    Samples training; /* by cluster */
    Samples validation;
    double *reach; /* the sum of the training chains' chances, up to and with each */
    int clusters, excluded;
    Digest digest;
} Dataset;

bool dataset_load(Dataset *data, const TrainSettings *settings, Error *error);
void dataset_destroy(Dataset *data);

/* A cluster weighs as the root of its size. */
const Sample *dataset_draw(const Dataset *data, uint64_t key);

/* The training chains of a sample's cluster. */
Samples dataset_relatives(const Dataset *data, const Sample *sample);

/* Some of a sample's residues, with their backbones, for chain_destroy. */
Chain dataset_chain(const Sample *sample, int first, int length);
