/* Packs the two sides of a product. */
#include "tensor/cpu/kernels.h"

#include "tensor/bytes.h"
#include "tensor/host.h"

_Static_assert((int)STRIP == (int)BYTES_STRIP, "a ByteMatrix is read in place");

Format format_of(const Cpu *cpu) {
    return VECTOR_BYTES > 16 && cpu->table.precision == PRECISION_MIXED ? FORMAT_SHORT : FORMAT_FLOAT;
}

static int steps_of(Format format, int depth) {
    return DIVIDE_UP(depth, 1 << format);
}

Rows rows_create(Scratch *scratch, Format format, int count, int depth) {
    Rows rows = {.format = format, .depth = depth, .steps = steps_of(format, depth)};
    rows.stride = ROUND_UP(rows.steps, STRIP);
    rows.stride += rows.stride % 256 ? 0 : STRIP;
    rows.words = scratch_take(scratch, ROUND_UP(count, KERNEL_ROWS) * rows.stride);
    rows.scales = scratch_take(scratch, ROUND_UP(count, KERNEL_ROWS));
    return rows;
}

Rows rows_for_layer(Scratch *scratch, const Linear *layer, int count) {
    bool bytes = layer->bytes.values;
    Rows rows = rows_create(scratch, bytes && HAS_VNNI ? FORMAT_BYTE : format_of(scratch->cpu), count,
                            linear_depth(layer));
    rows.turned = bytes;
    return rows;
}

#ifdef INTRINSIC
static const float SHORT_LENGTH = 32767, TINY = 1e-30f;

/* Up to KERNEL_ROWS rows at once, so that their sums overlap; beyond `count` the last is done again. */
ELEMENT void pack_shorts(const Rows *rows, int first, int spacing, const float *from, ptrdiff_t stride,
                         int count, int depth) {
    const float *in[KERNEL_ROWS];
    int32_t *out[KERNEL_ROWS];
    Lanes squares[KERNEL_ROWS];
    float factor[KERNEL_ROWS];
    for (int r = 0; r < KERNEL_ROWS; r++) {
        in[r] = from + MIN(r, count - 1) * stride;
        out[r] = rows->words + (first + MIN(r, count - 1) * spacing) * rows->stride;
        squares[r] = lanes_fill(0);
    }
    for (int k = 0; k < depth; k += LANES)
        for (int r = 0; r < KERNEL_ROWS; r++)
            squares[r] += lanes_load(in[r] + k, depth - k) * lanes_load(in[r] + k, depth - k);
    for (int r = 0; r < KERNEL_ROWS; r++) {
        float scale = sqrtf(lanes_sum(squares[r])) * (1 / SHORT_LENGTH) + TINY;
        rows->scales[first + MIN(r, count - 1) * spacing] = scale;
        factor[r] = 1 / scale;
    }
    for (int k = 0; k < depth; k += LANES)
        for (int r = 0; r < KERNEL_ROWS; r++)
            words_store_shorts(out[r] + k / 2, lanes_round(lanes_load(in[r] + k, depth - k) * factor[r]));
}

/* The instruction wants one side unsigned, so 128 is added here and taken out by the columns' sums. */
ELEMENT void pack_bytes(const float *from, int depth, int32_t *words, float *scale) {
    Lanes most = lanes_fill(TINY);
    for (int k = 0; k < depth; k += LANES)
        most = lanes_max(most, lanes_abs(lanes_read(from + k)));
    *scale = lanes_largest(most) / BYTES_MOST;
    for (int k = 0; k < depth; k += LANES)
        words_store_bytes(words + k / 4, lanes_round(lanes_read(from + k) * (1 / *scale) + 128.0f));
}
#endif

void rows_pack_spaced(const Rows *rows, int first, int spacing, const float *from, ptrdiff_t stride,
                      int count) {
    int depth = rows->depth;
#ifdef INTRINSIC
    for (int row = 0; rows->format == FORMAT_SHORT && row < count; row += KERNEL_ROWS)
        WITH_COMMON_WIDTHS(depth, pack_shorts(rows, first + row * spacing, spacing, from + row * stride, stride,
                                              count - row, depth));
    for (int row = 0; rows->format == FORMAT_BYTE && row < count; row++)
        pack_bytes(from + row * stride, depth, rows->words + (first + row) * rows->stride,
                   &rows->scales[first + row]);
#endif
    for (int row = 0; rows->format == FORMAT_FLOAT && row < count; row++)
        for (int k = 0; k < depth; k += LANES)
            words_store(rows->words + (first + row * spacing) * rows->stride + k,
                        (Words)lanes_load(from + row * stride + k, depth - k));
}

void rows_pack(Rows rows, const float *from, ptrdiff_t stride, int count, Scratch scratch) {
    if (!rows.turned) {
        rows_pack_spaced(&rows, 0, 1, from, stride, count);
        return;
    }
    float *turned = scratch_take(&scratch, rows.depth);
    for (int row = 0; row < count; row++) {
        bytes_turn(memcpy(turned, from + row * stride, rows.depth * sizeof(float)), rows.depth);
        rows_pack_spaced(&rows, row, 1, turned, 0, 1);
    }
}

size_t columns_words(Format format, int count, int depth) {
    return (size_t)ROUND_UP(count, STRIP) * (steps_of(format, depth) + 1);
}

Columns columns_at(void *memory, Format format, int count, int depth) {
    int steps = steps_of(format, depth), padded = ROUND_UP(count, STRIP);
    Columns columns = {format, count, depth, steps, STRIP, (size_t)steps * STRIP, (int32_t *)memory + padded,
                       memory, NULL};
#ifdef SET_IS_PORTABLE /* BLAS takes a plain matrix */
    columns.step_stride = padded;
    columns.strip_stride = STRIP;
#endif
    return columns;
}

static Columns columns_create(Scratch *scratch, Format format, int count, int depth) {
    return columns_at(scratch_take(scratch, columns_words(format, count, depth)), format, count, depth);
}

Columns columns_part(Columns columns, int first, int count) {
    columns.words += first / STRIP * columns.strip_stride;
    columns.scales += first;
    columns.sums = columns.sums ? columns.sums + first : NULL;
    columns.count = count;
    return columns;
}

ELEMENT Words short_pairs(Words even, Words odd) {
    return (even & 0xffff) | (Words)((Bits)odd << 16);
}

void columns_pack_strip(Columns columns, int first, const float *from, ptrdiff_t stride) {
    for (int lane = 0; lane < STRIP; lane += LANES, from += LANES) {
        int32_t *words = columns.words + first / STRIP * columns.strip_stride + lane;
        int left = columns.count - first - lane, depth = columns.depth;
        for (int k = 0; columns.format == FORMAT_FLOAT && k < depth; k++)
            words_store(words + k * columns.step_stride, (Words)lanes_load(from + k * stride, left));
#ifdef INTRINSIC
        if (columns.format != FORMAT_SHORT)
            continue;
        Lanes even = lanes_fill(0), odd = lanes_fill(0);
        for (int k = 0; k < depth; k += 2) {
            Lanes a = lanes_load(from + k * stride, left),
                  b = lanes_load(from + (k + 1) * stride, k + 1 < depth ? left : 0);
            even += a * a;
            odd += b * b;
        }
        Lanes length = lanes_sqrt(even + odd) + TINY, factor = SHORT_LENGTH / length;
        for (int k = 0; k < depth; k += 2) {
            Lanes a = lanes_load(from + k * stride, left),
                  b = lanes_load(from + (k + 1) * stride, k + 1 < depth ? left : 0);
            words_store(words + k / 2 * columns.step_stride,
                        short_pairs(lanes_round(a * factor), lanes_round(b * factor)));
        }
        lanes_write(columns.scales + first + lane, length * (1 / SHORT_LENGTH));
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

/* A ByteMatrix's strips as shorts or floats, for a processor that cannot multiply bytes. */
static void widen_bytes(Columns to, Columns from) {
    for (int first = 0; first < to.count; first += LANES) {
        const int32_t *bytes = from.words + first / STRIP * from.strip_stride + first % STRIP;
        int32_t *words = to.words + first / STRIP * to.strip_stride + first % STRIP;
        Lanes scales = lanes_read(from.scales + first);
        lanes_write(to.scales + first, scales);
        for (int step = 0; step < from.steps; step++) {
            Words values[BYTES_GROUP];
            for (int k = 0; k < BYTES_GROUP; k++)
                values[k] = (Words)((Bits)words_load(bytes + step * STRIP) << (24 - 8 * k)) >> 24;
            for (int k = 0; to.format == FORMAT_SHORT && k < 2; k++)
                words_store(words + (2 * step + k) * to.step_stride,
                            short_pairs(values[2 * k], values[2 * k + 1]));
            for (int k = 0; to.format == FORMAT_FLOAT && k < BYTES_GROUP; k++)
                words_store(words + (4 * step + k) * to.step_stride,
                            (Words)(words_to_lanes(values[k]) * scales));
        }
    }
}

Columns columns_of_layer(Scratch *scratch, const Linear *layer, int first, int count) {
    Format format = format_of(scratch->cpu);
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
                     layer->bytes.sums};
    if (bytes.words && HAS_VNNI)
        return columns_part(bytes, first, count);
    Columns columns = columns_create(scratch, format, count, depth);
    if (bytes.words)
        widen_bytes(columns, columns_part(bytes, first, count));
    else
        columns_pack_layer(columns, layer, first, *scratch);
    return columns;
}
