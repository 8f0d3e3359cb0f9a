#include "stages/tool.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "stages/passes.h"
#include "stages/results.h"
#include "stages/sink.h"
#include "stages/source.h"
#include "tensor/device.h"

typedef struct {
    Session session;
    Sink sink;
    Results results;
    Threader threader;
    Names export_names;
    Record *replacements; /* for --sequence */
    int replacement_count;
    bool at_last; /* no record follows the one in hand */
    bool lost;    /* a write failed */
} Tool;

static bool deliver(void *receiver, Record *record, bool is_result, bool last_sample, Error *error) {
    Tool *tool = receiver;
    const ExportSettings *exports = &tool->session.settings->exports;
    Result result;
    bool is_model = is_result && !tool->sink.is_stream;
    if (is_model && !(kind_check(record, error) && result_create(&result, record, error)))
        return false;
    progress_erase(&tool->session.progress);
    tool->lost = (kind_of(record) == KIND_GEOMETRY && exports_wanted(exports) &&
                  !exports_write(exports, &tool->export_names, record, error)) ||
                 (is_model && !results_add(&tool->results, result, error)) ||
                 (is_result && !sink_put(&tool->sink, record, tool->at_last && last_sample, error));
    return !tool->lost;
}

/* These give false when the run must stop. */

static bool fail(Tool *tool, Record *record, bool upstream, bool last, Error *error) {
    progress_erase(&tool->session.progress);
    tool->lost = !sink_fail(&tool->sink, record, upstream, last, error);
    return !tool->lost;
}

static bool compute(Tool *tool, Record *record, bool last, Error *error) {
    tool->at_last = last;
    progress_subject(&tool->session.progress, "%lld done; %s", (long long)tool->sink.written,
                     record_get_or(record, "id", ""));
    Delivery delivery = {deliver, tool, .wants_geometry = exports_wanted(&tool->session.settings->exports)};
    Outcome outcome = passes_run(&tool->session, &tool->threader, record, &delivery, error);
    if (outcome == OUTCOME_DONE || tool->lost)
        return !tool->lost;
    if (outcome == OUTCOME_FATAL)
        record_destroy(record); /* the fault is not this record's */
    kind_make_error(record, error->message);
    return fail(tool, record, false, last || outcome == OUTCOME_FATAL, error) && outcome != OUTCOME_FATAL;
}

static bool compute_replaced(Tool *tool, const Record *geometry, const Record *other, bool last, Error *error) {
    Record record = {0};
    record_copy_metadata(&record, geometry);
    record_copy_metadata(&record, other);
    size_t length = strlen(record_get_or(geometry, "sequence", "")),
           new_length = strlen(record_get(other, "sequence"));
    bool going;
    if (length == new_length) {
        kind_set(&record, KIND_GEOMETRY);
        for (int k = 0; k < geometry->count; k++)
            record_borrow(&record, geometry->arrays[k]);
        going = compute(tool, &record, last, error);
    } else {
        error_set(error, "it has %zu residues, but the geometry of %.80s has %zu", new_length,
                  record_get_or(geometry, "id", ""), length);
        kind_make_error(&record, error->message);
        going = fail(tool, &record, false, last, error);
    }
    record_destroy(&record);
    return going;
}

static bool take(Tool *tool, Record *record, Arrival arrival, Error *error) {
    if (kind_of(record) == KIND_ERROR)
        return fail(tool, record, arrival.upstream, arrival.last, error);
    if (!tool->replacement_count || kind_of(record) != KIND_GEOMETRY)
        return compute(tool, record, arrival.last, error);
    bool going = true;
    for (int k = 0; going && k < tool->replacement_count; k++)
        going = compute_replaced(tool, record, &tool->replacements[k],
                                 arrival.last && k + 1 == tool->replacement_count, error);
    return going;
}

static bool take_all(Tool *tool, Error *error) {
    const Settings *settings = tool->session.settings;
    char *before = settings->first > STAGE_ENCODE ? stage_tools(STAGE_ENCODE, settings->first - 1) : NULL;
    char *advice = before ? text_format("FASTA goes through %s first", before) : NULL;
    Source source = {settings->inputs, .not_stream = advice};
    for (bool going = true; going;) {
        Record record = {0};
        Arrival arrival = source_read(&source, &record);
        going = take(tool, &record, arrival, error) && !arrival.last;
        record_destroy(&record);
    }
    source_close(&source);
    free(advice);
    free(before);
    return !tool->lost && results_flush(&tool->results, error) &&
           (!tool->sink.written || threader_close(&tool->threader, error));
}

static bool prepare(Tool *tool, Error *error) {
    const Settings *settings = tool->session.settings;
    machine_use_threads(settings->threads);
    Backend *backend = device_open(settings->device, settings->precision, error);
    tool->session.context = context_create(backend);
    tool->results = (Results){&settings->fold, .output = &tool->sink.output,
                              .workers = backend && !backend->on_host ? omp_get_max_threads() : 0};
    return backend && threader_open(&tool->threader, settings, error) &&
           exports_prepare(&settings->exports, error) &&
           (!settings->fold.outdir || output_make_folder(settings->fold.outdir, error)) &&
           (!settings->features.sequence ||
            source_read_sequences(settings->features.sequence, &tool->replacements, &tool->replacement_count,
                                  error));
}

static void destroy(Tool *tool) {
    Backend *backend = tool->session.context.backend;
    for (int k = 0; k < tool->replacement_count; k++)
        record_destroy(&tool->replacements[k]);
    free(tool->replacements);
    names_destroy(&tool->export_names);
    results_destroy(&tool->results);
    threader_destroy(&tool->threader);
    model_destroy(tool->session.model);
    if (backend) {
        context_destroy(&tool->session.context);
        backend->destroy(backend);
    }
}

static const char *conflict(const Settings *settings, bool is_stream) {
    if (!device_is_name(settings->device))
        return "--device takes auto, cpu, cuda or cuda:N";
    if (settings->fold.outdir && (settings->output || is_stream))
        return "--outdir is for models, and does not go with -o, --until or --format stream";
    if (exports_wanted(&settings->exports) && settings->last < STAGE_DECODE)
        return "there is no geometry to write before the decode stage";
    if (settings->encode.evidence.depth && !settings->encode.evidence.msa)
        return "--depth needs an --msa";
    if (threader_conflict(&settings->encode.evidence))
        return threader_conflict(&settings->encode.evidence);
    if (settings->diffuse.samples > 1 && (settings->diffuse.temperature == 0 || settings->diffuse.steps == 1))
        return "all samples would be the same: they need a temperature above 0 and at least 2 steps";
    return fold_conflict(&settings->fold);
}

static int run(const Command *command, const Settings *settings) {
    bool is_stream = settings->last < STAGE_FOLD || settings->fold.format == MODEL_FORMAT_STREAM;
    if (conflict(settings, is_stream))
        return options_misused(command, "%s", conflict(settings, is_stream));
    Tool tool = {.session = {settings, .progress = progress_start(settings->quiet)}};
    Error error;
    bool ended = sink_open(&tool.sink, settings->output, is_stream, &error) && prepare(&tool, &error) &&
                 take_all(&tool, &error);
    int status = sink_close(&tool.sink, ended ? NULL : &error);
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
