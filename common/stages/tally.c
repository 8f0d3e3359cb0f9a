#include "stages/tally.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"

/* In seconds. The gaps between the lines of a log double, from the first to the longest. */
static const double FIRST_GAP = 10, LONGEST_GAP = 600;

static long long sum(const _Atomic int64_t counts[FATES]) {
    return counts[FATE_COMPUTED] + counts[FATE_SKIPPED] + counts[FATE_FAILED];
}

/* Skipped and failed sequences take no time, so only the others set the pace. */
static char *describe(const Tally *tally, double elapsed) {
    long long done = sum(tally->sequences), total = tally->total, computed = tally->cost[FATE_COMPUTED];
    if (!total)
        return text_format("%lld done", done);
    if (!computed)
        return text_format("%lld/%lld", done, total);
    double rest = (double)MAX(tally->total_cost - sum(tally->cost), 0);
    long long left = (long long)(elapsed * rest / (double)computed) + 1;
    return text_format("%lld/%lld, %lld:%02lld:%02lld left", done, total, left / 3600, left / 60 % 60,
                       left % 60);
}

void tally_show(Tally *tally, Progress *progress, const char *id) {
    double elapsed = machine_seconds() - tally->began;
    char *state = describe(tally, elapsed);
    progress_subject(progress, "%s; %s", state, id);
    if (tally->logs && elapsed >= tally->logged + CLAMP(tally->logged, FIRST_GAP, LONGEST_GAP)) {
        error_report("%s", state);
        tally->logged = elapsed;
    }
    free(state);
}

void tally_report(const Tally *tally, const char *table) {
    if (sum(tally->sequences) > 1 || tally->sequences[FATE_SKIPPED])
        error_report("%lld predicted, %lld already there, %lld failed; see %s",
                     (long long)tally->sequences[FATE_COMPUTED], (long long)tally->sequences[FATE_SKIPPED],
                     (long long)tally->sequences[FATE_FAILED], table);
}
