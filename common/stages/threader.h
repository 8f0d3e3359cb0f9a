/* What tdf-thread does: gives a sequence its templates, and reports them. */
#pragma once

#include "formats/names.h"
#include "formats/output.h"
#include "protein/search.h"
#include "stages/settings.h"

extern const Option THREADER_OPTIONS[];

typedef struct {
    const EvidenceSettings *settings;
    bool quiet;
    Library library;
    Output report;
    Names names;
    const char *stem; /* of the record's files, if the caller names them */
    bool lost;        /* a write failed */
} Threader;

bool threader_is_wanted(const EvidenceSettings *settings);
const char *threader_conflict(const EvidenceSettings *settings); /* wrong usage, or nullptr */

/* Loads the library. Destroy the threader whatever the result; only threader_close puts the report in place. */
bool threader_open(Threader *threader, const Settings *settings, Error *error);
bool threader_close(Threader *threader, Error *error);
void threader_destroy(Threader *threader);

/* Whether a first pass would change the templates of a sequence record that has passed kind_check. */
bool threader_wants_geometry(const Threader *threader, const Record *record);

/* From a sequence record or a first pass's geometry. `out` starts empty, and borrows from `in`. */
bool threader_thread(Threader *threader, const Record *in, Record *out, Error *error);

int threader_run(const Settings *settings); /* gives the exit status */
