#include "stages/plot.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/figure_maps.h"
#include "formats/figure_plddt.h"
#include "formats/kinds.h"
#include "formats/numbering.h"
#include "stages/convert.h"

typedef struct {
    const PlotSettings *settings;
    Item items[FIGURE_MOST_MODELS];
    char *labels[FIGURE_MOST_MODELS];
    int count;
} Plot;

const char *plot_prepare(PlotSettings *settings) {
    bool maps[MAPS], named = settings->output && !text_equal(settings->output, "-");
    const char *dot = named ? strrchr(settings->output, '.') : nullptr;
    for (FigureFormat format = 0; dot && format < FIGURE_FORMATS && settings->format == FIGURE_FORMATS;
         format++) {
        char *name = options_choice_name(FIGURE_FORMAT_NAMES, format);
        settings->format = strcasecmp(dot + 1, name) == 0 ? format : FIGURE_FORMATS;
        free(name);
    }
    if (settings->format == FIGURE_FORMATS && named)
        return "the output's name must end in .png, .pdf or .svg, or --format must say which it is";
    if (settings->format == FIGURE_FORMATS)
        settings->format = FIGURE_PNG;
    if (settings->maps && settings->show == SHOW_PLDDT)
        return "--maps does not go with --show plddt";
    return geometry_parse_maps(settings->maps, maps) ? nullptr : "--maps takes some of " GEOMETRY_MAP_NAMES;
}

static bool too_many(Error *error) {
    return error_set(
        error,
        "a figure holds two geometries, or the pLDDT of %d models; choose with --id or tdf-inspect --select",
        FIGURE_MOST_MODELS);
}

static bool gather_from(Plot *plot, Texts operands, Error *error) {
    const char *id = plot->settings->id;
    Items items = items_open(operands);
    Item item = {};
    bool sound = true;
    int before = plot->count;
    while (sound && items_next(&items, &item)) {
        bool is_named = record_get(&item.record, "id");
        if (id && is_named && !item.lone && !text_equal(id, item_id(&item)))
            continue;
        if (item_is_error(&item))
            sound = error_set(error, "%.80s%s%s", is_named ? item_id(&item) : "", is_named ? ": " : "",
                              record_get_or(&item.record, "error", ""));
        else if ((sound = plot->count < FIGURE_MOST_MODELS || too_many(error)))
            plot->items[plot->count++] = item, item = (Item){};
    }
    item_destroy(&item);
    items_close(&items);
    return sound && (plot->count > before || error_set(error, "%s has nothing with the id %s",
                                                       operands.count ? operands.items[0] : "stdin", id));
}

/* With --id, each operand must have it, unless it holds one thing only. */
static bool gather(Plot *plot, Error *error) {
    Texts inputs = plot->settings->inputs;
    if (!plot->settings->id || !inputs.count)
        return gather_from(plot, inputs, error);
    for (int k = 0; k < inputs.count; k++)
        if (!gather_from(plot, (Texts){inputs.items + k, 1}, error))
            return false;
    return true;
}

/* The id, and what tells the item from another of that id. */
static char *label_of(const Plot *plot, int k) {
    const Item *item = &plot->items[k];
    if (k < plot->settings->labels.count)
        return text_copy(plot->settings->labels.items[k]);
    for (const Item *other = plot->items; other < plot->items + plot->count; other++) {
        if (other == item || !text_equal(item_id(other), item_id(item)))
            continue;
        if (item->structure.rank && other->structure.rank && item->structure.rank != other->structure.rank)
            return text_format("%s, rank %d", item_id(item), item->structure.rank);
        if (!text_equal(item->stem, other->stem))
            return text_copy(text_equal(item->stem, "stdin") ? item_id(item) : item->stem);
        if (record_integer(&item->record, "samples", 1) > 1)
            return text_format("%s, sample %s", item_id(item), record_get_or(&item->record, "sample", ""));
    }
    return text_copy(item_id(item));
}

static bool draw_maps(Plot *plot, Figure *figure, Error *error) {
    if (plot->count > 2)
        return too_many(error);
    Record records[2] = {};
    const char *name = plot->settings->chain;
    bool sound = convert_alone(&plot->items[0], name, &records[0], error) &&
                 (plot->count == 1 || convert_onto(&plot->items[1], name, &records[0], &records[1], error));
    Chain chain = chain_create(sound ? record_get(&records[0], "sequence") : "");
    MapsFigure maps = {.count = plot->count, .labels = {plot->labels[0], plot->labels[1]}, .chain = &chain};
    geometry_parse_maps(plot->settings->maps, maps.maps);
    sound = sound && numbering_apply(&records[0], &chain, error);
    for (int k = 0; sound && k < plot->count; k++)
        maps.geometries[k] = kind_geometry(&records[k]);
    if (sound)
        figure_maps(figure, &maps);
    chain_destroy(&chain);
    record_destroy(&records[0]);
    record_destroy(&records[1]);
    return sound || error_prefix(error, "%.80s", item_id(&plot->items[0]));
}

/* Some predictors write pLDDT from 0 to 1; that becomes 0 to 100. */
static const Chain *confident_chain(Item *item, const char *name, Error *error) {
    if (!item_is_structure(item)) {
        error_set(error, "a geometry has no pLDDT; fold it with tdf-scl | tdf-fold");
        return nullptr;
    }
    const Chain *chain = structure_chain(&item->structure, name, error);
    float least = 0, most = 0;
    for (int i = 0; chain && i < chain->length; i++)
        least = fminf(least, chain->residues[i].confidence), most = fmaxf(most, chain->residues[i].confidence);
    for (int i = 0; chain && most <= 1 && i < chain->length; i++)
        chain->residues[i].confidence *= 100;
    if (!chain || (least == 0 && most > 0 && most <= 100))
        return chain;
    error_set(error, "its B-factors are not pLDDT; --show maps draws its geometry");
    return nullptr;
}

static bool draw_plddt(Plot *plot, Figure *figure, Error *error) {
    const Chain *chains[FIGURE_MOST_MODELS];
    for (int k = 0; k < plot->count; k++) {
        chains[k] = confident_chain(&plot->items[k], plot->settings->chain, error);
        if (!chains[k])
            return error_prefix(error, "%.80s", item_id(&plot->items[k]));
    }
    figure_plddt(figure, chains, (const char *const *)plot->labels, plot->count);
    return true;
}

static bool draw(Plot *plot, FILE *file, Error *error) {
    const PlotSettings *settings = plot->settings;
    bool all_models = !settings->maps;
    for (int k = 0; k < plot->count; k++) {
        all_models &= item_is_structure(&plot->items[k]) && !plot->items[k].structure.measured;
        plot->labels[k] = label_of(plot, k);
    }
    if (settings->labels.count > plot->count)
        return error_set(error, "there are more labels than the %d inputs", plot->count);
    Figure figure = {.file = file, .format = settings->format, .dpi = settings->dpi};
    bool plddt = settings->show == SHOW_AUTO ? all_models : settings->show == SHOW_PLDDT;
    return (plddt ? draw_plddt : draw_maps)(plot, &figure, error) && figure_end(&figure, error);
}

bool plot_run(const PlotSettings *settings, Error *error) {
    Plot plot = {.settings = settings};
    Output output;
    bool done =
        output_open(&output, settings->output, error) &&
        (!output_is_terminal(&output) || error_set(error, "the output is a figure: name a file with -o")) &&
        gather(&plot, error) && draw(&plot, output.file, error) && output_close(&output, error);
    output_abandon(&output);
    for (int k = 0; k < plot.count; k++) {
        item_destroy(&plot.items[k]);
        free(plot.labels[k]);
    }
    return done;
}
