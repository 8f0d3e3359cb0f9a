#include "formats/figure_plddt.h"

#include <limits.h>
#include <stdlib.h>

#include "base/text.h"

/* In points. */
enum {
    LEFT = 34,
    RIGHT = 44,
    TOP = 8,
    HEIGHT = 130,
    BOTTOM = 26,
    KEY_HEIGHT = 11,
    KEYS_IN_ROW = 3,
    TICK_SPACING = 36
};

enum { MOST_PLDDT = 100 };

/* The four bands that users of AlphaFold know, in tints of its colours. */
static const struct {
    const char *name;
    double least, most;
    Colour colour;
} BANDS[] = {{"Very low", 0, 50, 0xffe9df},
             {"Low", 50, 70, 0xfff8d6},
             {"Confident", 70, 90, 0xe2f5fd},
             {"Very high", 90, MOST_PLDDT, 0xd2e0f8}};

/* Black and Okabe and Ito's colours, which the colour-blind can tell apart. */
static const Colour LINES[FIGURE_MOST_MODELS] = {COLOUR_INK, 0xd55e00, 0x0072b2, 0x009e73, 0xcc79a7, 0xe69f00};

static double height_of(Box box, double plddt) {
    return box.y + box.height * (1 - plddt / MOST_PLDDT);
}

static void draw_bands(Figure *figure, Box box) {
    for (int k = 0; k < COUNT(BANDS); k++) {
        double top = height_of(box, BANDS[k].most), bottom = height_of(box, BANDS[k].least);
        figure_fill(figure, (Box){box.x, top, box.width, bottom - top}, BANDS[k].colour);
        figure_text(figure, box.x + box.width + 4, (top + bottom) / 2, (TextStyle){.size = 6.5}, BANDS[k].name);
        figure_tick(figure, box, SIDE_LEFT, 1 - BANDS[k].most / MOST_PLDDT, BANDS[k].most);
    }
    figure_tick(figure, box, SIDE_LEFT, 1, 0);
    figure_axis_title(figure, box, SIDE_LEFT, "pLDDT");
}

/* The line breaks where the numbers jump. */
static void draw_line(Figure *figure, Box box, const Chain *chain, int first, double span, Colour colour) {
    for (int i = 0; i < chain->length; i++) {
        const Residue *residue = &chain->residues[i];
        figure_point(figure, box.x + box.width * (residue->number - first) / span,
                     height_of(box, residue->confidence), i && abs(residue->number - residue[-1].number) <= 1);
    }
    figure_stroke(figure, colour, 1);
}

void figure_plddt(Figure *figure, const Chain *const *chains, const char *const *labels, int count) {
    int first = INT_MAX, last = INT_MIN, key_rows = DIVIDE_UP(count, KEYS_IN_ROW);
    for (int k = 0; k < count; k++)
        for (int i = 0; i < chains[k]->length; i++)
            first = MIN(first, chains[k]->residues[i].number), last = MAX(last, chains[k]->residues[i].number);
    Box box = {LEFT, TOP, FIGURE_WIDTH - LEFT - RIGHT, HEIGHT};
    double span = MAX(last - first, 1), key_width = box.width / MIN(count, KEYS_IN_ROW);
    figure_begin(figure, FIGURE_WIDTH, TOP + HEIGHT + BOTTOM + key_rows * KEY_HEIGHT + TOP / 2.0);
    draw_bands(figure, box);
    int step = figure_tick_step(span, box.width / TICK_SPACING);
    for (int number = (int)ceil((double)first / step) * step; number <= last; number += step)
        figure_tick(figure, box, SIDE_BOTTOM, (number - first) / span, number);
    figure_axis_title(figure, box, SIDE_BOTTOM, "Residue");
    for (int k = count - 1; k >= 0; k--) { /* the first is on top */
        Colour colour = LINES[(unsigned)k % FIGURE_MOST_MODELS];
        draw_line(figure, box, chains[k], first, span, colour);
        int across = k % KEYS_IN_ROW, down = k / KEYS_IN_ROW;
        char *label = text_format("Mean %.1f: %s", chain_mean_confidence(chains[k]), labels[k]);
        figure_key(figure, LEFT + across * key_width, TOP + HEIGHT + BOTTOM + (down + 0.5) * KEY_HEIGHT, colour,
                   label, key_width - 2 * KEY_HEIGHT);
        free(label);
    }
    figure_frame(figure, box);
}
