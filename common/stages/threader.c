#include "stages/threader.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "protein/msa.h"
#include "stages/hits.h"
#include "stages/library.h"
#include "stages/named.h"
#include "stages/sink.h"
#include "stages/source.h"

enum { DEFAULT_TEMPLATES = 5, MOST_TEMPLATES = 100 };

#define EVIDENCE(field) SETTING(encode.evidence.field)

const Option THREADER_OPTIONS[] = {
    {"library", "STREAM", "search these chain records for templates; may be repeated", OPTION_TEXTS,
     EVIDENCE(libraries)},
    {"template", "FILE[:CHAIN]", "use this structure, or DIR/ID.pdb, as a template; may be repeated",
     OPTION_TEXTS, EVIDENCE(templates)},
    {"hhr", "FILE|DIR", "take the hits of this HHsearch report from the library, and do not search it",
     OPTION_TEXT, EVIDENCE(hhr)},
    {"max-templates", "N", "the most templates for a sequence (default 5)", OPTION_INTEGER,
     EVIDENCE(most_templates), .least = 1, .most = MOST_TEMPLATES},
    {"max-identity", "PERCENT", "leave out templates that are more identical than this", OPTION_REAL,
     EVIDENCE(most_identity), .least = 1, .most = 100},
    {"native", "FILE|DIR", "choose and align templates by their likeness to this known structure", OPTION_TEXT,
     EVIDENCE(native)},
    {"report", "FILE", "write a table of the chosen templates", OPTION_TEXT, EVIDENCE(report)},
    {"alignments", "DIR", "write their alignments as DIR/ID.templates.a3m", OPTION_TEXT, EVIDENCE(alignments)},
    {},
};

bool threader_is_wanted(const EvidenceSettings *settings) {
    return settings->libraries.count || settings->templates.count;
}

const char *threader_conflict(const EvidenceSettings *s) {
    if (s->hhr && !s->libraries.count)
        return "--hhr needs a --library that holds the hits' structures";
    if (!threader_is_wanted(s) &&
        (s->most_templates || s->most_identity || s->native || s->report || s->alignments))
        return "the options for templates need a --library or a --template";
    if (s->templates.count > (s->most_templates ? s->most_templates : DEFAULT_TEMPLATES))
        return "there are more --template options than --max-templates allows";
    if (text_equal(s->report, "-"))
        return "--report takes a file, as stdout is for the results";
    return nullptr;
}

bool threader_open(Threader *threader, const Settings *settings, Error *error) {
    const EvidenceSettings *s = &settings->encode.evidence;
    *threader = (Threader){s, .quiet = settings->quiet};
    if (s->report && !output_open(&threader->report, s->report, error))
        return false;
    if (s->report)
        fputs(HITS_HEADER, threader->report.file);
    return (!s->alignments || output_make_folder(s->alignments, error)) &&
           library_load(&threader->library, s->libraries, error);
}

bool threader_close(Threader *threader, Error *error) {
    return !threader->report.file || output_close(&threader->report, error);
}

void threader_destroy(Threader *threader) {
    output_abandon(&threader->report);
    library_destroy(&threader->library);
    names_destroy(&threader->names);
}

bool threader_wants_geometry(const Threader *threader, const Record *record) {
    const EvidenceSettings *s = threader->settings;
    bool wanted = s->libraries.count && !s->hhr;
    for (int k = 0; !wanted && k < s->templates.count; k++)
        wanted = named_is_remote(s->templates.items[k], record);
    return wanted && !s->native;
}

/* One sequence's work. */
typedef struct {
    const Record *record;
    Query query;
    Chain native;
    Search search;
    Template *named;
    Hits hits;
} Task;

/* With a native, its exact geometry stands in for the first pass. */
static void make_query(Task *task) {
    const Record *record = task->record;
    const char *sequence = record_get(record, "sequence");
    size_t length = strlen(sequence);
    const Array *profile = record_find(record, "profile");
    float *frequencies = profile ? NEW(float, length *AMINO_ACIDS) : nullptr;
    if (profile)
        array_to_floats(profile, 0, length * AMINO_ACIDS, frequencies);
    Geometry geometry = kind_of(record) == KIND_GEOMETRY ? kind_geometry(record) : (Geometry){};
    uint8_t *planes = task->native.length ? NEW(uint8_t, PLANES * length * length) : nullptr;
    if (planes) {
        geometry.length = (int)length;
        for (Plane plane = 0; plane < PLANES; plane++)
            geometry.planes[plane] = planes + plane * length * length;
        geometry_of_chain(&geometry, &task->native);
    }
    task->query = query_create(sequence, frequencies, geometry.length ? &geometry : nullptr);
    free(planes);
    free(frequencies);
}

static bool refuse(const char *given, const Task *task, const Hit *hit, Error *error) {
    if (task->search.native)
        return error_set(error, "%s does not belong to this sequence: its TM-score to the native is %.2f",
                         given, hit->threading.score);
    return error_set(error,
                     "%s does not belong to this sequence: their best alignment is no better than chance (%d "
                     "identical of %d residues, E = %.2g), %s",
                     given, hit->identical, hit->paired, hit->expect,
                     task->query.states ? "and it has another fold than the first pass"
                                        : "and there is no first pass to compare its fold with");
}

static bool take_named(const char *given, Task *task, Template *template, Error *error) {
    Hit hit = {};
    bool sound =
        named_template(given, task->record, &task->query, task->search.native, template, &hit, error) &&
        (!hit.template || search_is_convincing(&task->search, &task->query, &hit) ||
         refuse(given, task, &hit, error));
    if (sound && hit.template && !search_is_too_alike(&task->search, &hit))
        *APPEND(task->hits.items, task->hits.count) = hit;
    else
        free(hit.threading.partner);
    return sound;
}

static bool choose(const Threader *threader, Task *task, Error *error) {
    const EvidenceSettings *s = threader->settings;
    if (s->native && !named_native(s->native, task->record, &task->native, error))
        return false;
    task->search =
        (Search){s->most_templates ? s->most_templates : DEFAULT_TEMPLATES,
                 s->most_identity ? s->most_identity / 100 : 1, task->native.length ? &task->native : nullptr};
    make_query(task);
    for (int k = 0; k < s->templates.count; k++)
        if (!take_named(s->templates.items[k], task, &task->named[k], error))
            return false;
    if (s->hhr)
        return named_by_report(s->hhr, task->record, &task->query, &threader->library, &task->search,
                               &task->hits, error);
    if (threader->library.count && task->hits.count < task->search.most_hits)
        search_library(&threader->library, &task->query, &task->search, &task->hits);
    return true;
}

static bool write_alignments(Threader *threader, const Task *task, const char *id, Error *error) {
    char *name = threader->stem ? text_copy(threader->stem) : names_claim(&threader->names, id, ""),
         *path = text_format("%s/%s.templates.a3m", threader->settings->alignments, name);
    Output output;
    bool done = output_open(&output, path, error);
    if (done) {
        hits_write_a3m(output.file, &task->hits, &task->query, id);
        done = output_close(&output, error);
    }
    free(path);
    free(name);
    return done;
}

static bool report(Threader *threader, const Task *task, Error *error) {
    const char *id = record_get(task->record, "id");
    if (threader->report.file)
        hits_write_table(threader->report.file, &task->hits, &task->query, id);
    else if (!threader->quiet)
        hits_tell(&task->hits, &task->query, id);
    threader->lost = threader->settings->alignments && !write_alignments(threader, task, id, error);
    return !threader->lost;
}

/* What a first pass added is left behind, but for the model, so that the second pass uses the same. */
static bool begin_record(const Record *in, Record *out, Error *error) {
    static const char *const KEPT[] = {"id",    "description", "sequence",     "range",
                                       "model", "msa_rows",    "msa_effective"};
    if (kind_of(in) != KIND_SEQUENCE && kind_of(in) != KIND_GEOMETRY)
        return error_set(error, "it takes 'sequence' records, or the 'geometry' of tdf-decode, not '%.40s'",
                         record_get_or(in, "kind", "unknown"));
    kind_set(out, KIND_SEQUENCE);
    for (int k = 0; k < COUNT(KEPT); k++)
        if (record_get(in, KEPT[k]))
            record_set(out, KEPT[k], "%s", record_get(in, KEPT[k]));
    kind_carry_alignment(out, in);
    return kind_check(in, error) && kind_check(out, error);
}

bool threader_thread(Threader *threader, const Record *in, Record *out, Error *error) {
    int named = threader->settings->templates.count;
    Task task = {in, .named = NEW(Template, named)};
    bool done = begin_record(in, out, error) && choose(threader, &task, error) &&
                hits_to_record(&task.hits, &task.query, out, error) && report(threader, &task, error);
    search_destroy_hits(&task.hits);
    for (int k = 0; k < named; k++)
        template_destroy(&task.named[k]);
    free(task.named);
    chain_destroy(&task.native);
    query_destroy(&task.query);
    return done;
}

static bool thread_all(Threader *threader, const Settings *settings, Sink *sink, Error *error) {
    Source source = {.paths = settings->inputs};
    Progress progress = progress_start(settings->quiet);
    bool going = true;
    for (Arrival arrival = {}; going && !arrival.last;) {
        Record in = {}, out = {};
        arrival = source_read(&source, &in);
        progress_subject(&progress, "%lld done", (long long)sink->written);
        progress_detail(&progress, "%s", record_get_or(&in, "id", ""));
        if (kind_of(&in) != KIND_ERROR && !threader_thread(threader, &in, &out, error))
            kind_make_error(&in, error->message);
        progress_erase(&progress);
        going = !threader->lost &&
                (kind_of(&in) == KIND_ERROR ? sink_fail(sink, &in, arrival.upstream, arrival.last, error)
                                            : sink_put(sink, &out, arrival.last, error));
        record_destroy(&out);
        record_destroy(&in);
    }
    source_close(&source);
    return going;
}

int threader_run(const Settings *settings) {
    machine_use_threads(settings->threads);
    Threader threader = {};
    Sink sink;
    Error error;
    bool ended = sink_open(&sink, settings->output, true, &error) &&
                 threader_open(&threader, settings, &error) && thread_all(&threader, settings, &sink, &error) &&
                 (!sink.written || threader_close(&threader, &error));
    threader_destroy(&threader);
    return sink_close(&sink, ended ? nullptr : &error);
}
