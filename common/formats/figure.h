/* Drawing for figures, on cairo. Lengths are in points, from the top left. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef enum { FIGURE_PNG, FIGURE_PDF, FIGURE_SVG, FIGURE_FORMATS } FigureFormat;
#define FIGURE_FORMAT_NAMES "png|pdf|svg"

typedef uint32_t Colour; /* 0xRRGGBB */
enum { COLOUR_INK = 0x1a1a1a, COLOUR_PAPER = 0xffffff };

enum { FIGURE_WIDTH = 510 }; /* 180 mm: two columns of a journal */

typedef struct {
    double x, y, width, height;
} Box;

/* Set the first three, and leave the rest zero. */
typedef struct {
    FILE *file;
    FigureFormat format;
    int dpi; /* for a PNG */
    struct _cairo *cairo;
} Figure;

void figure_begin(Figure *figure, double width, double height);
bool figure_end(Figure *figure, Error *error); /* a failed write stays in the file's error flag */

typedef struct {
    double size;
    double anchor;      /* the point's place along the text: 0 is its start and 1 its end */
    double room;        /* longer text is cut short; 0 for any length */
    bool bold, upright; /* upright text reads upwards */
} TextStyle;

/* The point is level with the middle of the digits. Gives the width. */
double figure_text(Figure *figure, double x, double y, TextStyle style, const char *text);

void figure_fill(Figure *figure, Box box, Colour colour);
void figure_frame(Figure *figure, Box box);

/* A line is made point by point, and then drawn. */
void figure_point(Figure *figure, double x, double y, bool joined);
void figure_stroke(Figure *figure, Colour colour, double width);

/* Fills the box with sharp cells, row by row from the top. */
void figure_cells(Figure *figure, Box box, const Colour *cells, int columns, int rows);

typedef enum { SIDE_LEFT, SIDE_RIGHT, SIDE_BOTTOM } Side;

/* A tick and its number, at a share of the way right or down that side of the box. */
void figure_tick(Figure *figure, Box box, Side side, double share, double value);
void figure_axis_title(Figure *figure, Box box, Side side, const char *title);

/* A round step that gives a span at most that many ticks. */
int figure_tick_step(double span, double most);

/* A coloured square and its meaning. Gives the x at which the next may start. */
double figure_key(Figure *figure, double x, double y, Colour colour, const char *label, double room);
