/* The rows of a product: normalising them, and packing them. Sums along rows are finished a vector of rows at a
 * time, which costs a row no more than one shuffle, one root and one division. */
#include "tensor/cpu/kernels.h"

#include "tensor/bytes.h"

enum { TURNED_FLOATS = 4096 }; /* at a time, so that they stay in the first cache */

Rows rows_create(Scratch *scratch, Format format, int count, int depth) {
    Rows rows = {.format = format, .depth = depth, .steps = steps_of(format, depth)};
    int starts = format == FORMAT_NARROW ? rows.steps / NARROW_STEPS : format == FORMAT_PAIRED;
    rows.stride = ROUND_UP(rows.steps, STRIP) + ROUND_UP(starts, STRIP);
    rows.stride += rows.stride % 256 ? 0 : STRIP;
    rows.words = scratch_take(scratch, ROUND_UP(count, KERNEL_ROWS) * rows.stride);
    rows.scales = scratch_take(scratch, ROUND_UP(count, KERNEL_ROWS));
    return rows;
}

Rows rows_for_layer(Scratch *scratch, const Linear *layer, int count) {
    Rows rows = rows_create(scratch, format_for(scratch->cpu, layer), count, linear_depth(layer));
    rows.turned = layer->bytes.values;
    return rows;
}

/* Up to LANES rows. Values are measured from their row's first, so one pass gives a variance that is safe. */
ELEMENT void normalise(const Norm *norm, const float *const *in, Tile out, int width) {
    const float *scale = norm->scale.data, *shift = norm->shift.data;
    Lanes sums[LANES], squares[LANES];
    float firsts[LANES] = {}, factors[LANES], offsets[LANES];
    for (int r = 0; r < LANES; r++) {
        Lanes sum = lanes_fill(0), square = lanes_fill(0);
        if (r < out.count) {
            const float *x = in[r], first = firsts[r] = *x;
            EACH_VECTOR(k, left, width, {
                Lanes apart = lanes_first(lanes_load(x + k, left) - first, left, 0);
                sum += apart;
                square += apart * apart;
            })
        }
        sums[r] = sum, squares[r] = square;
    }
    Lanes mean = lanes_fold(sums, false) / (float)width;
    Lanes factor =
        1.0f / lanes_sqrt(lanes_abs(lanes_fold(squares, false) / (float)width - mean * mean) + NORM_EPSILON);
    lanes_write(factors, factor);
    lanes_write(offsets, mean + lanes_read(firsts));
    for (int r = 0; r < out.count; r++) {
        const float *x = in[r], times = factors[r], centre = offsets[r];
        float *y = tile_row(out, r);
        EACH_VECTOR(k, left, width, {
            Lanes centred = (lanes_load(x + k, left) - centre) * times;
            lanes_store(y + k, left, centred * lanes_load(scale + k, left) + lanes_load(shift + k, left));
        })
    }
}

void rows_normalise(const Norm *norm, const float *const *in, Tile out) {
    int width = out.channels;
    for (int first = 0; first < out.count; first += LANES) {
        Tile part = {tile_row(out, first), out.stride, MIN(LANES, out.count - first), width};
        WITH_COMMON_WIDTHS(width, normalise(norm, in + first, part, width))
    }
}

#ifdef INTRINSIC
ELEMENT Lanes measure_more(bool bytes, Lanes size, Lanes value) {
    return bytes ? lanes_max(size, lanes_abs(value)) : size + value * value;
}

/* Each lane's largest magnitude, or sum of squares. Two chains hide each other's latency. */
ELEMENT Lanes measure(bool bytes, const float *row, int depth) {
    Lanes even = lanes_fill(0), odd = lanes_fill(0);
    int paired = depth & -(2 * LANES);
    for (int k = 0; k < paired; k += 2 * LANES) {
        even = measure_more(bytes, even, lanes_read(row + k));
        odd = measure_more(bytes, odd, lanes_read(row + k + LANES));
    }
    EACH_VECTOR(k, left, depth - paired, even = measure_more(bytes, even, lanes_load(row + paired + k, left)))
    return bytes ? lanes_max(even, odd) : even + odd;
}

/* Up to LANES rows, which lie `spacing` apart in `rows`. Shorts are scaled by a row's length, and bytes by its
 * largest value. The instruction for bytes wants one side unsigned, so 128 is added to these and taken out by
 * the columns' sums. */
ELEMENT void pack_integers(Format format, Rows rows, int spacing, const float *from, ptrdiff_t stride,
                           int count, int depth) {
    const bool bytes = format >= FORMAT_BYTE;
    const int per_word = bytes ? BYTES_GROUP : 2;
    const float most = format == FORMAT_PAIRED ? PAIRED_MOST : bytes ? BYTES_MOST : SHORT_LENGTH;
    Lanes sizes[LANES], x[BYTES_GROUP];
    float steps[LANES], factors[LANES];
    for (int r = 0; r < LANES; r++) {
        sizes[r] = r >= count                ? lanes_fill(0)
                   : format == FORMAT_NARROW ? narrow_measure(from + r * stride, depth)
                                             : measure(bytes, from + r * stride, depth);
    }
    Lanes size = lanes_fold(sizes, bytes);
    Lanes step = (bytes ? size : lanes_sqrt(size)) * (1 / most) + TINY;
    lanes_write(steps, step);
    lanes_write(factors, 1.0f / step);
    for (int r = 0; r < count; r++, from += stride, rows = rows_from(rows, spacing)) {
        float factor = factors[r];
        *rows.scales = steps[r];
        int k = 0;
        for (; k + per_word * LANES <= depth; k += per_word * LANES) {
            for (int n = 0; n < per_word; n++)
                x[n] = lanes_read(from + k + n * LANES) * factor;
            words_store(rows.words + (unsigned)k / per_word, lanes_narrow(x, per_word));
        }
        for (int n = 0; k < depth && n < per_word; n++)
            x[n] = lanes_load(from + k + n * LANES, depth - k - n * LANES) * factor;
        if (k < depth)
            words_store(rows.words + (unsigned)k / per_word, lanes_narrow(x, per_word));
        if (format == FORMAT_PAIRED)
            paired_finish_row(rows);
        if (format == FORMAT_NARROW)
            narrow_finish_row(rows);
    }
}
#endif

void rows_pack_spaced(const Rows *rows, int first, int spacing, const float *from, ptrdiff_t stride,
                      int count) {
    int depth = rows->depth;
    for (int row = 0; row < count; row += rows->format == FORMAT_FLOAT ? 1 : LANES) {
        const Rows own = rows_from(*rows, first + row * spacing);
        const float *in = from + row * stride;
        if (own.format == FORMAT_FLOAT)
            EACH_VECTOR(k, left, depth, words_store(own.words + k, (Words)lanes_load(in + k, left)))
#ifdef INTRINSIC
        int taken = MIN(LANES, count - row);
        if (own.format == FORMAT_SHORT)
            WITH_COMMON_WIDTHS(depth, pack_integers(FORMAT_SHORT, own, spacing, in, stride, taken, depth))
        if (own.format == FORMAT_BYTE && HAS_VNNI)
            WITH_COMMON_WIDTHS(depth, pack_integers(FORMAT_BYTE, own, spacing, in, stride, taken, depth))
        if (own.format == FORMAT_PAIRED && HAS_PAIRS)
            pack_integers(FORMAT_PAIRED, own, spacing, in, stride, taken, depth);
        if (own.format == FORMAT_NARROW && HAS_NARROW_SUMS)
            pack_integers(FORMAT_NARROW, own, spacing, in, stride, taken, depth);
#endif
    }
}

void rows_pack(Rows rows, const float *from, ptrdiff_t stride, int count, Scratch scratch) {
    if (!rows.turned) {
        rows_pack_spaced(&rows, 0, 1, from, stride, count);
        return;
    }
    int together = CLAMP(TURNED_FLOATS / rows.depth, 1, LANES);
    float *turned = scratch_take(&scratch, (size_t)together * rows.depth);
    for (int first = 0; first < count; first += together) {
        int taken = MIN(together, count - first);
        for (int row = 0; row < taken; row++) {
            for (int k = 0; k < rows.steps; k += STRIP)
                words_claim((const char *)(rows_from(rows, first + row).words + k));
            bytes_turn(turned + row * rows.depth, from + (first + row) * stride, rows.depth);
        }
        rows_pack_spaced(&rows, first, 1, turned, rows.depth, taken);
    }
}
