/* How far a batch has come, and how long it will still take. One thread may count while another shows. */
#pragma once

#include "base/progress.h"

typedef enum { FATE_COMPUTED, FATE_SKIPPED, FATE_FAILED, FATES } Fate;

typedef struct {
    int64_t total, total_cost; /* sequences; 0 if that is not known */
    bool logs;                 /* a line now and then, for a stderr that is no terminal */
    double began, logged;      /* seconds */
    _Atomic int64_t sequences[FATES], cost[FATES];
} Tally;

/* Before the work on `id`: makes the tally the progress line's subject, or logs it when that is due. */
void tally_show(Tally *tally, Progress *progress, const char *id);

/* The last word on a batch, with the path of its table. A lone new model needs none. */
void tally_report(const Tally *tally, const char *table);
