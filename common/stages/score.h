/* tdf-score: a table of how close each model, or geometry, is to its native. */
#pragma once

#include "base/options.h"

typedef enum { PAIRING_SEQUENCE, PAIRING_STRUCTURE } Pairing;
#define PAIRING_NAMES "sequence|structure"

typedef struct {
    const char *models, *natives; /* paths */
    const char *output, *chain, *model_chain;
    Pairing pairing;
    int threads;
    bool quiet;
} ScoreSettings;

int score_run(const ScoreSettings *settings); /* gives the exit status */
