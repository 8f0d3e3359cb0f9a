#include "stages/pipeline.h"

#include <stdlib.h>

#include "base/text.h"

/* Names the tools that are missing from the pipe, or the one that should come next. */
bool pipeline_takes(const Settings *settings, const Record *record, Error *error) {
    Stage next = (Stage)kind_of(record), latest = settings->resumes ? settings->last : settings->first;
    if (next >= settings->first && next <= latest)
        return true;
    const char *given = record_get(record, "kind"), *wanted = kind_name((Kind)settings->first);
    if (!given)
        return error_set(error,
                         "the input has no 'kind' in its metadata, so it is not a record of ours (see tdf(5))");
    if (next >= STAGES)
        return error_set(error, "it takes '%s' records, not '%.40s'", wanted, given);
    bool early = next < settings->first;
    char *tools = stage_tools(next, early ? settings->first - 1 : next);
    error_set(error,
              early ? "it takes '%s' records, not '%s': the pipe needs %s before it"
                    : "it takes '%s' records, not '%s', which are for %s",
              wanted, given, tools);
    free(tools);
    return false;
}

bool pipeline_admit(const Settings *settings, Record *record, Error *error) {
    if (!pipeline_takes(settings, record, error))
        return false;
    if (settings->encode.range.first && kind_of(record) != KIND_SEQUENCE)
        return error_set(error, "--range applies to sequences, not to '%s' records",
                         record_get(record, "kind"));
    if (settings->diffuse.samples > 1 && (settings->diffuse.noise || record_find(record, "noise")))
        return error_set(error, "with noise that is given, all samples would be the same");
    return (!settings->encode.range.first || kind_crop(record, settings->encode.range, error)) &&
           kind_check(record, error);
}

/* A sequence or a geometry means the same to every model; the other kinds only to the weights that made them.
 */
static bool check_digest(const Model *model, const Record *record, Stage first, Error *error) {
    const char *theirs = record_get(record, model_digest_key(first));
    const ModelFile *file = model_file(model, first);
    if (first == STAGE_ENCODE || first == STAGE_SCL || !theirs || text_equal(theirs, file->digest.hex))
        return true;
    return error_set(error, "this %s record was made with other weights (model %s, digest %.8s) than %s (%.8s)",
                     record_get(record, "kind"), record_get_or(record, "model", "unknown"), theirs, file->path,
                     file->digest.hex);
}

typedef struct {
    const Record *record;
    const Delivery *delivery;
} Run;

static bool hand_over(Session *s, const Job *job, const Run *run, bool is_result, bool last_sample,
                      Error *error) {
    Record record = job_to_record(&s->context, job);
    if (kind_of(&record) <= KIND_GEOMETRY)
        kind_carry_alignment(&record, run->record);
    bool done = context_check(&s->context, error) &&
                (s->context.rehearsing ||
                 run->delivery->deliver(run->delivery->receiver, &record, is_result, last_sample, error));
    record_destroy(&record);
    return done;
}

/* From `stage` to the end. Each sample of the diffusion goes all the way before the next begins. */
static bool advance(Session *s, Stage stage, const Job *job, Scope spent, const Run *run, bool last,
                    Error *error) {
    Context *c = &s->context;
    int samples = stage == STAGE_DIFFUSE ? s->settings->diffuse.samples : 1;
    bool done = true;
    for (int sample = 1; done && sample <= (c->rehearsing ? 1 : samples); sample++) {
        if (!c->rehearsing)
            progress_detail(&s->progress, "making the %s", kind_name((Kind)(stage + 1)));
        Scope scope =
            samples > 1 ? context_scope(c) : spent; /* the embedding must last for the other samples */
        Job next = stage_run(s, stage, job, sample);
        job_keep(c, &next, scope);
        bool is_result = stage == s->settings->last, is_last = last && sample == samples;
        if (is_result || (stage == STAGE_DECODE && run->delivery->wants_geometry))
            done = hand_over(s, &next, run, is_result, is_last, error);
        done = done && (is_result || advance(s, stage + 1, &next, scope, run, is_last, error));
        context_keep(c, scope, nullptr, 0);
        job_destroy(&next);
    }
    return done;
}

Outcome pipeline_run(Session *s, Record *record, const Delivery *delivery, Error *error) {
    Stage first = (Stage)kind_of(record);
    const char *named = s->settings->model ? nullptr : record_get(record, "model");
    if (!s->shares_model && !model_load(&s->model, s->settings, record, s->context.backend, error))
        return named ? OUTCOME_FAILED : OUTCOME_FATAL;
    if (!check_digest(s->model, record, first, error))
        return OUTCOME_FAILED;
    Context *c = &s->context;
    Job job = job_from_record(record);
    Run run = {record, delivery};
    context_rehearse(c);
    bool done = advance(s, first, &job, context_scope(c), &run, true, error) && context_reserve(c, error) &&
                advance(s, first, &job, context_scope(c), &run, true, error);
    job_destroy(&job);
    return done ? OUTCOME_DONE : c->backend->failed ? OUTCOME_FATAL : OUTCOME_FAILED;
}
