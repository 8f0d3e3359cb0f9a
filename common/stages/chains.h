/* What tdf-chains does: structure files and folders of them to a stream of chain records. */
#pragma once

#include "base/options.h"

enum { CHAINS_DEFAULT_SHORTEST = 20 };

typedef struct {
    Texts inputs;
    const char *output, *chain;
    int shortest;
    bool unique, skip_bad, quiet;
} ChainSettings;

int chains_run(const ChainSettings *settings); /* gives the exit status */
