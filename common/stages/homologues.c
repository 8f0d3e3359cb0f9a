#include "stages/homologues.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/msa_read.h"
#include "protein/drift.h"
#include "stages/contact_maps.h"
#include "stages/sequences.h"
#include "stages/sink.h"

/* With fewer effective rows, the contact network knows little more than the query tells. */
static const float LEAST_FOR_CONTACTS = 8;

/* In effective rows for each column. From here the contacts say more than ESM-2 finds in further rows. */
static const float DEEP = 2;

enum { SHALLOW_DEPTH = 4 };

const Option HOMOLOGUE_OPTIONS[] = {
    {"depth", "N", "rows of an alignment for ESM-2 to read, with the query (default 4, or 1 if it is deep)",
     OPTION_INTEGER, SETTING(encode.evidence.depth), .least = 1, .most = MSA_MOST_EMBEDDED},
    {},
};

/* Cuts the alignment down to the sequence's columns. */
static bool fit_to(Msa *msa, const char *query, const char *sequence, Error *error) {
    const char *found = strstr(query, sequence);
    int length = (int)strlen(sequence), same = 0;
    if (found) {
        msa_crop(msa, (int)(found - query), length);
        return true;
    }
    while (query[same] == sequence[same])
        same++;
    if (length == msa->length)
        return error_set(error, "it aligns another sequence: residue %d of its first row is %c, not %c",
                         same + 1, query[same], sequence[same]);
    return error_set(error,
                     "it aligns another sequence: its first row has %d residues (%.12s...), and does not hold "
                     "the query's %d (%.12s...)",
                     msa->length, query, length, sequence);
}

/* Gives the effective number of the rows that are left. */
static float keep_sound_rows(Msa *msa, const Record *record, bool *remote) {
    msa_filter(msa);
    float effective = msa_weigh(msa);
    FamilyKind family = drift_judge(msa);
    *remote = family == FAMILY_REMOTE;
    if (family != FAMILY_FOREIGN)
        return effective;
    int before = msa->depth;
    drift_remove(msa);
    const char *id = record_get_or(record, "id", "");
    error_report("%.*s: its alignment has drifted to another family, so %d of %d rows are left out",
                 (int)text_fit(id, 80), id, before - msa->depth, before);
    return msa_weigh(msa);
}

/* ESM-2 knows a query better than a remote family does, so that is evidence only for models without it. */
static bool add_evidence(const EvidenceSettings *settings, Msa *msa, Record *record, Error *error) {
    bool remote;
    float effective = keep_sound_rows(msa, record, &remote);
    record_set(record, "msa_rows", "%d", msa->depth);
    record_set(record, "msa_effective", "%.1f", effective);
    bool shallow = !remote && effective < DEEP * (float)msa->length;
    int depth = settings->depth ? settings->depth : shallow ? SHALLOW_DEPTH : 1;
    Array rows = {"rows", TYPE_U8, 2, {depth, msa->length}, nullptr};
    float *profile =
        record_add(record, (Array){"profile", TYPE_F32, 2, {msa->length, AMINO_ACIDS}, nullptr}, error);
    if (!profile || !(rows.data = record_add(record, rows, error)))
        return false;
    msa_profile(msa, profile);
    rows.shape[0] = msa_diverse_rows(msa, (int)rows.shape[0], rows.data);
    record_borrow(record, rows);
    if (effective < LEAST_FOR_CONTACTS)
        return true;
    if (!contact_maps_add(msa, settings->keep_couplings, record, error))
        return false;
    if (remote) {
        const Array *odds = record_find(record, "odds");
        memset(odds->data, 0, array_bytes(odds));
        record_unset(record, "hints_from");
    }
    return true;
}

bool homologues_attach(const EvidenceSettings *settings, const char *path, Record *record, Error *error) {
    Input *input = input_open(path, error);
    Msa msa = {};
    Record query = {};
    bool done = input && msa_read(input, &msa, &query, error);
    if (done && !record_get(record, "sequence"))
        record_copy_metadata(record, &query);
    done = done &&
           (fit_to(&msa, record_get(&query, "sequence"), record_get(record, "sequence"), error) ||
            error_prefix(error, "%s", input_name(input))) &&
           kind_check(record, error) && add_evidence(settings, &msa, record, error);
    record_destroy(&query);
    msa_destroy(&msa);
    input_close(input);
    return done;
}

/* `queries` has a record for each input, which is empty unless the user gave the sequences. */
static bool write_all(const Settings *settings, Record *queries, int count, Sink *sink, Error *error) {
    Progress progress = progress_start(settings->quiet);
    bool going = true;
    for (int k = 0; going && k < count; k++) {
        const char *path = settings->inputs.count ? settings->inputs.items[k] : "-";
        progress_subject(&progress, "%d done", k);
        progress_detail(&progress, "%s", path);
        bool sound = kind_of(&queries[k]) != KIND_ERROR;
        bool made = sound && homologues_attach(&settings->encode.evidence, path, &queries[k], error);
        progress_erase(&progress);
        if (sound && !made)
            kind_make_error(&queries[k], error->message);
        going = made ? sink_put(sink, &queries[k], k + 1 == count, error)
                     : sink_fail(sink, &queries[k], false, k + 1 == count, error);
        record_destroy(&queries[k]);
    }
    return going;
}

int homologues_run(const Settings *settings) {
    const char *sequences = settings->encode.evidence.msa_sequences;
    int wanted = MAX(settings->inputs.count, 1), count = sequences ? 0 : wanted;
    Record *queries = sequences ? nullptr : NEW(Record, count);
    machine_use_threads(settings->threads);
    Sink sink;
    Error error;
    bool ended = sink_open(&sink, settings->output, true, &error) &&
                 (!sequences || sequences_read(sequences, &queries, &count, &error)) &&
                 (count == wanted || error_set(&error, "%s must have a sequence for each alignment: %d, not %d",
                                               sequences, wanted, count)) &&
                 write_all(settings, queries, count, &sink, &error);
    while (count)
        record_destroy(&queries[--count]);
    free(queries);
    return sink_close(&sink, ended ? nullptr : &error);
}
