/* Moves rows between tensors of any layout and tiles, and does the arithmetic between two products. */
#include "tensor/cpu/kernels.h"

Pixels pixels_in_order(int columns, int first, int count) {
    Pixels pixels;
    pixels.count = count;
    for (int row = 0, i = first / columns, j = first % columns; row < count; row++) {
        pixels.i[row] = i;
        pixels.j[row] = j;
        if (++j == columns)
            i++, j = 0;
    }
    return pixels;
}

ELEMENT float *pixel_row(const Tensor *t, const Pixels *pixels, int row) {
    return tensor_row(t, pixels->i[row], pixels->j[row]);
}

/* How many pixels from `row` on lie side by side in a plane, up to a vector. */
static int run_length(const Tensor *t, const Pixels *pixels, int row) {
    int run = 1;
    while (run < LANES && row + run < pixels->count &&
           pixel_row(t, pixels, row + run) == pixel_row(t, pixels, row) + run)
        run++;
    return run;
}

/* to[k][n] = from[n][k] for n < count and k < run. */
ELEMENT void transpose_block(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride,
                             int count, int run) {
    Lanes block[LANES];
    UNROLLED
    for (int n = 0; n < LANES; n++)
        block[n] = n < count ? lanes_load(from + n * from_stride, run) : lanes_fill(0);
    lanes_transpose(block);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        if (k < run)
            lanes_store(to + k * to_stride, count, block[k]);
}

static void transpose(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride, int count,
                      int run) {
    if (count >= LANES && run >= LANES)
        transpose_block(to, to_stride, from, from_stride, LANES, LANES);
    else
        transpose_block(to, to_stride, from, from_stride, count, run);
}

void pixels_fetch(const Tensor *t, const Pixels *pixels) {
    enum { SMALL = 1 << 17, LINE = CACHE_LINE / 4 }; /* in floats */
    if (tensor_count(*t) < SMALL || t->stride[0] <= 0 || t->stride[1] == 0)
        return;
    bool planar = !tensor_runs_along(*t, 2);
    ptrdiff_t step = planar ? t->stride[2] : LINE, end = t->shape[2] * t->stride[2];
    for (int row = 0; row < pixels->count; row += planar ? LINE : 1)
        for (ptrdiff_t k = 0; k < end; k += step)
            __builtin_prefetch(pixel_row(t, pixels, row) + k, 0, 2);
}

static void move_planes(Tile tile, const Tensor *t, const Pixels *pixels, bool storing) {
    for (int row = 0, run; row < pixels->count; row += run) {
        run = run_length(t, pixels, row);
        for (int k = 0; k < tile.channels; k += LANES) {
            float *planes = pixel_row(t, pixels, row) + k * t->stride[2];

            if (storing)
                transpose(planes, t->stride[2], tile_row(tile, row) + k, tile.stride, run, tile.channels - k);
            else
                transpose(tile_row(tile, row) + k, tile.stride, planes, t->stride[2], tile.channels - k, run);
        }
    }
}

ELEMENT void copy_row(float *to, const float *from, int count) {
    for (int k = 0; k < count; k += LANES)
        lanes_store(to + k, count - k, lanes_load(from + k, count - k));
}

void tile_load(Tile tile, const Tensor *from, const Pixels *pixels) {
    if (!tensor_runs_along(*from, 2))
        move_planes(tile, from, pixels, false);
    else
        for (int row = 0; row < tile.count; row++)
            copy_row(tile_row(tile, row), pixel_row(from, pixels, row), tile.channels);
}

void tile_store(Tile tile, const Tensor *to, const Pixels *pixels) {
    if (!tensor_runs_along(*to, 2))
        move_planes(tile, to, pixels, true);
    else
        for (int row = 0; row < tile.count; row++)
            copy_row(pixel_row(to, pixels, row), tile_row(tile, row), tile.channels);
}

void tile_add(Tile tile, const Tensor *from, const Pixels *pixels, Scratch scratch) {
    bool direct = tensor_runs_along(*from, 2);
    Tile loaded = tile_create(&scratch, tile.count, tile.channels);
    if (!direct)
        tile_load(loaded, from, pixels);
    for (int row = 0; row < tile.count; row++) {
        const float *term = direct ? pixel_row(from, pixels, row) : tile_row(loaded, row);
        float *sum = tile_row(tile, row);
        for (int k = 0; k < tile.channels; k += LANES)
            lanes_write(sum + k, lanes_read(sum + k) + lanes_load(term + k, tile.channels - k));
    }
}

void tile_multiply(Tile tile, Tile factor) {
    for (int row = 0; row < tile.count; row++)
        for (int k = 0; k < tile.channels; k += LANES)
            lanes_write(tile_row(tile, row) + k, lanes_read(tile_row(tile, row) + k) *
                                                     lanes_load(tile_row(factor, row) + k, tile.channels - k));
}

ELEMENT void activate(Tile tile, Activation activation) {
    for (int row = 0; row < tile.count; row++) {
        float *x = tile_row(tile, row);
        for (int k = 0; k < tile.channels; k += LANES) {
            if (activation == ACTIVATION_GLU)
                lanes_store(x + k, tile.channels - k,
                            lanes_read(x + k) /
                                (1.0f + lanes_exp(-lanes_load(x + tile.channels + k, tile.channels - k))));
            else
                lanes_write(x + k, lanes_activate(activation, lanes_read(x + k)));
        }
    }
}

Tile tile_activate(Tile tile, Activation activation) {
    if (activation == ACTIVATION_GLU)
        tile.channels /= 2;
    switch (activation) { /* the common ones each get a loop of their own */
    case ACTIVATION_NONE: break;
    case ACTIVATION_SILU: activate(tile, ACTIVATION_SILU); break;
    case ACTIVATION_GELU: activate(tile, ACTIVATION_GELU); break;
    case ACTIVATION_SIGMOID: activate(tile, ACTIVATION_SIGMOID); break;
    case ACTIVATION_GLU: activate(tile, ACTIVATION_GLU); break;
    default: activate(tile, activation);
    }
    return tile;
}
