/* Packs the columns of a product. */
#include "tensor/cpu/kernels.h"

#include "tensor/bytes.h"
#include "tensor/host.h"

static_assert(STRIP == BYTES_STRIP, "a ByteMatrix is read in place");

size_t columns_words(Format format, int count, int depth) {
    return (size_t)ROUND_UP(count, STRIP) * (steps_of(format, depth) + 1 + (format == FORMAT_BYTE));
}

Columns columns_at(void *memory, Format format, int count, int depth) {
    int steps = steps_of(format, depth), padded = ROUND_UP(count, STRIP);
    Columns columns = {format, count,  depth, steps, STRIP, (size_t)steps * STRIP, (int32_t *)memory + padded,
                       memory, nullptr};
    columns.sums = format == FORMAT_BYTE ? columns.words + (size_t)padded * steps : nullptr;
#ifdef SET_IS_PORTABLE /* BLAS takes a plain matrix */
    columns.step_stride = padded;
    columns.strip_stride = STRIP;
#endif
    return columns;
}

static Columns columns_create(Scratch *scratch, Format format, int count, int depth) {
    return columns_at(scratch_take(scratch, columns_words(format, count, depth)), format, count, depth);
}

#ifdef INTRINSIC
ELEMENT Words short_pairs(Words even, Words odd) {
    return (even & 0xffff) | (Words)((Bits)odd << 16);
}

/* These take a vector of columns, of which `left` exist. */

ELEMENT void pack_shorts(Columns to, int32_t *words, int first, const float *from, ptrdiff_t stride, int left) {
    Lanes even = lanes_fill(0), odd = lanes_fill(0);
    for (int k = 0; k < to.depth; k += 2) {
        Lanes a = lanes_load(from + k * stride, left),
              b = lanes_load(from + (k + 1) * stride, k + 1 < to.depth ? left : 0);
        lanes_expect(from + k * stride + 2 * STRIP, 1); /* rows may be too many for the processor to follow */
        lanes_expect(from + (k + 1) * stride + 2 * STRIP, 1);
        even += a * a;
        odd += b * b;
    }
    Lanes length = lanes_sqrt(even + odd) + TINY, factor = SHORT_LENGTH / length;
    for (int k = 0; k < to.depth; k += 2) {
        Lanes a = lanes_load(from + k * stride, left),
              b = lanes_load(from + (k + 1) * stride, k + 1 < to.depth ? left : 0);
        words_store(words + k / 2 * to.step_stride,
                    short_pairs(lanes_round(a * factor), lanes_round(b * factor)));
    }
    lanes_write(to.scales + first, length * (1 / SHORT_LENGTH));
}

ELEMENT void pack_bytes(Columns to, int32_t *words, int first, const float *from, ptrdiff_t stride, int left) {
    Lanes most = lanes_fill(TINY);
    for (int k = 0; k < to.depth; k++)
        most = lanes_max(most, lanes_abs(lanes_load(from + k * stride, left)));
    Lanes factor = (float)BYTES_MOST / most;
    Words sum = {};
    for (int step = 0; step < to.steps; step++) {
        Bits group = {};
        for (int n = 0, k = step * BYTES_GROUP; n < BYTES_GROUP && k < to.depth; n++, k++) {
            Bits top = (Bits)lanes_round(lanes_load(from + k * stride, left) * factor) << 24;
            group |= top >> (24 - 8 * n);
            sum += (Words)top >> 24;
        }
        words_store(words + step * to.step_stride, (Words)group);
    }
    lanes_write(to.scales + first, 1.0f / factor);
    words_store(to.sums + first, sum);
}
#endif

void columns_pack_strip(Columns columns, int first, const float *from, ptrdiff_t stride) {
    for (int lane = 0; lane < STRIP; lane += LANES, from += LANES) {
        int32_t *words = columns.words + first / STRIP * columns.strip_stride + lane;
        int left = columns.count - first - lane;
        for (int k = 0; columns.format == FORMAT_FLOAT && k < columns.depth; k++)
            words_store(words + k * columns.step_stride, (Words)lanes_load(from + k * stride, left));
#ifdef INTRINSIC
        if (columns.format == FORMAT_SHORT)
            pack_shorts(columns, words, first + lane, from, stride, left);
        if (columns.format == FORMAT_BYTE)
            pack_bytes(columns, words, first + lane, from, stride, left);
#endif
    }
}

void transpose_into(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride, int rows,
                    int columns) {
    for (int row = 0; row < rows; row += LANES)
        for (int column = 0; column < columns; column += LANES) {
            Lanes block[LANES];
            UNROLLED
            for (int k = 0; k < LANES; k++)
                block[k] = row + k < rows
                               ? lanes_load(from + (row + k) * from_stride + column, columns - column)
                               : lanes_fill(0);
            lanes_transpose(block);
            UNROLLED
            for (int k = 0; k < LANES; k++)
                lanes_write(to + (column + k) * to_stride + row, block[k]);
        }
}

/* From `count` columns that each lie along the depth, `stride` apart. */
static void pack_transposed_strip(Columns columns, int first, const float *from, ptrdiff_t stride,
                                  Scratch scratch) {
    float *strip = scratch_take(&scratch, (size_t)ROUND_UP(columns.depth, LANES) * STRIP);
    transpose_into(strip, STRIP, from, stride, MIN(STRIP, columns.count - first), columns.depth);
    columns_pack_strip(columns, first, strip, STRIP);
}

Columns columns_of_matrix(Scratch *scratch, Format format, Tensor b) {
    Columns columns = columns_create(scratch, format, b.shape[2], b.shape[1]);
    for (int first = 0; first < columns.count; first += STRIP) {
        const float *from = (const float *)b.data + first * b.stride[2];
        if (tensor_runs_along(b, 2))
            columns_pack_strip(columns, first, from, b.stride[1]);
        else
            pack_transposed_strip(columns, first, from, b.stride[2], *scratch);
    }
    return columns;
}

void columns_pack_layer(Columns columns, const Linear *layer, int first, Scratch scratch) {
    size_t stride = ROUND_UP(columns.depth, 2 * STRIP) + STRIP;
    float *rows = scratch_take(&scratch, (STRIP + 1) * stride);
    for (int strip = 0; strip < columns.count; strip += STRIP) {
        for (int row = 0; row < MIN(STRIP, columns.count - strip); row++)
            host_layer_row(layer, first + strip + row, rows + row * stride, rows + STRIP * stride);
        pack_transposed_strip(columns, strip, rows, (ptrdiff_t)stride, scratch);
    }
}

/* A ByteMatrix's strips as floats, for a processor that cannot multiply bytes. */
static void widen_bytes(Columns to, Columns from) {
    for (int first = 0; first < to.count; first += LANES) {
        const int32_t *bytes = from.words + first / STRIP * from.strip_stride + first % STRIP;
        int32_t *words = to.words + first / STRIP * to.strip_stride + first % STRIP;
        Lanes scales = lanes_read(from.scales + first);
        for (int step = 0; step < from.steps; step++)
            for (int k = 0; k < BYTES_GROUP; k++) {
                Words values = (Words)((Bits)words_load(bytes + step * STRIP) << (24 - 8 * k)) >> 24;
                words_store(words + (4 * step + k) * to.step_stride, (Words)(words_to_lanes(values) * scales));
            }
    }
}

Columns columns_of_layer(Scratch *scratch, const Linear *layer, int first, int count) {
    Format format = format_for(scratch->cpu, layer);
    int depth = linear_depth(layer), steps = depth / BYTES_GROUP;
    if (!layer->mapped)
        return columns_part(columns_at(layer->packed, format, layer->outputs, depth), first, count);
    Columns bytes = {FORMAT_BYTE,
                     layer->outputs,
                     depth,
                     steps,
                     STRIP,
                     (size_t)steps * STRIP,
                     (int32_t *)layer->bytes.values,
                     (float *)layer->bytes.scales,
                     (int32_t *)layer->bytes.sums};
    if (bytes.words && HAS_VNNI)
        return columns_part(bytes, first, count);
    if (bytes.words && HAS_NARROW_SUMS)
        return narrow_columns(scratch, columns_part(bytes, first, count));
    Columns columns = columns_create(scratch, format, count, depth);
    if (bytes.words)
        widen_bytes(columns, columns_part(bytes, first, count));
    else
        columns_pack_layer(columns, layer, first, *scratch);
    return columns;
}
