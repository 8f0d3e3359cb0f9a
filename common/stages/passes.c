#include "stages/passes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/msa_read.h"
#include "stages/contact_maps.h"
#include "stages/homologues.h"
#include "stages/named.h"

const Option PASS_OPTIONS[] = {
    {"msa", "FILE|DIR", "the sequence's alignment, or DIR/ID.a3m for each", OPTION_TEXT,
     SETTING(encode.evidence.msa)},
    {},
};

static bool add_alignment(Session *s, Record *record, Error *error) {
    const EvidenceSettings *settings = &s->settings->encode.evidence;
    if (kind_of(record) != KIND_SEQUENCE || !record_get(record, "id") || !record_get(record, "sequence"))
        return error_set(error, "--msa applies to sequences, not to '%.40s' records",
                         record_get_or(record, "kind", "unknown"));
    char *path = evidence_path(settings->msa, record, MSA_ENDINGS);
    progress_detail(&s->progress, "reading the alignment");
    if (!path)
        evidence_tell_missing(settings->msa, record);
    bool done = !path || homologues_attach(settings, path, record, error);
    free(path);
    return done;
}

static bool keep_copy(void *receiver, Record *record, bool, bool, Error *error) {
    record_copy_metadata(receiver, record);
    for (const Array *array = record->arrays; array < record->arrays + record->count; array++) {
        void *data = record_add(receiver, *array, error);
        if (!data)
            return false;
        memcpy(data, array->data, array_bytes(array));
    }
    return true;
}

/* The first pass takes the default steps, whatever the second is to take. */
static Outcome first_pass(Session *s, Record *record, Record *geometry, Error *error) {
    const Settings *own = s->settings;
    Settings settings = *own;
    settings.last = STAGE_DECODE;
    settings.diffuse = settings_default(STAGE_ENCODE, STAGE_DECODE).diffuse;
    s->settings = &settings;
    Outcome outcome = pipeline_run(s, record, &(Delivery){keep_copy, geometry, false}, error);
    s->settings = own;
    return outcome;
}

/* Whether, without templates, a second pass would only make the first's geometry again. */
static bool repeats_first_pass(const Settings *settings, const Delivery *delivery) {
    DiffuseSettings own = settings->diffuse, first = settings_default(STAGE_ENCODE, STAGE_DECODE).diffuse;
    return settings->last > STAGE_DECODE && !delivery->wants_geometry && own.steps == first.steps &&
           own.sampler == first.sampler && own.temperature == first.temperature &&
           own.samples == first.samples && own.seed == first.seed;
}

static Outcome run_threaded(Session *s, Threader *threader, Record *record, const Delivery *delivery,
                            Error *error) {
    Record geometry = {}, threaded = {};
    bool makes_first = kind_of(record) == KIND_SEQUENCE && threader_wants_geometry(threader, record);
    Outcome outcome = makes_first ? first_pass(s, record, &geometry, error) : OUTCOME_DONE;
    Record *known = makes_first ? &geometry : record;
    progress_detail(&s->progress, "threading");
    if (outcome == OUTCOME_DONE && !threader_thread(threader, known, &threaded, error))
        outcome = threader->lost ? OUTCOME_FATAL : OUTCOME_FAILED;
    bool goes_on = kind_of(known) == KIND_GEOMETRY && !record_find(&threaded, "template") &&
                   repeats_first_pass(s->settings, delivery);
    if (outcome == OUTCOME_DONE)
        outcome = pipeline_run(s, goes_on ? known : &threaded, delivery, error);
    record_destroy(&threaded);
    record_destroy(&geometry);
    return outcome;
}

static Outcome run(Session *s, Threader *threader, Record *record, const Delivery *delivery, Error *error) {
    const EvidenceSettings *settings = &s->settings->encode.evidence;
    if ((settings->msa && !add_alignment(s, record, error)) || !pipeline_admit(s->settings, record, error))
        return OUTCOME_FAILED;
    return threader_is_wanted(settings) ? run_threaded(s, threader, record, delivery, error)
                                        : pipeline_run(s, record, delivery, error);
}

static char **files(const EvidenceSettings *settings, const Record *record, int *count) {
    char **paths = nullptr;
    int n = 0;
    if (settings->msa) {
        *APPEND(paths, n) = evidence_path(settings->msa, record, MSA_ENDINGS);
        *APPEND(paths, n) = contact_maps_weights(&(Error){});
    }
    if (settings->hhr)
        *APPEND(paths, n) = named_report_path(settings->hhr, record);
    if (settings->native)
        *APPEND(paths, n) = named_structure_path(settings->native, record);
    for (int k = 0; k < settings->templates.count; k++)
        *APPEND(paths, n) = named_structure_path(settings->templates.items[k], record);
    *count = n;
    return paths;
}

const Passes PASSES = {
    threader_is_wanted, threader_conflict, threader_open, threader_close, threader_destroy, run, files};
