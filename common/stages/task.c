#include "stages/task.h"

#include <omp.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/pdb_write.h"
#include "protein/relax.h"
#include "tensor/device.h"

typedef struct {
    Batch *batch;
    Piece piece;
    Model *model;    /* for a task that computes beside others */
    Member *member;  /* likewise */
    Context *pooled; /* likewise, on a GPU */
    Row row;         /* its numbers and its request */
    Fate fate;
    bool is_fatal, is_lost;
    Error error; /* why it is lost */
    Result *results;
    int count;
} Task;

static Task *create(Batch *batch, Piece piece, Fate fate) {
    Task *task = NEW(Task, 1);
    task->batch = batch;
    task->piece = piece;
    task->fate = fate;
    return task;
}

static void drop_results(Task *task) {
    while (task->count)
        result_destroy(&task->results[--task->count]);
}

static void fail(Task *task, const Error *error) {
    task->fate = FATE_FAILED;
    if (task->is_fatal)
        record_destroy(&task->piece.record); /* the fault is not this record's */
    kind_make_error(&task->piece.record, error->message);
}

/* A sequence counts once, when its first task does, and as failed if any of them fails. */
static void add_to_row(Task *task, bool begins) {
    Row *row = &task->batch->results.row;
    Tally *tally = &task->batch->tally;
    if (task->fate == FATE_FAILED && !row->error) {
        row->error = text_copy(record_get_or(&task->piece.record, "error", "no cause is given"));
        tally->sequences[FATE_COMPUTED] -= !begins;
        begins = true;
    }
    tally->sequences[task->fate] += begins;
    tally->cost[task->fate] += task->piece.cost;
    row->seconds += task->row.seconds;
    row->request = task->row.request;
    row->models = task->row.models;
    row->plddt = task->row.plddt;
}

static bool write_out(Task *task, Error *error) {
    Batch *batch = task->batch;
    Piece *piece = &task->piece;
    if (!batch->results.outdir.path || task->fate == FATE_FAILED)
        progress_erase(batch->progress);
    bool begins = batch->results.sequence != piece->sequence, last = piece->arrival.last || task->is_fatal;
    if (last)
        sink_stop_watching(&batch->sink);
    if (!results_turn_to(&batch->results, piece, error))
        return false;
    add_to_row(task, begins);
    batch->sink.written += task->count + task->row.models;
    for (int k = 0; k < task->count; k++)
        results_hold(&batch->results, task->results[k]);
    task->count = 0;
    return (task->fate != FATE_FAILED ||
            sink_fail(&batch->sink, &piece->record, piece->arrival.upstream, last, error)) &&
           (!piece->completes || results_end_sequence(&batch->results, error));
}

static void relax(Task *task) {
    double began = machine_seconds();
    Error error;
    bool fits = true; /* a chain may have grown past a PDB file's columns */
    for (Result *result = task->results; result < task->results + task->count; result++) {
        result_finish(result);
        for (int k = 0; fits && task->batch->results.format == MODEL_FORMAT_PDB && k < result->count; k++)
            fits = pdb_can_hold(&result->models[k].chain, &error);
    }
    task->row.seconds += machine_seconds() - began;
    if (!fits) {
        drop_results(task);
        fail(task, &error);
    }
}

/* A folder needs no order, and waiting for the disk in turn would limit a batch to some tens a second. */
static void write_ahead(Task *task) {
    const Results *results = &task->batch->results;
    if (!results->outdir.path || !task->piece.is_whole || !task->count || task->fate == FATE_FAILED)
        return;
    task->row.name = task->piece.name;
    task->is_lost = !results_write(results, &task->row, task->results, task->count, &task->error);
    drop_results(task);
}

static void finish(Member *member, void *given) {
    Task *task = given;
    Batch *batch = task->batch;
    if (task->count && !batch->stopped) {
        relax(task);
        crew_keep_cores(member, 0);
        write_ahead(task);
    }
    crew_await_turn(member);
    if (!batch->stopped) {
        batch->lost = task->is_lost || !write_out(task, &task->error);
        batch->loss = task->error;
        batch->stopped = batch->lost || task->is_fatal;
    }
    drop_results(task);
    free(task->results);
    piece_destroy(&task->piece);
    free(task);
}

static int relaxing_threads(const Task *task) {
    return task->count ? MIN(task->results[0].count, omp_get_max_threads()) : 0;
}

/* Relaxation is all that a GPU leaves to the cores, so it may have the idle ones. */
static void finish_after_gpu(Member *member, void *given) {
    const Task *task = given;
    const Result *result = task->results;
    crew_take_cores(member, task->count ? MAX(result->count, relax_threads(result->network.chain.length)) : 0);
    finish(member, given);
}

/* Keeps the result to be relaxed. The caller's thread hands each sample on at once, as there may be many. */
static bool take_frames(Task *task, const Record *frames, bool last_sample, Error *error) {
    Result result;
    if (!kind_check(frames, error) || !result_create(&result, frames, error))
        return false;
    Task *keeper = task;
    if (!last_sample && !task->model) {
        task->piece.is_whole = false;
        keeper = create(task->batch, piece_describe(&task->piece), FATE_COMPUTED);
        keeper->piece.completes = keeper->piece.arrival.last = false;
        keeper->piece.cost = 0;
    }
    *APPEND(keeper->results, keeper->count) = result;
    if (keeper != task)
        crew_start(&task->batch->crew, relaxing_threads(keeper), finish, keeper);
    return true;
}

static bool deliver(void *receiver, Record *record, bool is_result, bool last_sample, Error *error) {
    Task *task = receiver;
    Batch *batch = task->batch;
    const ExportSettings *exports = &batch->settings->exports;
    if (is_result && !batch->sink.is_stream)
        return take_frames(task, record, last_sample, error) && !batch->stopped;
    task->is_lost = kind_of(record) == KIND_GEOMETRY && exports_wanted(exports) &&
                    !batch->settings->exporter(exports, task->piece.name, record, &task->error);
    if (is_result && !task->is_lost) {
        crew_await_turn(task->member);
        progress_erase(batch->progress);
        task->is_lost = batch->stopped ||
                        !sink_put(&batch->sink, record, task->piece.arrival.last && last_sample, &task->error);
    }
    return !task->is_lost;
}

static void compute(Task *task, Session *session) {
    Batch *batch = task->batch;
    if (batch->stopped)
        return;
    double began = machine_seconds();
    Error error = {""};
    Delivery delivery = {deliver, task, .wants_geometry = exports_wanted(&batch->settings->exports)};
    Record *record = &task->piece.record;
    const Passes *passes = batch->settings->passes;
    Outcome outcome = OUTCOME_FAILED;
    if (passes)
        outcome = passes->run(session, &batch->threader, record, &delivery, &error);
    else if (pipeline_admit(batch->settings, record, &error))
        outcome = pipeline_run(session, record, &delivery, &error);
    task->row.seconds = machine_seconds() - began;
    task->is_fatal = outcome == OUTCOME_FATAL;
    if (outcome != OUTCOME_DONE) {
        fail(task, &error);
        return;
    }
    Piece described = piece_describe(&task->piece);
    piece_destroy(&task->piece);
    task->piece = described;
}

void task_run_here(Batch *batch, Session *session, Piece piece, Digest request) {
    bool on_host = session->context.backend->on_host;
    if (on_host || batch->sink.is_stream)
        crew_wait(&batch->crew);
    Task *task = create(batch, piece, FATE_COMPUTED);
    task->row.request = request;
    batch->threader.stem = piece.name;
    compute(task, session);
    if (!on_host && !task->is_fatal && !task->is_lost) {
        crew_start(&batch->crew, 1, finish_after_gpu, task);
        return;
    }
    crew_wait(&batch->crew);
    finish(nullptr, task);
}

static void compute_and_finish(Member *member, void *given) {
    Task *task = given;
    const Settings *settings = task->batch->settings;
    Error error;
    Backend *backend = device_open("cpu", settings->precision, &error);
    task->member = member;
    if (backend) {
        Session session = {settings, context_create(backend), task->model, .shares_model = true};
        compute(task, &session);
        context_destroy(&session.context);
        backend->destroy(backend);
    } else {
        fail(task, &error);
    }
    crew_keep_cores(member, relaxing_threads(task));
    finish(member, task);
}

void task_run_beside(Batch *batch, Model *model, int threads, Piece piece, Digest request) {
    Task *task = create(batch, piece, FATE_COMPUTED);
    task->model = model;
    task->row.request = request;
    crew_start(&batch->crew, threads, compute_and_finish, task);
}

static void compute_pooled_and_finish(Member *member, void *given) {
    Task *task = given;
    task->member = member;
    crew_keep_cores(member, 0);
    Session session = {task->batch->settings, *task->pooled, task->model, .shares_model = true};
    session.context.backend->enter(session.context.backend);
    compute(task, &session);
    *task->pooled = session.context;
    pool_give_back(&task->batch->pool, task->pooled);
    finish_after_gpu(member, task);
}

void task_run_pooled(Batch *batch, Model *model, Context *context, Piece piece, Digest request) {
    Task *task = create(batch, piece, FATE_COMPUTED);
    task->model = model;
    task->pooled = context;
    task->row.request = request;
    crew_start(&batch->crew, 1, compute_pooled_and_finish, task);
}

void task_pass_error(Batch *batch, Piece piece) {
    crew_start(&batch->crew, 0, finish, create(batch, piece, FATE_FAILED));
}

void task_skip(Batch *batch, Piece piece, const Row *finished) {
    Task *task = create(batch, piece_describe(&piece), FATE_SKIPPED);
    piece_destroy(&piece);
    task->row = *finished;
    task->row.name = nullptr;
    crew_start(&batch->crew, 0, finish, task);
}
