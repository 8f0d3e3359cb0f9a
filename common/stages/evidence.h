/* What the user knows beyond the sequence: the settings of tdf-msa and tdf-thread, which tdf-predict shares. */
#pragma once

#include "base/options.h"
#include "formats/record.h"

/* Zero is the default of each. A path that is a folder holds a file for each id. */
typedef struct {
    const char *msa, *msa_sequences;
    int depth;
    bool keep_couplings;

    Texts libraries, templates;
    const char *hhr, *native;
    int most_templates;
    double most_identity; /* percent */
    const char *report, *alignments;
} EvidenceSettings;

extern const Option EVIDENCE_TOOL_OPTIONS[]; /* of tdf-msa and tdf-thread, which run no network */

void evidence_destroy(EvidenceSettings *settings);

/* `given` itself or, if that is a folder, its file that is named by the record's id and one of `endings` (up to
 * a nullptr), gzipped or not. For free(). It is nullptr if the folder has none. */
char *evidence_path(const char *given, const Record *record, const char *const *endings);
void evidence_tell_missing(const char *folder, const Record *record);
