#include "training/resume.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/stream.h"

static const char *const BLOCK_NAMES[] = {"values", "first", "second"};

char *resume_path(const Trainer *t) {
    return text_format("%s.checkpoint", t->result);
}

static Digest identity(const Trainer *t) {
    char *settings = train_settings_describe(t->settings);
    Digest digest = weights_join_digests(weights_join_digests(t->digest.hex, t->data.digest.hex).hex, settings);
    free(settings);
    return digest;
}

/* Between the record and every block of every variable that the optimiser changes. */
static bool transfer(const Trainer *t, Record *record, bool saving, Error *error) {
    const Variables *v = &t->plan.variables;
    float *blocks[] = {v->values, t->optimiser.moments[0], t->optimiser.moments[1]};
    bool done = true;
    for (int k = 0; done && k < v->arrays.count * COUNT(blocks); k++) {
        const Array *variable = &v->arrays.arrays[k / COUNT(blocks)];
        if (t->plan.rules[k / COUNT(blocks)].method == METHOD_DERIVED)
            continue;
        char *name = text_format("%s/%s", BLOCK_NAMES[k % COUNT(blocks)], variable->name);
        const Array *stored = record_find(record, name);
        if (saving)
            done = variables_download(v, variable, blocks[k % COUNT(blocks)], name, record, error);
        else if (stored && array_same_shape(stored, variable))
            variables_upload(v, variable, blocks[k % COUNT(blocks)], stored);
        else
            done = error_set(error, "the checkpoint lacks '%s'", name);
        free(name);
    }
    return done;
}

bool resume_save(const Trainer *t, const History *history, Error *error) {
    Record record = {};
    record_set(&record, "run", "%s", identity(t).hex);
    record_set(&record, "steps_done", "%d", t->optimiser.steps);
    record_set(&record, "milliseconds", "%.0f", 1e3 * history->seconds);
    record_borrow(&record, (Array){"log", TYPE_U8, 1, {(int64_t)strlen(history->log)}, history->log});
    char *path = resume_path(t);
    bool done = transfer(t, &record, true, error);
    weights_seal(&record);
    done = done && stream_save(&record, path, error);
    free(path);
    record_destroy(&record);
    return done;
}

bool resume_load(Trainer *t, History *history, Error *error) {
    Record record = {};
    Digest digest;
    char *path = resume_path(t);
    bool done = weights_open(path, &record, &digest, error);
    const Array *log = record_find(&record, "log");
    if (done && !(log && text_equal(record_get(&record, "run"), identity(t).hex)))
        done =
            error_set(error,
                      "%s is of a run with other chains, weights or options; repeat that run to finish it, or "
                      "give --overwrite to start again",
                      path);
    done = done && log && transfer(t, &record, false, error);
    if (done) {
        t->optimiser.steps = (int)CLAMP(record_integer(&record, "steps_done", 0), 0, INT32_MAX - 1);
        history->seconds = 1e-3 * (double)record_integer(&record, "milliseconds", 0);
        free(history->log);
        history->log = text_format("%.*s", (int)MIN(array_bytes(log), INT32_MAX), (const char *)log->data);
    }
    free(path);
    record_destroy(&record);
    return done;
}
