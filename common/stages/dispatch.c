#include "stages/dispatch.h"

#include <omp.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/text.h"
#include "stages/request.h"

/* A short chain has too little work in an operation, and too much that is serial, to keep many threads busy. So
 * a batch gives each record the threads that suit its size, and runs as many records as fill the cores. */
enum {
    PAIRS_PER_THREAD = 1 << 15, /* 181 residues */
    LONGEST_SHARE = 4,          /* a record of more than this much for each core runs alone */
    BYTES_PER_PAIR = 4096,      /* generous: a record that might not fit runs alone, where its need is exact */
    KEPT_MEMORY = 64 << 20,     /* an arena up to this size is kept for the next record */
};

static Stage first_stage(const Settings *settings, const Record *record) {
    return passes_thread(settings) ? STAGE_ENCODE : (Stage)kind_of(record);
}

static char *model_wanted(const Record *record) {
    return text_format("%d\n%s\n%s", kind_of(record), record_get_or(record, "model", ""),
                       record_get_or(record, "lora", ""));
}

typedef enum { MODEL_MISSING, MODEL_NEW, MODEL_AS_BEFORE } Readiness;

/* A failure is left for the pipeline to meet again and report. Threading goes back to the first stage, and may
 * change the model on the way. */
static Readiness load_model(Dispatcher *d, const Record *record) {
    const Settings *settings = d->session.settings;
    Backend *backend = d->session.context.backend;
    Error later;
    if (!pipeline_takes(settings, record, &later) || !record_get(record, "id"))
        return MODEL_MISSING;
    char *before = d->loaded;
    d->loaded = model_wanted(record);
    bool same = d->session.model && text_equal(before, d->loaded);
    free(before);
    if (same && !passes_thread(settings))
        return MODEL_AS_BEFORE;
    if (backend->on_host)
        crew_wait(&d->batch.crew);
    pool_clear(&d->batch.pool);
    Record wanted = {};
    record_copy_metadata(&wanted, record);
    kind_set(&wanted, (Kind)first_stage(settings, record));
    bool done = model_load(&d->session.model, settings, &wanted, backend, &later);
    record_destroy(&wanted);
    return done ? MODEL_NEW : MODEL_MISSING;
}

/* A --report is of the whole run, so it needs all the work done. */
static bool is_finished(const Dispatcher *d, const Piece *piece, Row *row) {
    const Settings *settings = d->session.settings;
    bool decodes = first_stage(settings, &piece->record) <= STAGE_DECODE;
    return !settings->overwrite && !settings->encode.evidence.report &&
           outdir_has(&d->batch.results.outdir, row) &&
           (!decodes || exports_exist(&settings->exports, piece->name, settings->diffuse.samples > 1));
}

/* Evidence has parallel work and memory of its own, --sequence lends its geometry, and a stream's samples are
 * written as they come. OMP_PROC_BIND would tie every record's first thread to the same core. */
static bool allows_company(const Dispatcher *d) {
    const Settings *settings = d->session.settings;
    return d->session.model->kind != &STABLE_GENERATOR && !settings->encode.evidence.msa &&
           !settings->features.sequence && !(settings->diffuse.samples > 1 && d->batch.sink.is_stream) &&
           omp_get_proc_bind() == omp_proc_bind_false && !machine_limits_addresses();
}

/* 0 if it must run alone. The last record takes every core, as nothing else will. */
static int threads_beside(const Dispatcher *d, const Piece *piece) {
    int cores = d->batch.crew.cores, samples = d->session.settings->diffuse.samples;
    double pairs = (double)piece->length * piece->length, all = (double)cores * PAIRS_PER_THREAD;
    if (!allows_company(d) || pairs * samples >= LONGEST_SHARE * all ||
        BYTES_PER_PAIR * (pairs + LONGEST_SHARE * all) > (double)machine_free_memory())
        return 0;
    return piece->arrival.last ? cores : (int)CLAMP(ceil(pairs * samples / PAIRS_PER_THREAD), 1, cores);
}

/* What one long chain took is given back, for the records beside each other and the other tools of a pipe. */
static void trim_arena(Context *c) {
    if (c->capacity > KEPT_MEMORY) {
        context_destroy(c);
        *c = context_create(c->backend);
    }
}

static void run_alone(Dispatcher *d, Piece piece, Digest request) {
    pool_clear(&d->batch.pool);
    task_run_here(&d->batch, &d->session, piece, request);
    if (d->session.context.backend->on_host)
        trim_arena(&d->session.context);
}

/* nullptr if it must run alone. */
static Context *pooled_context(Dispatcher *d, const Piece *piece) {
    Backend *backend = d->session.context.backend;
    double pairs = (double)piece->length * piece->length;
    if (!allows_company(d) || BYTES_PER_PAIR * (pairs + POOL_PAIRS) > (double)backend->free_memory(backend))
        return nullptr;
    trim_arena(&d->session.context);
    return pool_take(&d->batch.pool, backend, pairs);
}

/* A model's first record runs alone, so that a run that cannot work stops there. While earlier tools share the
 * cores, it takes only the threads that later ones will: more would wait for each other at every operation. */
void dispatch(Dispatcher *d, Piece piece) {
    const Settings *settings = d->session.settings;
    const Record *record = &piece.record;
    if (kind_of(record) == KIND_ERROR) {
        task_pass_error(&d->batch, piece);
        return;
    }
    Readiness model = load_model(d, record);
    Row row = {.name = piece.name};
    if (model != MODEL_MISSING && *d->request.hex && piece.is_whole)
        row.request =
            request_of_record(d->request, settings, record, d->session.model, first_stage(settings, record));
    if (*row.request.hex && is_finished(d, &piece, &row)) {
        task_skip(&d->batch, piece, &row);
        return;
    }
    if (!d->session.context.backend->on_host) {
        Context *pooled = model == MODEL_AS_BEFORE ? pooled_context(d, &piece) : nullptr;
        if (pooled)
            task_run_pooled(&d->batch, d->session.model, pooled, piece, row.request);
        else
            run_alone(d, piece, row.request);
        return;
    }
    bool shares_cores = model == MODEL_NEW && settings->first > STAGE_ENCODE && !piece.arrival.last;
    int threads = model == MODEL_AS_BEFORE || shares_cores ? threads_beside(d, &piece) : 0;
    if (threads) {
        progress_detail(&d->session.progress, "several at once");
        task_run_beside(&d->batch, d->session.model, threads, piece, row.request);
        if (shares_cores)
            crew_wait(&d->batch.crew);
    } else {
        run_alone(d, piece, row.request);
    }
}
