/* ESM-2 in training: run for each chain, or read back from a folder of its outputs. */
#pragma once

#include "networks/esm.h"
#include "training/example.h"
#include "training/trainer.h"

typedef struct {
    Record weights;
    Parameters parameters;
    Esm esm;
    const char *folder; /* of kept outputs, or nullptr */
    Digest digest;      /* which ESM-2 they are of */
} Reader;

/* With a folder, fills `kept` with the example's outputs, from its file or else computed and, for a whole
 * chain, written there. Attention is kept as bytes. */
bool reader_recall(Trainer *t, const Reader *reader, const Example *example, Record *kept, Error *error);

/* From `kept`, or if that is empty from ESM-2 itself. */
EsmOutputs reader_outputs(Context *c, const Reader *reader, const char *sequence, const Record *kept);

/* The mean and deviation of each attention map and then of each hidden channel, over some training chains. */
typedef struct {
    int maps, width;
    float *mean, *deviation; /* for free() */
} FeatureSpread;

bool reader_measure(Trainer *t, const Reader *reader, FeatureSpread *spread, Error *error);
