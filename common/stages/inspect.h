/* What tdf-inspect does. */
#pragma once

#include "base/options.h"

typedef struct {
    Texts inputs;
    const char *output;

    /* Which records, and which of their tensors. Each is empty for all. */
    Texts ids, kinds, tensors;
    int sample;
    Range records;

    /* What to do with them: at most one of these, and for none a listing. */
    bool metadata, dump, select;
    Texts changes, renames;
    const char *reference;
    double tolerance;
} Inspection;

const char *inspect_conflict(const Inspection *inspection); /* wrong usage, or nullptr */
int inspect_run(const Inspection *inspection);              /* gives the exit status */
