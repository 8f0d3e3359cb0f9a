#include "formats/figure.h"

#include <cairo/cairo-pdf.h>
#include <cairo/cairo-svg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const double POINTS_PER_INCH = 72, LINE_WIDTH = 0.5, TICK_LENGTH = 2.5, NUMBER_SIZE = 6.5,
                    LABEL_SIZE = 7.5;
static const double DIGIT_HEIGHT = 0.72; /* as a share of the font's size */
enum { LEAST_PIXELS = 1000, LONGEST_TEXT = 200 };

static cairo_status_t on_bytes(void *file, const unsigned char *bytes, unsigned count) {
    fwrite(bytes, 1, count, file);
    return CAIRO_STATUS_SUCCESS;
}

static void use_colour(cairo_t *cairo, Colour colour) {
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0);
}

static cairo_surface_t *create_surface(const Figure *figure, double width, double height) {
    cairo_surface_t *surface;
    double scale = figure->dpi / POINTS_PER_INCH;
    switch (figure->format) {
    case FIGURE_SVG: return cairo_svg_surface_create_for_stream(on_bytes, figure->file, width, height);
    case FIGURE_PDF:
        surface = cairo_pdf_surface_create_for_stream(on_bytes, figure->file, width, height);
        cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_CREATE_DATE,
                                       "2000-01-01T00:00:00Z"); /* runs repeat */
        return surface;
    default:
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)lrint(width * scale),
                                             (int)lrint(height * scale));
        cairo_surface_set_device_scale(surface, scale, scale);
        return surface;
    }
}

void figure_begin(Figure *figure, double width, double height) {
    cairo_surface_t *surface = create_surface(figure, width, height);
    figure->cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create(); /* the same layout in every format */
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(figure->cairo, options);
    cairo_font_options_destroy(options);
    cairo_set_line_join(figure->cairo, CAIRO_LINE_JOIN_ROUND);
    use_colour(figure->cairo, COLOUR_PAPER);
    cairo_paint(figure->cairo);
}

bool figure_end(Figure *figure, Error *error) {
    cairo_surface_t *surface = cairo_get_target(figure->cairo);
    cairo_status_t status = cairo_status(figure->cairo);
    if (!status && figure->format == FIGURE_PNG)
        status = cairo_surface_write_to_png_stream(surface, on_bytes, figure->file);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_destroy(figure->cairo);
    figure->cairo = nullptr;
    return !status || error_set(error, "cannot draw the figure: %s", cairo_status_to_string(status));
}

static double width_of(cairo_t *cairo, const char *text) {
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

/* Text that is not UTF-8 would put cairo in an error state, so a copy of it finds that out. For free(). */
static char *printable(cairo_t *cairo, const char *text) {
    char *copy = text_format("%.*s", (int)text_fit(text, LONGEST_TEXT), text);
    text_blank_controls(copy);
    cairo_t *trial = cairo_create(cairo_get_target(cairo));
    width_of(trial, copy);
    for (char *c = copy; cairo_status(trial) && *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    cairo_destroy(trial);
    return copy;
}

double figure_text(Figure *figure, double x, double y, TextStyle style, const char *text) {
    cairo_t *cairo = figure->cairo;
    cairo_save(cairo);
    cairo_select_font_face(cairo, "Helvetica", CAIRO_FONT_SLANT_NORMAL,
                           style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, style.size);
    char *whole = printable(cairo, text), *shown = text_copy(whole);
    for (size_t length = strlen(whole); length && style.room > 0 && width_of(cairo, shown) > style.room;) {
        length = text_fit(whole, length - 1);
        free(shown);
        shown = text_format("%.*s…", (int)length, whole);
    }
    double width = width_of(cairo, shown);
    cairo_translate(cairo, x, y);
    cairo_rotate(cairo, style.upright ? -M_PI / 2 : 0);
    cairo_move_to(cairo, -style.anchor * width, DIGIT_HEIGHT * style.size / 2);
    use_colour(cairo, COLOUR_INK);
    cairo_show_text(cairo, shown);
    cairo_new_path(cairo);
    cairo_restore(cairo);
    free(shown);
    free(whole);
    return width;
}

void figure_fill(Figure *figure, Box box, Colour colour) {
    cairo_rectangle(figure->cairo, box.x, box.y, box.width, box.height);
    use_colour(figure->cairo, colour);
    cairo_fill(figure->cairo);
}

void figure_frame(Figure *figure, Box box) {
    cairo_rectangle(figure->cairo, box.x, box.y, box.width, box.height);
    figure_stroke(figure, COLOUR_INK, LINE_WIDTH);
}

void figure_point(Figure *figure, double x, double y, bool joined) {
    (joined ? cairo_line_to : cairo_move_to)(figure->cairo, x, y);
}

void figure_stroke(Figure *figure, Colour colour, double width) {
    use_colour(figure->cairo, colour);
    cairo_set_line_width(figure->cairo, width);
    cairo_stroke(figure->cairo);
}

/* Viewers of PDF and SVG smooth a small image, so each cell is made many pixels wide. */
void figure_cells(Figure *figure, Box box, const Colour *cells, int columns, int rows) {
    int zoom = DIVIDE_UP(LEAST_PIXELS, MAX(columns, rows)), width = zoom * columns, height = zoom * rows;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    Colour *pixels = (Colour *)cairo_image_surface_get_data(image);
    for (int y = 0; pixels && y < height; y++, pixels += cairo_image_surface_get_stride(image) / sizeof *pixels)
        for (int x = 0; x < width; x++)
            pixels[x] = cells[y / zoom * columns + x / zoom];
    cairo_surface_mark_dirty(image);
    cairo_t *cairo = figure->cairo;
    cairo_save(cairo);
    cairo_translate(cairo, box.x, box.y);
    cairo_scale(cairo, box.width / width, box.height / height);
    cairo_set_source_surface(cairo, image, 0, 0);
    bool shrinks = figure->format == FIGURE_PNG && columns > box.width * figure->dpi / POINTS_PER_INCH;
    cairo_pattern_set_filter(cairo_get_source(cairo), shrinks ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
    cairo_paint(cairo);
    cairo_restore(cairo);
    cairo_surface_destroy(image);
}

void figure_tick(Figure *figure, Box box, Side side, double share, double value) {
    bool below = side == SIDE_BOTTOM;
    double x = box.x + box.width * (below ? share : side == SIDE_RIGHT),
           y = box.y + box.height * (below ? 1 : share);
    double right = below ? 0 : side == SIDE_RIGHT ? TICK_LENGTH : -TICK_LENGTH, down = below ? TICK_LENGTH : 0;
    figure_point(figure, x, y, false);
    figure_point(figure, x + right, y + down, true);
    figure_stroke(figure, COLOUR_INK, LINE_WIDTH);
    char *number = text_format("%s%.10g", value < 0 ? "−" : "", fabs(value));
    figure_text(figure, x + 1.7 * right, y + 3 * down,
                (TextStyle){.size = NUMBER_SIZE, .anchor = below ? 0.5 : side == SIDE_LEFT}, number);
    free(number);
}

void figure_axis_title(Figure *figure, Box box, Side side, const char *title) {
    static const double BESIDE = 26, BELOW = 18; /* clear of the ticks' numbers */
    TextStyle style = {.size = LABEL_SIZE, .anchor = 0.5, .upright = side != SIDE_BOTTOM};
    if (side == SIDE_BOTTOM)
        figure_text(figure, box.x + box.width / 2, box.y + box.height + BELOW, style, title);
    else
        figure_text(figure, side == SIDE_LEFT ? box.x - BESIDE : box.x + box.width + BESIDE,
                    box.y + box.height / 2, style, title);
}

int figure_tick_step(double span, double most) {
    int step = 1;
    for (int k = 0; span / step > most; k++)
        step = k % 3 == 1 ? step / 2 * 5 : 2 * step; /* 1, 2, 5, 10 */
    return step;
}

double figure_key(Figure *figure, double x, double y, Colour colour, const char *label, double room) {
    Box square = {x, y - NUMBER_SIZE / 2, NUMBER_SIZE, NUMBER_SIZE};
    figure_fill(figure, square, colour);
    figure_frame(figure, square);
    x += 1.5 * NUMBER_SIZE;
    return x + figure_text(figure, x, y, (TextStyle){.size = NUMBER_SIZE, .room = room}, label) +
           2 * NUMBER_SIZE;
}
