#include "formats/figure_maps.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "protein/agreement.h"

enum { COLOUR_UNKNOWN = 0xd4d4d4, STOPS = 9, BAR_CELLS = 180, LONGEST_TITLE = 24 /* bytes */ };

/* In points. */
enum {
    LEFT = 34,
    TOP = 20,
    BOTTOM = 26,
    KEY_HEIGHT = 14,
    GAP = 8,
    BAR_WIDTH = 6,
    BAR_ROOM = 46,
    TICK_SPACING = 24,
    TITLE_SIZE = 8
};

/* Nine stops of viridis, from dark; a wheel for angles that wrap; and blue to red. None passes through white or
 * grey, which stand for no value. */
static const Colour RAMP[STOPS] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                   0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
static const Colour WHEEL[STOPS] = {0x6b2d5c, 0x9c3f35, 0xc47a2c, 0xd9c45c, 0x9fd6a4,
                                    0x57b0cf, 0x4479bd, 0x524594, 0x6b2d5c};
static const Colour SIGNED[STOPS] = {0x23408e, 0x3f73b5, 0x74add1, 0xb5dbe8, 0xf7f3c9,
                                     0xfdc980, 0xf4874f, 0xd73f2b, 0x9c0a26};

typedef struct {
    const char *title;
    const Colour *stops;
    double least, most, tick;
} Scale;

static const struct {
    const char *title;
    Scale value, difference;
} MAP_TABLE[MAPS] = {
    {"Cβ–Cβ distance", {"Distance (Å)", RAMP, 2.5, 20.5, 4}, {"Δ distance (Å)", SIGNED, -8, 8, 4}},
    {"ω: Cα–Cβ–Cβ–Cα", {"ω (degrees)", WHEEL, 0, 360, 90}, {"Δω (degrees)", SIGNED, -180, 180, 90}},
    {"θ: N–Cα–Cβ–Cβ", {"θ (degrees)", WHEEL, 0, 360, 90}, {"Δθ (degrees)", SIGNED, -180, 180, 90}},
    {"φ: Cα–Cβ–Cβ", {"φ (degrees)", RAMP, 0, 180, 45}, {"Δφ (degrees)", SIGNED, -90, 90, 45}},
};

static Colour colour_at(const Colour *stops, double share) {
    double place = CLAMP(share, 0, 1) * (STOPS - 1);
    int stop = MIN((int)place, STOPS - 2);
    Colour colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int from = (int)(stops[stop] >> shift & 0xff), to = (int)(stops[stop + 1] >> shift & 0xff);
        colour |= (Colour)lrint(from + (place - stop) * (to - from)) << shift;
    }
    return colour;
}

/* With `other`, the colour of the difference. */
static Colour colour_of_pair(const Geometry *geometry, const Geometry *other, Plane map, int pair) {
    if (geometry_is_unknown(geometry, pair) || (other && geometry_is_unknown(other, pair)))
        return COLOUR_UNKNOWN;
    if (other) {
        const Scale *scale = &MAP_TABLE[map].difference;
        float difference = agreement_difference(geometry, other, map, pair);
        return isnan(difference)
                   ? COLOUR_PAPER
                   : colour_at(scale->stops, (difference - scale->least) / (scale->most - scale->least));
    }
    int bin = geometry->planes[map][pair], far = geometry_plane_most(map);
    if (bin == far)
        return geometry->planes[PLANE_DIST][pair] == BIN_FAR ? COLOUR_PAPER : COLOUR_UNKNOWN;
    return colour_at(MAP_TABLE[map].value.stops, (bin + 0.5) / far);
}

static void draw_map(Figure *figure, Box box, const Geometry *geometry, const Geometry *other, Plane map) {
    int length = geometry->length;
    Colour *cells = NEW(Colour, length * length);
    for (int pair = 0; pair < length * length; pair++)
        cells[pair] = colour_of_pair(geometry, other, map, pair);
    figure_cells(figure, box, cells, length, length);
    figure_frame(figure, box);
    free(cells);
}

/* Ticks are at round residue numbers, wherever those fall, as long as they do not crowd. */
static void draw_axis(Figure *figure, Box box, Side side, const Chain *chain, bool titled) {
    int step = figure_tick_step(chain->length, box.width / TICK_SPACING);
    for (int i = 0, next = 0; i < chain->length; i++)
        if (i >= next && chain->residues[i].number % step == 0) {
            figure_tick(figure, box, side, (i + 0.5) / chain->length, chain->residues[i].number);
            next = i + DIVIDE_UP(3 * step, 4);
        }
    if (titled)
        figure_axis_title(figure, box, side, side == SIDE_LEFT ? "Residue i" : "Residue j");
}

static void draw_bar(Figure *figure, Box map, const Scale *scale) {
    Box bar = {map.x + map.width + BAR_WIDTH, map.y, BAR_WIDTH, map.height};
    Colour cells[BAR_CELLS];
    for (int k = 0; k < BAR_CELLS; k++)
        cells[k] = colour_at(scale->stops, 1 - (k + 0.5) / BAR_CELLS);
    figure_cells(figure, bar, cells, 1, BAR_CELLS);
    figure_frame(figure, bar);
    for (int k = (int)ceil(scale->least / scale->tick); k * scale->tick <= scale->most; k++)
        figure_tick(figure, bar, SIDE_RIGHT, (scale->most - k * scale->tick) / (scale->most - scale->least),
                    k * scale->tick);
    figure_axis_title(figure, bar, SIDE_RIGHT, scale->title);
}

static void draw_title(Figure *figure, Box box, const char *title, bool bold) {
    TextStyle style = {.size = TITLE_SIZE, .anchor = 0.5, .room = box.width, .bold = bold};
    figure_text(figure, box.x + box.width / 2, box.y - TITLE_SIZE, style, title);
}

static void draw_key(Figure *figure, const MapsFigure *maps, double y) {
    double x = figure_key(figure, LEFT, y, COLOUR_PAPER, "20.5 Å or more apart, or i = j", 0);
    bool unknown = false;
    for (const Geometry *geometry = maps->geometries; geometry < maps->geometries + maps->count; geometry++)
        for (int pair = 0; !unknown && pair < geometry->length * geometry->length; pair++)
            unknown = geometry_is_unknown(geometry, pair) || (geometry->planes[PLANE_DIST][pair] < BIN_FAR &&
                                                              geometry->planes[PLANE_OMEGA][pair] == BIN_FAR);
    if (unknown)
        figure_key(figure, x, y, COLOUR_UNKNOWN, "Unknown", 0);
}

/* Two maps to a row, each with its own axes. */
static void draw_one(Figure *figure, const MapsFigure *maps, const Plane *shown, int count) {
    double cell = FIGURE_WIDTH / 2.0, side = cell - LEFT - BAR_ROOM - GAP, row = TOP + side + BOTTOM;
    int rows = DIVIDE_UP(count, 2);
    double width = MIN(count, 2) * cell, height = 2 * KEY_HEIGHT + rows * row;
    figure_begin(figure, width, height);
    figure_text(figure, LEFT, KEY_HEIGHT * 0.7,
                (TextStyle){.size = TITLE_SIZE + 1, .room = width - LEFT - GAP, .bold = true}, maps->labels[0]);
    for (int k = 0; k < count; k++) {
        int across = k % 2, down = k / 2;
        Box box = {across * cell + LEFT, KEY_HEIGHT + down * row + TOP, side, side};
        draw_map(figure, box, &maps->geometries[0], nullptr, shown[k]);
        draw_axis(figure, box, SIDE_LEFT, maps->chain, true);
        draw_axis(figure, box, SIDE_BOTTOM, maps->chain, true);
        draw_bar(figure, box, &MAP_TABLE[shown[k]].value);
        draw_title(figure, box, MAP_TABLE[shown[k]].title, false);
    }
    draw_key(figure, maps, height - KEY_HEIGHT / 2.0);
}

/* A row for each map: the first, the second, their bar, the difference, its bar. */
static void draw_two(Figure *figure, const MapsFigure *maps, const Plane *shown, int count) {
    double side = (FIGURE_WIDTH - LEFT - 2 * BAR_ROOM - 2 * GAP) / 3.0, row = side + 2 * GAP;
    double height = TOP + count * row - 2 * GAP + BOTTOM + KEY_HEIGHT;
    char *both = text_format("%s − %s", maps->labels[0], maps->labels[1]);
    const char *titles[] = {maps->labels[0], maps->labels[1],
                            strlen(both) <= LONGEST_TITLE ? both : "Left − middle"};
    figure_begin(figure, FIGURE_WIDTH, height);
    for (int k = 0; k < count; k++)
        for (int column = 0; column < COUNT(titles); column++) {
            bool differs = column == maps->count;
            Box box = {LEFT + column * (side + GAP) + (differs ? BAR_ROOM : 0), TOP + k * row, side, side};
            draw_map(figure, box, &maps->geometries[differs ? 0 : column],
                     differs ? &maps->geometries[1] : nullptr, shown[k]);
            draw_axis(figure, box, SIDE_BOTTOM, maps->chain, k == count - 1);
            if (column)
                draw_bar(figure, box, differs ? &MAP_TABLE[shown[k]].difference : &MAP_TABLE[shown[k]].value);
            else
                draw_axis(figure, box, SIDE_LEFT, maps->chain, true);
            if (!k)
                draw_title(figure, box, titles[column], true);
        }
    draw_key(figure, maps, height - KEY_HEIGHT / 2.0);
    free(both);
}

void figure_maps(Figure *figure, const MapsFigure *maps) {
    Plane shown[MAPS];
    int count = 0;
    for (Plane map = 0; map < MAPS; map++)
        if (maps->maps[map])
            shown[count++] = map;
    (maps->count == 1 ? draw_one : draw_two)(figure, maps, shown, count);
}
