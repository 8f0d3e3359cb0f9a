/* The operands of FORMAT_NARROW, for a ByteMatrix on a processor without VNNI. That multiplies bytes as fast as
 * shorts, but only into sums of 16 bits, two to a word. So the sums are widened every NARROW_STEPS, and a row
 * is scaled down until no weights could overflow one, which leaves its values nearly seven bits.
 *
 * The instruction wants one side unsigned, so 128 is added to the weights. The sums start from what takes that
 * out again, and may wrap around on the way. */
#include "tensor/cpu/kernels.h"

#include "tensor/bytes.h"

#if HAS_NARROW_SUMS

enum { STRETCH = NARROW_STEPS * BYTES_GROUP }; /* the values between two widenings */
static_assert(BYTES_MIXED % STRETCH == 0, "a ByteMatrix's depth is whole stretches");

/* The most for the magnitudes of all that one sum takes, less what rounding may add. Those of a pair, which is
 * multiplied before the 128 is taken out, may come to 128. */
static constexpr int MOST_IN_SUM = INT16_MAX / BYTES_MOST - STRETCH / 4;

Lanes narrow_measure(const float *row, int depth) {
    Lanes largest_pair = {}, largest_sum = {};
    for (const float *end = row + depth; row < end; row += STRETCH) {
        Lanes sum = {};
        UNROLLED
        for (int k = 0; k < STRETCH; k += LANES) {
            Lanes size = lanes_abs(lanes_read(row + k)), pair = size + lanes_swap(size, 1);
            largest_pair = lanes_max(largest_pair, pair);
            sum += pair;
        }
        UNROLLED
        for (int distance = BYTES_GROUP; distance < LANES; distance *= 2)
            sum += lanes_swap(sum, distance);
        largest_sum = lanes_max(largest_sum, sum);
    }
    return lanes_max(largest_pair, largest_sum * ((float)BYTES_MOST / MOST_IN_SUM));
}

void narrow_finish_row(Rows rows) {
    for (int k = 0; k < rows.steps; k += LANES) {
        Words values = words_load(rows.words + k) ^ BYTE_SIGNS;
        words_store(rows.words + k, values);
        Shorts starts = -(Shorts)words_dot_narrow((Words){}, words_fill(BYTE_SIGNS), values);
        UNROLLED
        for (int distance = 1; distance < NARROW_STEPS; distance *= 2)
            starts += (Shorts)lanes_swap((Lanes)starts, distance);
        for (int lane = 0; lane < LANES; lane += NARROW_STEPS)
            narrow_starts(rows)[(k + lane) / NARROW_STEPS] = ((Words)starts)[lane];
    }
}

Columns narrow_columns(Scratch *scratch, Columns from) {
    size_t count = (size_t)from.count * from.steps;
    Columns to = from;
    to.format = FORMAT_NARROW;
    to.words = scratch_take(scratch, count);
    for (size_t k = 0; k < count; k += LANES)
        words_store(to.words + k, words_load(from.words + k) ^ BYTE_SIGNS);
    return to;
}

#endif
