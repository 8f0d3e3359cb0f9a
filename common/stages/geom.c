#include "stages/geom.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/planes.h"
#include "protein/doubt.h"
#include "stages/convert.h"
#include "stages/sequences.h"
#include "stages/sink.h"
#include "stages/splice.h"

typedef struct {
    const GeomSettings *settings;
    Sink sink;
    Names export_names;
    Record *targets; /* the sequences of --sequence or the geometries of --into, and the errors of either */
    json_t *places;  /* a list of the targets' places for each id */
    bool *used;
    int target_count;
    Record held; /* the latest record, until it is known whether it is the last */
    bool held_upstream;
} Geom;

static bool reads_stdin(Texts inputs) {
    bool reads = !inputs.count;
    for (int k = 0; k < inputs.count; k++)
        reads |= text_equal(inputs.items[k], "-");
    return reads;
}

const char *geom_conflict(const GeomSettings *settings) {
    if (settings->sequence && settings->into)
        return "--into brings its own sequences, and does not go with --sequence";
    if (reads_stdin(settings->inputs) &&
        (text_equal(settings->sequence, "-") || text_equal(settings->into, "-")))
        return "only one input can be stdin";
    if (!splice_are_residues(settings->residues))
        return "--residues takes numbers and ranges, such as 1-80,95,100-120";
    bool maps[MAPS];
    if (!geometry_parse_maps(settings->maps, maps))
        return "--maps takes some of " GEOMETRY_MAP_NAMES;
    if (!settings->into && !maps[PLANE_DIST])
        return "angles need distances: add dist to --maps, or name a geometry with --into";
    return nullptr;
}

static bool release(Geom *geom, bool last, Error *error) {
    Record *record = &geom->held;
    const ExportSettings *exports = &geom->settings->exports;
    bool done = true;
    if (kind_of(record) == KIND_ERROR)
        done = sink_fail(&geom->sink, record, geom->held_upstream, last, error);
    else if (kind_of(record) == KIND_GEOMETRY)
        done = (!exports_wanted(exports) || exports_write(exports, &geom->export_names, record, error)) &&
               sink_put(&geom->sink, record, last, error);
    record_destroy(record);
    return done;
}

/* Takes the record over. */
static bool put(Geom *geom, Record *record, bool upstream, Error *error) {
    bool done = release(geom, false, error);
    geom->held = *record;
    geom->held_upstream = upstream;
    return done;
}

static void tell_of_gaps(const Item *item, const Record *made) {
    const char *name = record_get_or(made, "chain", "");
    Error error;
    const Chain *chain = structure_chain(&item->structure, name, &error);
    int breaks = 0;
    for (int i = 0; chain && i < chain->length; i++)
        breaks += align_chain_breaks(chain, i);
    if (breaks)
        error_report("%.80s: chain %s has %d unresolved gap%s; --sequence would fill them in", item_id(item),
                     name, breaks, breaks > 1 ? "s" : "");
}

static void tell(const Geom *geom, const Item *item, const Record *made) {
    const char *identity = record_get(made, "identity"),
               *chain = record_get_or(made, "source_chain", record_get(made, "chain"));
    if (geom->settings->quiet || !item_is_structure(item))
        return;
    if (item->structure.count > 1 && !geom->settings->chain && chain)
        error_report("%.80s has %d protein chains, and this is %s; --chain picks another", item_id(item),
                     item->structure.count, chain);
    if (!geom->target_count)
        tell_of_gaps(item, made);
    else if (identity && strtod(identity, nullptr) < 1)
        error_report("%.80s: %.80s is a homologue, %.0f%% identical over %.0f%% of the sequence",
                     record_get(made, "id"), item_id(item), 100 * strtod(identity, nullptr),
                     100 * strtod(record_get(made, "coverage"), nullptr));
}

static void allow_for_unknown(Record *record) {
    Geometry geometry = kind_geometry(record);
    char *curve = doubt_plddt_curve(&geometry);
    if (curve)
        record_set(record, "plddt_curve", "%s", curve);
    free(curve);
}

/* `target` is nullptr for the item's own sequence. */
static bool make(Geom *geom, const Item *item, const Record *target, Error *error) {
    const GeomSettings *settings = geom->settings;
    Record record = {};
    bool made = target ? convert_onto(item, settings->chain, target, &record, error)
                       : convert_alone(item, settings->chain, &record, error);
    made = made && (planes_have_sequence(&record) ||
                    error_set(error, "it holds no sequence; give one with --sequence"));
    if (made && (settings->into || settings->residues || settings->maps))
        made = splice_into(&record, target, settings->residues, settings->maps, error);
    if (made) {
        allow_for_unknown(&record);
        tell(geom, item, &record);
    } else {
        kind_make_error(&record, error->message);
    }
    return put(geom, &record, false, error);
}

static bool put_error(Geom *geom, const Record *about, const char *cause, bool upstream, Error *error) {
    Record record = {};
    record_copy_metadata(&record, about);
    if (cause)
        kind_make_error(&record, cause);
    return put(geom, &record, upstream, error);
}

static bool make_for(Geom *geom, const Item *item, int place, Error *error) {
    geom->used[place] = true;
    return kind_of(&geom->targets[place]) == KIND_ERROR || make(geom, item, &geom->targets[place], error);
}

static bool make_for_id(Geom *geom, const Item *item, const char *id, Error *error) {
    json_t *places = json_object_get(geom->places, id);
    bool done = true;
    for (size_t k = 0; done && k < json_array_size(places); k++)
        done = make_for(geom, item, (int)json_integer_value(json_array_get(places, k)), error);
    return done;
}

/* An item goes to the targets with its id or its file's name. Failing that, a lone item goes to all, and all go
 * to a lone target. */
static bool take(Geom *geom, const Item *item, Error *error) {
    const char *id = item_id(item);
    if (item_is_error(item))
        return put_error(geom, &item->record, nullptr, item->upstream, error);
    if (!geom->target_count)
        return make(geom, item, nullptr, error);
    if (json_object_get(geom->places, id) || json_object_get(geom->places, item->stem))
        return make_for_id(geom, item, id, error) &&
               (text_equal(id, item->stem) || make_for_id(geom, item, item->stem, error));
    if (!item->lone && geom->target_count > 1)
        return put_error(geom, &item->record, "none of the sequences has this id", false, error);
    bool done = true;
    for (int k = 0; done && k < geom->target_count; k++)
        done = make_for(geom, item, k, error);
    return done;
}

static bool load_sequences(Geom *geom, Error *error) {
    bool done = sequences_read(geom->settings->sequence, &geom->targets, &geom->target_count, error);
    for (int k = 0; done && k < geom->target_count; k++)
        done = kind_of(&geom->targets[k]) != KIND_ERROR ||
               put_error(geom, &geom->targets[k], nullptr, false, error);
    return done;
}

static bool load_geometries(Geom *geom, Error *error) {
    Items items = items_open((Texts){(const char *[]){geom->settings->into}, 1});
    Item item = {};
    bool done = true;
    while (done && items_next(&items, &item)) {
        Record *target = APPEND(geom->targets, geom->target_count);
        *target = (Record){};
        if (!item_is_structure(&item))
            *target = item.record, item.record = (Record){};
        else if (!convert_alone(&item, nullptr, target, error))
            kind_make_error(target, error->message);
        done = kind_of(target) != KIND_ERROR || put_error(geom, target, nullptr, item.upstream, error);
    }
    item_destroy(&item);
    items_close(&items);
    return done;
}

static bool load_targets(Geom *geom, Error *error) {
    if ((geom->settings->sequence && !load_sequences(geom, error)) ||
        (geom->settings->into && !load_geometries(geom, error)))
        return false;
    geom->used = NEW(bool, geom->target_count);
    geom->places = json_object();
    for (int k = 0; k < geom->target_count; k++) {
        const char *id = record_get_or(&geom->targets[k], "id", "");
        if (!json_object_get(geom->places, id))
            json_object_set_new(geom->places, id, json_array());
        json_array_append_new(json_object_get(geom->places, id), json_integer(k));
    }
    return true;
}

static bool take_all(Geom *geom, Error *error) {
    Items items = items_open(geom->settings->inputs);
    Item item = {};
    bool done = true;
    while (done && items_next(&items, &item))
        done = take(geom, &item, error);
    item_destroy(&item);
    items_close(&items);
    int unused = 0;
    for (int k = 0; k < geom->target_count; k++)
        unused += !geom->used[k] && kind_of(&geom->targets[k]) != KIND_ERROR;
    if (done && unused && geom->target_count > 1)
        error_report("%d of the %d sequences had no input with their id, and are left out", unused,
                     geom->target_count);
    return done && release(geom, true, error);
}

int geom_run(const GeomSettings *settings) {
    Geom geom = {.settings = settings};
    Error error;
    bool ended = sink_open(&geom.sink, settings->output, true, &error) &&
                 exports_prepare(&settings->exports, &error) && load_targets(&geom, &error) &&
                 take_all(&geom, &error);
    for (int k = 0; k < geom.target_count; k++)
        record_destroy(&geom.targets[k]);
    free(geom.targets);
    json_decref(geom.places);
    free(geom.used);
    record_destroy(&geom.held);
    names_destroy(&geom.export_names);
    return sink_close(&geom.sink, ended ? nullptr : &error);
}
