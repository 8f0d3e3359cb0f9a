#include "stages/tool.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/text.h"
#include "stages/dispatch.h"
#include "stages/request.h"
#include "stages/sequences.h"
#include "tensor/device.h"

/* On a CPU a task that waits for its turn may hold an arena. A GPU ends many chains while a long one relaxes.
 */
enum { TASKS_PER_CORE = 2, GPU_TASKS_PER_CORE = 8 };

typedef struct {
    Dispatcher dispatcher;
    Record *replacements; /* for --sequence */
    int replacement_count;
} Tool;

/* The piece with another sequence on its geometry, whose planes it borrows. */
static Piece replaced(const Piece *piece, const Record *other) {
    const Record *geometry = &piece->record;
    Piece own = piece_describe(piece);
    if (kind_of(other) == KIND_ERROR)
        record_destroy(&own.record);
    record_copy_metadata(&own.record, other);
    if (kind_of(other) == KIND_ERROR)
        return own;
    kind_set(&own.record, KIND_GEOMETRY);
    for (int k = 0; k < geometry->count; k++)
        record_borrow(&own.record, geometry->arrays[k]);
    int length = (int)strlen(record_get(other, "sequence"));
    Error error;
    if (length != piece->length) {
        error_set(&error, "it has %d residues, but the geometry of %.80s has %d", length,
                  record_get_or(geometry, "id", ""), piece->length);
        kind_make_error(&own.record, error.message);
    }
    return own;
}

static void take(Tool *tool, Piece piece) {
    Dispatcher *d = &tool->dispatcher;
    tally_show(&d->batch.tally, &d->session.progress, record_get_or(&piece.record, "id", ""));
    if (!tool->replacement_count || kind_of(&piece.record) != KIND_GEOMETRY) {
        dispatch(d, piece);
        return;
    }
    for (int k = 0; !d->batch.stopped && k < tool->replacement_count; k++) {
        Piece own = replaced(&piece, &tool->replacements[k]);
        own.arrival.last = piece.arrival.last && k + 1 == tool->replacement_count;
        dispatch(d, own);
    }
    piece_destroy(&piece);
}

static void take_all(Tool *tool) {
    Batch *batch = &tool->dispatcher.batch;
    const Settings *settings = batch->settings;
    Intake intake = intake_open(settings);
    batch->tally = (Tally){intake.total, intake.total_cost,
                           .logs = settings->fold.outdir && !settings->quiet && !isatty(STDERR_FILENO),
                           .began = machine_seconds()};
    bool is_empty = true;
    for (Piece piece; !batch->stopped && intake_read(&intake, &piece); is_empty = false)
        take(tool, piece);
    crew_wait(&batch->crew);
    progress_erase(batch->progress);
    if (is_empty && !settings->quiet)
        error_report("shard %d/%d has no sequence", settings->shard.first, settings->shard.last);
    intake_close(&intake);
}

/* A run that was stopped leaves an older table alone. */
static bool conclude(Batch *batch, Error *error) {
    const Settings *settings = batch->settings;
    if (batch->lost)
        *error = batch->loss;
    if (batch->lost || !results_end_sequence(&batch->results, error) ||
        (settings->passes && batch->sink.written && !settings->passes->close(&batch->threader, error)))
        return false;
    if (!settings->fold.outdir || batch->stopped)
        return true;
    char *table = outdir_table_path(settings);
    bool done = outdir_close(&batch->results.outdir, error);
    if (done && !settings->quiet)
        tally_report(&batch->tally, table);
    free(table);
    return done;
}

static bool prepare(Tool *tool, const Command *command, Error *error) {
    Dispatcher *d = &tool->dispatcher;
    Batch *batch = &d->batch;
    const Settings *settings = batch->settings;
    machine_use_threads(settings->threads);
    machine_start_threads();
    Backend *backend = device_open(settings->device, settings->precision, error);
    d->session.context = context_create(backend);
    int cores = omp_get_max_threads();
    batch->crew = backend && !backend->on_host ? crew_create(cores, GPU_TASKS_PER_CORE * cores)
                                               : crew_create(cores > 1 ? cores : 0, TASKS_PER_CORE * cores);
    batch->progress = &d->session.progress;
    batch->results = (Results){settings->fold.format, .output = &batch->sink.output};
    if (settings->fold.outdir)
        d->request = request_of_run(command, settings);
    else
        sink_watch(&batch->sink);
    return backend && (!settings->passes || settings->passes->open(&batch->threader, settings, error)) &&
           exports_prepare(&settings->exports, error) &&
           (!settings->fold.outdir || outdir_open(&batch->results.outdir, settings, error)) &&
           (!settings->features.sequence ||
            sequences_read(settings->features.sequence, &tool->replacements, &tool->replacement_count, error));
}

static void destroy(Tool *tool) {
    Dispatcher *d = &tool->dispatcher;
    Backend *backend = d->session.context.backend;
    for (int k = 0; k < tool->replacement_count; k++)
        record_destroy(&tool->replacements[k]);
    free(tool->replacements);
    free(d->loaded);
    results_destroy(&d->batch.results);
    if (d->batch.settings->passes)
        d->batch.settings->passes->destroy(&d->batch.threader);
    pool_clear(&d->batch.pool);
    model_destroy(d->session.model);
    if (backend) {
        context_destroy(&d->session.context);
        backend->destroy(backend);
    }
}

static const char *conflict(const Settings *settings, bool is_stream) {
    if (!device_is_name(settings->device))
        return "--device takes auto, cpu, cuda or cuda:N";
    if (settings->fold.outdir && (settings->output || is_stream))
        return "--outdir is for models, and does not go with -o, --until or --format stream";
    if (settings->overwrite && !settings->fold.outdir)
        return "--overwrite needs an --outdir";
    if (exports_wanted(&settings->exports) && settings->last < STAGE_DECODE)
        return "there is no geometry to write before the decode stage";
    if (settings->encode.evidence.depth && !settings->encode.evidence.msa)
        return "--depth needs an --msa";
    if (settings->passes && settings->passes->conflict(&settings->encode.evidence))
        return settings->passes->conflict(&settings->encode.evidence);
    if (settings->diffuse.samples > 1 && (settings->diffuse.temperature == 0 || settings->diffuse.steps == 1))
        return "all samples would be the same: they need a temperature above 0 and at least 2 steps";
    return fold_conflict(&settings->fold);
}

static int run(const Command *command, const Settings *settings) {
    bool is_stream = settings->last < STAGE_FOLD || settings->fold.format == MODEL_FORMAT_STREAM;
    if (conflict(settings, is_stream))
        return options_misused(command, "%s", conflict(settings, is_stream));
    Tool tool = {.dispatcher = {.batch = {settings, .pool = pool_create()},
                                .session = {settings, .progress = progress_start(settings->quiet)}}};
    Batch *batch = &tool.dispatcher.batch;
    Error error;
    bool ready =
        sink_open(&batch->sink, settings->output, is_stream, &error) && prepare(&tool, command, &error);
    if (ready)
        take_all(&tool);
    int status = sink_close(&batch->sink, ready && conclude(batch, &error) ? nullptr : &error);
    destroy(&tool);
    return status;
}

int tool_main(const Command *command, Settings settings, int argc, char **argv) {
    int status;
    if (options_parse(command, argc, argv, &settings, &settings.inputs, &status))
        status = run(command, &settings);
    evidence_destroy(&settings.encode.evidence);
    free(settings.loras.items);
    return status;
}
