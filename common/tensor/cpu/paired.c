/* The operands of FORMAT_PAIRED, which trades multiplications for additions by Winograd's identity of 1968:
 *
 *     a0 w0 + a1 w1 = (a0 + w1) (a1 + w0) - a0 a1 - w0 w1
 *
 * The last two terms belong to a row alone and to a column alone, so they are summed here, once. Zen has two
 * adders that a plain product leaves idle, and all its pipes are full if two steps of every three are paired.
 * The last one to three steps are plain. The sums must fit a byte, which leaves each value seven bits. */
#include "tensor/cpu/kernels.h"

#if HAS_PAIRS

enum { MOST_STRIPS = PAIRED_PANEL / STRIP };

static constexpr int32_t ONES = 0x01010101;

void paired_finish_row(Rows rows) {
    const int paired = (rows.steps - 1) / PAIRED_STEPS * PAIRED_STEPS, end = ROUND_UP(rows.steps, LANES);
    Words products = {}, sum = {}, place = words_index() % PAIRED_STEPS;
    Words first = place == 0, second = place == 1; /* the lanes that hold those steps of three */
    for (int k = 0; k < end; k += LANES) {
        Words own = words_load(rows.words + k), next = words_load(rows.words + k + 1);
        Words inside = words_index() + k < paired;
        products = words_dot_bytes(products, own & inside & first, next ^ BYTE_SIGNS);
        sum = words_dot_bytes(sum, words_fill(ONES), own ^ BYTE_SIGNS);
        words_store(rows.words + k, own ^ (BYTE_SIGNS & inside & second));
        Words third = ~(first | second);
        second = first, first = third; /* LANES is one more than a multiple of three */
    }
    /* Halving rounds a weight down, by a quarter on average. */
    Words offsets = (sum >> 2) - products;
    int32_t offset = 0;
    for (int lane = 0; lane < LANES; lane++)
        offset += offsets[lane];
    *paired_offset(rows) = offset;
    *rows.scales *= 2;
}

ELEMENT Words halved(const int32_t *bytes) {
    Words x = words_load(bytes);
    return (x & BYTE_SIGNS) | (x >> 1 & ~BYTE_SIGNS);
}

/* The strips lie side by side, so that a product reads one stream. */
ELEMENT void halve_strips(Columns to, Columns from, int strips) {
    Words pairs[MOST_STRIPS] = {}, singles[MOST_STRIPS] = {}; /* what a row of zeros would give */
    const int32_t *in = from.words, *end = in + from.steps * STRIP;
    int32_t *out = to.words;
    while (in < end) {
        bool whole = in + PAIRED_STEPS * STRIP < end;
        UNROLLED
        for (int n = 0; n < strips; n++) {
            const int32_t *own = in + n * from.strip_stride;
            Words w = halved(own);
            words_store(out + n * STRIP, w);
            if (whole) {
                Words second = halved(own + STRIP);
                pairs[n] = words_dot_bytes(pairs[n], second ^ BYTE_SIGNS, w);
                words_store(out + (strips + n) * STRIP, second);
                words_store(out + (2 * strips + n) * STRIP, w = halved(own + 2 * STRIP));
            }
            singles[n] = words_dot_bytes(singles[n], words_fill(BYTE_SIGNS), w);
        }
        in += (whole ? PAIRED_STEPS : 1) * STRIP;
        out += (whole ? PAIRED_STEPS : 1) * strips * STRIP;
    }
    UNROLLED
    for (int n = 0; n < strips; n++)
        words_store(to.sums + n * STRIP, pairs[n] + singles[n]);
}

Columns paired_columns(Scratch *scratch, Columns from) {
    Columns to = from;
    to.step_stride = from.count, to.strip_stride = STRIP;
    to.words = scratch_take(scratch, (size_t)from.count * from.steps);
    to.sums = scratch_take(scratch, from.count);
    if (from.count == PAIRED_PANEL)
        halve_strips(to, from, MOST_STRIPS);
    else
        halve_strips(to, from, from.count / STRIP);
    return to;
}

#endif
