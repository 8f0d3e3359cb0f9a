/* Transforms and packs the weights of a 3 × 3 convolution. */
#include "tensor/cpu/winograd.h"

enum { WIDEST = 2560 }; /* inputs or outputs for which a block of patches fits its scratch */

bool winograd_suits(const Linear *layer) {
    return layer->height == 3 && layer->width == 3 && MAX(layer->inputs, layer->outputs) <= WIDEST;
}

size_t winograd_packed_size(const Cpu *cpu, const Linear *layer) {
    return 4 * POSITIONS * position_words(cpu, layer);
}

static void pack_strip(const Linear *layer, int first, Scratch scratch) {
    int depth = linear_depth(layer), count = MIN(STRIP, layer->outputs - first);
    float *rows = scratch_take(&scratch, (size_t)STRIP * depth);
    float *taps = scratch_take(&scratch, (size_t)ROUND_UP(depth, LANES) * STRIP);
    size_t position_stride = (size_t)(layer->inputs + 1) * STRIP;
    float *transformed = scratch_take(&scratch, POSITIONS * position_stride);
    array_to_floats(&layer->source, (size_t)first * depth, (size_t)count * depth, rows);
    transpose_into(taps, STRIP, rows, depth, count, depth);
    for (int input = 0; input < layer->inputs; input++)
        for (int lane = 0; lane < count; lane += LANES) {
            Lanes g[POSITIONS];
            UNROLLED
            for (int tap = 0; tap < 9; tap++)
                g[tap / 3 * PATCH + tap % 3] = lanes_read(taps + (input * 9 + tap) * STRIP + lane);
            UNROLLED
            for (int column = 0; column < 3; column++)
                transform_weights(g + column, g + column, PATCH);
            UNROLLED
            for (int row = 0; row < PATCH; row++) {
                transform_weights(g + row * PATCH, g + row * PATCH, 1);
                UNROLLED
                for (int position = row * PATCH; position < (row + 1) * PATCH; position++)
                    lanes_write(transformed + position * position_stride + input * STRIP + lane, g[position]);
            }
        }
    for (int position = 0; position < POSITIONS; position++)
        columns_pack_strip(position_columns(scratch.cpu, layer, position), first,
                           transformed + position * position_stride, STRIP);
}

void winograd_pack(const Cpu *cpu, const Linear *layer) {
#pragma omp parallel for num_threads(cpu->threads)
    for (int first = 0; first < layer->outputs; first += STRIP)
        pack_strip(layer, first, scratch_of_thread(cpu));
}
