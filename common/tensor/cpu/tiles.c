/* Moves rows between tensors of any layout and tiles, and does the arithmetic between two products. */
#include "tensor/cpu/kernels.h"

Pixels pixels_in_order(int columns, int first, int count) {
    Pixels pixels;
    pixels.count = count;
    for (int row = 0, i = first / columns, j = first % columns; row < count; row += columns - j, i++, j = 0)
        for (int k = 0, end = MIN(count - row, columns - j); k < end; k++) {
            pixels.i[row + k] = i;
            pixels.j[row + k] = j + k;
        }
    return pixels;
}

void pixels_rows(const Tensor *t, const Pixels *pixels, const float *rows[TILE]) {
    const Tensor own = *t;
    for (int row = 0, count = pixels->count; row < count; row++)
        rows[row] = tensor_row(&own, pixels->i[row], pixels->j[row]);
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

/* A vector of pixels at a time, as far as they lie side by side in a plane. */
static void move_planes(Tile tile, const float *const *rows, ptrdiff_t plane, bool storing) {
    for (int row = 0, run; row < tile.count; row += run) {
        for (run = 1; run < LANES && row + run < tile.count && rows[row + run] == rows[row] + run;)
            run++;
        for (int k = 0; k < tile.channels; k += LANES) {
            float *planes = (float *)rows[row] + k * plane;
            if (storing)
                transpose(planes, plane, tile_row(tile, row) + k, tile.stride, run, tile.channels - k);
            else
                transpose(tile_row(tile, row) + k, tile.stride, planes, plane, tile.channels - k, run);
        }
    }
}

void tile_load(Tile tile, const Tensor *from, const Pixels *pixels) {
    const float *rows[TILE];
    pixels_rows(from, pixels, rows);
    tile.count = pixels->count;
    if (!tensor_runs_along(*from, 2)) {
        move_planes(tile, rows, from->stride[2], false);
        return;
    }
    for (int row = 0; row < tile.count; row++) {
        const float *in = rows[row];
        float *out = tile_row(tile, row);
        EACH_VECTOR(k, left, tile.channels, lanes_store(out + k, left, lanes_load(in + k, left)))
    }
}

/* Where a tensor's rows can be read along their channels: in itself, or else in a copy. */
static void readable_rows(const Tensor *t, const Pixels *pixels, const float *rows[TILE], Scratch *scratch) {
    if (tensor_runs_along(*t, 2)) {
        pixels_rows(t, pixels, rows);
        return;
    }
    Tile copy = tile_create(scratch, pixels->count, t->shape[2]);
    tile_load(copy, t, pixels);
    for (int row = 0; row < pixels->count; row++)
        rows[row] = tile_row(copy, row);
}

/* out = tile × gate + terms, of which either may be missing. */
ELEMENT void combine(Tile tile, Tile gate, const float *const *terms, const float *const *out, int count) {
    for (int row = 0; row < count; row++) {
        const float *x = tile_row(tile, row), *term = terms ? terms[row] : nullptr;
        const float *factor = gate.values ? tile_row(gate, row) : nullptr;
        float *to = out ? (float *)out[row] : tile_row(tile, row);
        EACH_VECTOR(k, left, tile.channels, {
            Lanes y = gate.values ? lanes_read(x + k) * lanes_load(factor + k, left) : lanes_read(x + k);
            lanes_store(to + k, left, terms ? y + lanes_load(term + k, left) : y);
        })
    }
}

void tile_add(Tile tile, const Tensor *from, const Pixels *pixels, Scratch scratch) {
    const float *terms[TILE];
    readable_rows(from, pixels, terms, &scratch);
    combine(tile, (Tile){}, terms, nullptr, pixels->count);
}

void tile_finish(Tile tile, Tile gate, const Tensor *residual, const Tensor *to, const Pixels *pixels,
                 Scratch scratch) {
    const float *terms[TILE], *rows[TILE];
    bool adds = tensor_given(*residual), planar = !tensor_runs_along(*to, 2);
    if (adds)
        readable_rows(residual, pixels, terms, &scratch);
    pixels_rows(to, pixels, rows);
    tile.count = pixels->count;
    const float *const *out = planar ? nullptr : rows;
    if (gate.values)
        combine(tile, gate, adds ? terms : nullptr, out, pixels->count);
    else if (adds)
        combine(tile, (Tile){}, terms, out, pixels->count);
    else if (out)
        combine(tile, (Tile){}, nullptr, out, pixels->count);
    if (planar)
        move_planes(tile, rows, to->stride[2], true);
}

ELEMENT Lanes times_sigmoid(Lanes x, Lanes gate, bool rough) {
    return rough ? lanes_rough_divide(x, 1.0f + lanes_rough_exp(gate, -1)) : x / (1.0f + lanes_exp(-gate));
}

/* x times the sigmoid of a fitted polynomial, which is within 3e-5 of GELU. */
ELEMENT Lanes rough_gelu(Lanes x) {
    Lanes square = lanes_min(lanes_fill(49), x * x);
    return times_sigmoid(x, x * (1.5950158f + square * (0.074011293f - square * 0.00070303375f)), true);
}

ELEMENT Lanes activated(Activation activation, Lanes x, bool rough) {
    switch (activation) {
    case ACTIVATION_SILU: return times_sigmoid(x, x, rough);
    case ACTIVATION_SIGMOID: return times_sigmoid(lanes_fill(1), x, rough);
    case ACTIVATION_GELU: return rough ? rough_gelu(x) : lanes_activate(activation, x);
    default: return lanes_activate(activation, x);
    }
}

ELEMENT void activate(Tile tile, Activation activation, bool rough) {
    for (int row = 0; row < tile.count; row++) {
        float *x = tile_row(tile, row);
        if (activation == ACTIVATION_GLU)
            EACH_VECTOR(k, left, tile.channels, {
                Lanes gate = lanes_load(x + tile.channels + k, left);
                lanes_store(x + k, left, times_sigmoid(lanes_read(x + k), gate, rough));
            })
        for (int k = 0; activation != ACTIVATION_GLU && k < tile.channels; k += LANES)
            lanes_write(x + k, activated(activation, lanes_read(x + k), rough));
    }
}

/* The common ones each get a loop of their own. */
ELEMENT void activate_any(Tile tile, Activation activation, bool rough) {
    switch (activation) {
    case ACTIVATION_NONE: break;
    case ACTIVATION_SILU: activate(tile, ACTIVATION_SILU, rough); break;
    case ACTIVATION_GELU: activate(tile, ACTIVATION_GELU, rough); break;
    case ACTIVATION_SIGMOID: activate(tile, ACTIVATION_SIGMOID, rough); break;
    case ACTIVATION_GLU: activate(tile, ACTIVATION_GLU, rough); break;
    default: activate(tile, activation, rough);
    }
}

Tile tile_activate(Tile tile, Activation activation, Format format) {
    if (activation == ACTIVATION_GLU)
        tile.channels /= 2;
    if (format == FORMAT_FLOAT)
        activate_any(tile, activation, false);
    else
        activate_any(tile, activation, true);
    return tile;
}
