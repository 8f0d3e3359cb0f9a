#include "stages/inspect.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/kinds.h"
#include "formats/listing.h"
#include "formats/weights.h"
#include "stages/sink.h"
#include "stages/source.h"

static bool writes_stream(const Inspection *inspection) {
    return inspection->select || inspection->changes.count || inspection->renames.count;
}

/* Whether each reads "left=right", with something on the left, and on the right too if `both`. */
static bool are_pairs(Texts texts, bool both) {
    for (int k = 0; k < texts.count; k++) {
        const char *equals = strchr(texts.items[k], '=');
        if (!equals || equals == texts.items[k] || (both && !equals[1]))
            return false;
    }
    return true;
}

const char *inspect_conflict(const Inspection *inspection) {
    if (!are_pairs(inspection->changes, false) || !are_pairs(inspection->renames, true))
        return "--set takes KEY=VALUE, and --rename OLD=NEW";
    int actions = inspection->metadata + inspection->dump + writes_stream(inspection) +
                  (inspection->reference != nullptr);
    return actions > 1 ? "choose one of --metadata, --dump, --select and --compare" : nullptr;
}

static bool listed(Texts wanted, const char *text) {
    for (int k = 0; k < wanted.count; k++)
        if (text_equal(wanted.items[k], text))
            return true;
    return wanted.count == 0;
}

/* The chosen records of one or more files. */
typedef struct {
    const Inspection *inspection;
    Source source;
    int64_t number;
    bool ended;
} Chooser;

/* A failure to read passes every filter. False when no record is left. */
static bool choose(Chooser *chooser, Record *record, Arrival *arrival) {
    const Inspection *want = chooser->inspection;
    while (!chooser->ended) {
        record_destroy(record);
        *arrival = source_read(&chooser->source, record);
        chooser->ended = arrival->last;
        int64_t number = ++chooser->number;
        bool unread = kind_of(record) == KIND_ERROR && !(arrival->upstream && record_get(record, "id"));
        bool in_range = !want->records.first || (number >= want->records.first && number <= want->records.last);
        if (unread || (in_range && listed(want->ids, record_get(record, "id")) &&
                       listed(want->kinds, record_get(record, "kind")) &&
                       (!want->sample || record_integer(record, "sample", 1) == want->sample)))
            return true;
    }
    return false;
}

static const char *new_name(Texts renames, const char *name) {
    for (int k = 0; k < renames.count; k++)
        if (text_starts(renames.items[k], name) && renames.items[k][strlen(name)] == '=')
            return renames.items[k] + strlen(name) + 1;
    return name;
}

/* The record's metadata and its chosen tensors, which stay the record's. */
static bool narrow(const Inspection *inspection, const Record *record, Record *narrowed, Error *error) {
    record_copy_metadata(narrowed, record);
    for (int k = 0; k < record->count; k++) {
        Array array = record->arrays[k];
        if (!listed(inspection->tensors, array.name))
            continue;
        array.name = new_name(inspection->renames, array.name);
        if (record_find(narrowed, array.name))
            return error_set(error, "two tensors would be named '%s'", array.name);
        record_borrow(narrowed, array);
    }
    for (int k = 0; kind_of(record) != KIND_ERROR && k < inspection->tensors.count; k++)
        if (!record_find(record, inspection->tensors.items[k]))
            return error_set(error, "%.80s has no tensor '%s'", record_get_or(record, "id", "a record"),
                             inspection->tensors.items[k]);
    return true;
}

static void change(Record *record, Texts changes) {
    for (int k = 0; k < changes.count; k++) {
        char *key = text_copy(changes.items[k]), *value = strchr(key, '=');
        *value++ = '\0';
        if (*value)
            record_set(record, key, "%s", value);
        else
            record_unset(record, key);
        free(key);
    }
}

typedef struct {
    const Inspection *inspection;
    Sink sink;
    Chooser reference;
    int64_t differences;
} Inspector;

static bool compare(Inspector *inspector, const Record *record, Error *error) {
    Record theirs = {};
    Arrival arrival;
    const char *path = inspector->inspection->reference;
    bool done =
        choose(&inspector->reference, &theirs, &arrival) || error_set(error, "%s has fewer records", path);
    if (done && kind_of(&theirs) == KIND_ERROR)
        done = error_set(error, "%s", record_get_or(&theirs, "error", path));
    for (int k = 0; done && k < record->count; k++)
        inspector->differences +=
            !listing_compare(inspector->sink.output.file, record, &record->arrays[k],
                             record_find(&theirs, record->arrays[k].name), inspector->inspection->tolerance);
    record_destroy(&theirs);
    return done;
}

static bool show(Inspector *inspector, int64_t number, const Record *record, Error *error) {
    const Inspection *inspection = inspector->inspection;
    FILE *file = inspector->sink.output.file;
    if (inspection->metadata)
        listing_metadata(file, number, record);
    else if (inspection->dump)
        listing_values(file, record);
    else if (!inspection->reference)
        listing_line(file, number, record);
    else if (kind_of(record) != KIND_ERROR && !compare(inspector, record, error))
        return false;
    return output_flush(&inspector->sink.output, error);
}

static bool handle(Inspector *inspector, int64_t number, const Record *whole, bool upstream, bool last,
                   Error *error) {
    Record record = {};
    bool failed = kind_of(whole) == KIND_ERROR, done = narrow(inspector->inspection, whole, &record, error);
    const Inspection *inspection = inspector->inspection;
    if (done && !failed)
        change(&record, inspection->changes);
    if (done && kind_of(&record) == KIND_WEIGHTS &&
        inspection->changes.count + inspection->renames.count + inspection->tensors.count)
        weights_seal(&record);
    done = done &&
           (inspector->sink.is_stream || (failed && !upstream) || show(inspector, number, &record, error)) &&
           (failed ? sink_fail(&inspector->sink, &record, upstream, last, error)
                   : sink_put(&inspector->sink, &record, last, error));
    record_destroy(&record);
    return done;
}

/* It reads one chosen record ahead, to know which is the last. */
static bool handle_all(Inspector *inspector, Chooser *chooser, Error *error) {
    Record record = {}, next = {};
    Arrival arrival, next_arrival;
    bool more = choose(chooser, &next, &next_arrival), done = more || error_set(error, "no record matches");
    while (done && more) {
        int64_t number = chooser->number;
        record_destroy(&record);
        record = next;
        next = (Record){};
        arrival = next_arrival;
        more = choose(chooser, &next, &next_arrival);
        done = handle(inspector, number, &record, arrival.upstream, !more, error);
    }
    if (done && inspector->inspection->reference && !inspector->sink.failed &&
        choose(&inspector->reference, &next, &arrival))
        done = error_set(error, "%s has more records", inspector->inspection->reference);
    record_destroy(&record);
    record_destroy(&next);
    return done;
}

int inspect_run(const Inspection *inspection) {
    Chooser chooser = {inspection, .source = {.paths = inspection->inputs}};
    const char *reference = inspection->reference;
    Inspector inspector = {inspection, .reference = {inspection, .source = {.paths = {&reference, 1}}}};
    Error error;
    bool done = sink_open(&inspector.sink, inspection->output, writes_stream(inspection), &error);
    if (done && !writes_stream(inspection) && !inspection->dump)
        fputs(inspection->metadata ? LISTING_METADATA_HEADER
              : reference          ? LISTING_COMPARE_HEADER
                                   : LISTING_HEADER,
              inspector.sink.output.file);
    done = done && handle_all(&inspector, &chooser, &error);
    source_close(&chooser.source);
    source_close(&inspector.reference.source);
    int status = sink_close(&inspector.sink, done ? nullptr : &error);
    if (inspector.differences)
        error_report("%lld of the tensors differ from those of %s", (long long)inspector.differences,
                     reference);
    return inspector.differences ? EXIT_FAILURE : status;
}
