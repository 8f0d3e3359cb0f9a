#include "stages/results.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/cif_write.h"
#include "formats/pdb_write.h"
#include "formats/summary.h"

typedef void Writer(FILE *file, const Chain *chain, const Record *about);

static Writer *model_writer(const Results *results) {
    return results->settings->format == MODEL_FORMAT_CIF ? cif_write : pdb_write;
}

static bool write_file(const char *stem, const char *ending, Writer *write, const Candidate *model,
                       Error *error) {
    char *path = text_format("%s.%s", stem, ending);
    Output output;
    bool done = output_open(&output, path, error);
    if (done) {
        write(output.file, &model->chain, &model->about);
        done = output_close(&output, error);
    }
    free(path);
    return done;
}

static bool write_files(Results *results, const Candidate *model, int rank, Error *error) {
    char *suffix = rank > 1 ? text_format(".rank%d", rank) : text_copy("");
    char *name = names_claim(&results->names, record_get(&model->about, "id"), suffix);
    char *stem = text_format("%s/%s", results->settings->outdir, name);
    char *ending = options_choice_name(MODEL_FORMAT_NAMES, results->settings->format);
    bool done = write_file(stem, ending, model_writer(results), model, error) &&
                write_file(stem, "json", summary_write, model, error);
    free(ending);
    free(stem);
    free(name);
    free(suffix);
    return done;
}

/* In a folder the best model comes last, so that its summary shows the sequence to be finished. */
static bool write_ranked(Results *results, Candidate **models, int count, Error *error) {
    for (int k = 0; k < count; k++) {
        int rank = results->settings->outdir ? count - k : k + 1;
        Candidate *model = models[rank - 1];
        record_set(&model->about, "rank", "%d", rank);
        if (model_writer(results) == pdb_write && !pdb_can_hold(&model->chain, error)) /* it may have grown */
            return error_prefix(error, "%.80s", record_get(&model->about, "id"));
        if (!results->settings->outdir)
            model_writer(results)(results->output->file, &model->chain, &model->about);
        else if (!write_files(results, model, rank, error))
            return false;
    }
    return results->settings->outdir || !count || output_flush(results->output, error);
}

static int64_t sample_of(const Result *result) {
    return record_integer(&result->network.about, "sample", 1);
}

/* Each sample has restraints of its own, so energies cannot rank samples. */
static int surest_first(const void *first, const void *second) {
    const Result *a = first, *b = second;
    float lead = chain_mean_confidence(&a->models[0].chain) - chain_mean_confidence(&b->models[0].chain);
    return lead != 0 ? (lead < 0) - (lead > 0) : (sample_of(a) > sample_of(b)) - (sample_of(a) < sample_of(b));
}

static void drop_held(Results *results) {
    while (results->count)
        result_destroy(&results->held[--results->count]);
}

static bool write_held(Results *results, Error *error) {
    if (!results->held)
        return true;
    qsort(results->held, results->count, sizeof(Result), surest_first);
    Candidate **models = NULL;
    int count = 0;
    for (int sample = 0; sample < results->count; sample++)
        for (int k = 0; k < results->held[sample].count; k++)
            *APPEND(models, count) = &results->held[sample].models[k];
    bool done = write_ranked(results, models, count, error);
    free(models);
    drop_held(results);
    return done;
}

static bool same(const Result *a, const Result *b, const char *key) {
    return text_equal(record_get(&a->network.about, key), record_get(&b->network.about, key));
}

static bool hold(Results *results, Result result, Error *error) {
    const Result *before = results->count ? &results->held[results->count - 1] : NULL;
    bool continues = before && same(before, &result, "id") && same(before, &result, "sequence") &&
                     sample_of(before) < sample_of(&result);
    bool done = continues || write_held(results, error);
    *APPEND(results->held, results->count) = result;
    bool complete = sample_of(&result) >= record_integer(&result.network.about, "samples", 1);
    return done && (!complete || write_held(results, error));
}

typedef struct Task {
    Result result;
    int threads; /* for its decoys */
    pthread_t thread;
    bool started;
    _Atomic bool finished;
} Task;

static void *work(void *given) {
    Task *task = given;
    omp_set_num_threads(task->threads);
    result_finish(&task->result);
    task->finished = true;
    return NULL;
}

static Result wait_for_oldest(Results *results) {
    Task *task = results->tasks[0];
    if (task->started)
        pthread_join(task->thread, NULL);
    else
        result_finish(&task->result);
    Result result = task->result;
    free(task);
    memmove(results->tasks, results->tasks + 1, --results->task_count * sizeof(Task *));
    return result;
}

/* Takes in those that are finished, and waits until no more than `most` are left. */
static bool collect(Results *results, int most, Error *error) {
    bool done = true;
    while (done && results->task_count && (results->task_count > most || results->tasks[0]->finished))
        done = hold(results, wait_for_oldest(results), error);
    return done;
}

bool results_add(Results *results, Result result, Error *error) {
    int threads = MIN(result.count, results->workers), at_once = threads ? results->workers / threads : 0;
    bool done = collect(results, MAX(at_once - 1, 0), error);
    Task *task = *APPEND(results->tasks, results->task_count) = NEW(Task, 1);
    task->result = result;
    task->threads = threads;
    task->started = threads && pthread_create(&task->thread, NULL, work, task) == 0;
    return done && collect(results, at_once, error);
}

bool results_flush(Results *results, Error *error) {
    return collect(results, 0, error) && write_held(results, error);
}

void results_destroy(Results *results) {
    while (results->task_count) {
        Result result = wait_for_oldest(results);
        result_destroy(&result);
    }
    drop_held(results);
    free(results->tasks);
    free(results->held);
    names_destroy(&results->names);
}
