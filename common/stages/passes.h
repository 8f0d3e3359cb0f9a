/* tdf-predict's way from a sequence to its evidence: the alignment, a first pass, and threading. */
#pragma once

#include "stages/pipeline.h"
#include "stages/threader.h"

extern const Option PASS_OPTIONS[];

/* The shared code reaches all this through the settings, so that the five stage tools do not link the aligner's
 * library, which takes 3 ms to load. */
typedef struct Passes {
    bool (*threads)(const EvidenceSettings *settings);
    const char *(*conflict)(const EvidenceSettings *settings);
    bool (*open)(Threader *threader, const Settings *settings, Error *error);
    bool (*close)(Threader *threader, Error *error);
    void (*destroy)(Threader *threader);

    /* Admits the record, adds the evidence that the settings name, and runs the pipeline on it. */
    Outcome (*run)(Session *session, Threader *threader, Record *record, const Delivery *delivery,
                   Error *error);

    /* The paths of the record's own evidence, with nullptr where a folder has none. All is for free(). */
    char **(*files)(const EvidenceSettings *settings, const Record *record, int *count);
} Passes;

extern const Passes PASSES;

/* Whether each record is threaded, and so goes back to the first stage. */
static inline bool passes_thread(const Settings *settings) {
    return settings->passes && settings->passes->threads(&settings->encode.evidence);
}
