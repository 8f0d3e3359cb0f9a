#include "stages/score.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/listing.h"
#include "stages/compare.h"
#include "stages/sink.h"

enum { BATCH = 64 }; /* models that are scored side by side */

typedef struct {
    Item item;
    bool used;
} Native;

typedef struct {
    Item model;
    const Item *native;
    char *fields;
} Line;

typedef struct {
    const ScoreSettings *settings;
    Sink sink;
    Native *natives;
    int native_count;
    json_t *places;     /* of the natives, by id and by file name; the first or best ranked of each */
    const char *header; /* once it is written */
} Scorer;

static void index_native(Scorer *scorer, const char *name, int place) {
    json_t *earlier = json_object_get(scorer->places, name);
    if (!earlier || scorer->natives[place].item.structure.rank <
                        scorer->natives[json_integer_value(earlier)].item.structure.rank)
        json_object_set_new_nocheck(scorer->places, name, json_integer(place));
}

static void load_natives(Scorer *scorer) {
    Items items = items_open((Texts){(const char *[]){scorer->settings->natives}, 1});
    Error unused;
    for (Item item = {}; items_next(&items, &item);) {
        if (item_is_error(&item)) {
            sink_fail(&scorer->sink, &item.record, item.upstream, false, &unused);
            continue;
        }
        *APPEND(scorer->natives, scorer->native_count) = (Native){item, false};
        index_native(scorer, item_id(&item), scorer->native_count - 1);
        item = (Item){};
    }
    for (int k = 0; k < scorer->native_count; k++)
        if (!json_object_get(scorer->places, scorer->natives[k].item.stem))
            index_native(scorer, scorer->natives[k].item.stem, k);
    items_close(&items);
}

/* The native of a model's id or, failing that, of its file's name. A lone native serves every model. */
static Native *native_of(Scorer *scorer, const Item *model) {
    if (scorer->natives[0].item.lone)
        return &scorer->natives[0];
    json_t *place = json_object_get(scorer->places, item_id(model));
    place = place ? place : json_object_get(scorer->places, model->stem);
    return place ? &scorer->natives[json_integer_value(place)] : nullptr;
}

static void match(Scorer *scorer, Line *line) {
    Native *native = item_is_error(&line->model) ? nullptr : native_of(scorer, &line->model);
    line->native = native ? &native->item : nullptr;
    if (native)
        native->used = true;
    else if (!item_is_error(&line->model))
        kind_make_error(&line->model.record, "none of the natives has this id");
}

static bool write_line(Scorer *scorer, Line *line, Error *error) {
    FILE *file = scorer->sink.output.file;
    const char *header = line->fields ? compare_header(&line->model, line->native) : nullptr;
    if (header && !scorer->header)
        fputs(scorer->header = header, file);
    if (header && header != scorer->header)
        kind_make_error(&line->model.record, "structures and geometries cannot share one table");
    if (item_is_error(&line->model))
        return sink_fail(&scorer->sink, &line->model.record, line->model.upstream, false, error);
    listing_field(file, item_id(&line->model), '\t');
    fprintf(file, "%s\n", line->fields);
    return sink_put(&scorer->sink, &line->model.record, false, error);
}

static bool score_batch(Scorer *scorer, Line *lines, int count, Error *error) {
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int k = 0; k < count; k++) {
        Error cause;
        lines[k].fields = lines[k].native
                              ? compare_items(&lines[k].model, lines[k].native, scorer->settings, &cause)
                              : nullptr;
        if (lines[k].native && !lines[k].fields)
            kind_make_error(&lines[k].model.record, cause.message);
    }
    bool done = true;
    for (int k = 0; k < count; k++) {
        done = done && write_line(scorer, &lines[k], error);
        item_destroy(&lines[k].model);
        free(lines[k].fields);
    }
    return done && output_flush(&scorer->sink.output, error);
}

static void report_unused(const Scorer *scorer) {
    int unused = 0;
    const Item *first = nullptr;
    for (const Native *native = scorer->natives; native < scorer->natives + scorer->native_count; native++)
        if (!native->used && !native->item.lone && native->item.structure.rank <= 1 && !unused++)
            first = &native->item;
    if (first && !scorer->settings->quiet)
        error_report("%d of the %d natives had no model; the first is %.80s", unused, scorer->native_count,
                     item_id(first));
}

static bool score_all(Scorer *scorer, Error *error) {
    Items items = items_open((Texts){(const char *[]){scorer->settings->models}, 1});
    Line lines[BATCH] = {};
    bool done = true;
    for (int count = BATCH; done && count == BATCH;) {
        for (count = 0; count < BATCH && items_next(&items, &lines[count].model); count++)
            match(scorer, &lines[count]);
        done = score_batch(scorer, lines, count, error);
    }
    items_close(&items);
    if (done)
        report_unused(scorer);
    return done;
}

int score_run(const ScoreSettings *settings) {
    Scorer scorer = {settings, .places = json_object()};
    Error error;
    machine_use_threads(settings->threads);
    bool ended = sink_open(&scorer.sink, settings->output, false, &error);
    if (ended)
        load_natives(&scorer);
    ended = ended && (!scorer.native_count || score_all(&scorer, &error));
    for (int k = 0; k < scorer.native_count; k++)
        item_destroy(&scorer.natives[k].item);
    free(scorer.natives);
    json_decref(scorer.places);
    return sink_close(&scorer.sink, ended ? nullptr : &error);
}
