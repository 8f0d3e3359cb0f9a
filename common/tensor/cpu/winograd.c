/* 3 × 3 convolutions by Winograd's F(4 × 4, 3 × 3), which takes a quarter of the multiplications: a patch of
 * 6 × 6 pixels is transformed, each of its 36 positions meets its own matrix, and the results are transformed
 * to 4 × 4 pixels. The interpolation points are 0, ±P, ±1/P and infinity. With P = 2/3 the rounding of shorts
 * grows about a third as much as with the usual 0, ±1 and ±2. */
#include "tensor/cpu/kernels.h"

enum {
    SIDE = 4,
    PATCH = 6,
    POSITIONS = PATCH * PATCH,
    BLOCK_PATCHES = 24, /* a thread's patches at a time: enough to hide the weights' way from the last cache */
    FEWEST_OUTPUTS = 128, /* that make it worth transforming the same patches again */
    WIDEST = 2560,        /* inputs or outputs for which a block fits its scratch */
};

#define P (2.0f / 3)
#define Q (3.0f / 2)

bool winograd_suits(const Linear *layer) {
    return layer->height == 3 && layer->width == 3 && MAX(layer->inputs, layer->outputs) <= WIDEST;
}

/* The three transforms along one axis. Each reads and writes every `stride`th vector. */

ELEMENT void transform_weights(const Lanes *g, Lanes *out, int stride) {
    const float at_p = 1 / (2 * P * P * (P * P - Q * Q)), at_q = 1 / (2 * Q * Q * (Q * Q - P * P));
    Lanes first = g[0], middle = g[stride], last = g[2 * stride];
    out[0] = first;
    out[stride] = at_p * (first + P * middle + P * P * last);
    out[2 * stride] = at_p * (first - P * middle + P * P * last);
    out[3 * stride] = at_q * (first + Q * middle + Q * Q * last);
    out[4 * stride] = at_q * (first - Q * middle + Q * Q * last);
    out[5 * stride] = last;
}

ELEMENT void transform_input(Lanes d[PATCH]) {
    Lanes even_p = d[4] - Q * Q * d[2], odd_p = d[3] - Q * Q * d[1];
    Lanes even_q = d[4] - P * P * d[2], odd_q = d[3] - P * P * d[1];
    d[0] = d[0] + d[4] - (P * P + Q * Q) * d[2];
    d[5] = d[1] + d[5] - (P * P + Q * Q) * d[3];
    d[1] = even_p + P * odd_p;
    d[2] = even_p - P * odd_p;
    d[3] = even_q + Q * odd_q;
    d[4] = even_q - Q * odd_q;
}

/* Leaves the result in the first four. */
ELEMENT void transform_output(Lanes m[PATCH]) {
    Lanes even_p = m[1] + m[2], odd_p = m[1] - m[2], even_q = m[3] + m[4], odd_q = m[3] - m[4];
    m[0] = m[0] + even_p + even_q;
    m[1] = P * odd_p + Q * odd_q;
    m[2] = P * P * even_p + Q * Q * even_q;
    m[3] = m[5] + P * P * P * odd_p + Q * Q * Q * odd_q;
}

static size_t position_words(const Cpu *cpu, const Linear *layer) {
    return columns_words(format_of(cpu), layer->outputs, layer->inputs);
}

static Columns position_columns(const Cpu *cpu, const Linear *layer, int position) {
    return columns_at((int32_t *)layer->packed + position * position_words(cpu, layer), format_of(cpu),
                      layer->outputs, layer->inputs);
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

/* A run of patches, in the order of the image's rows. */
typedef struct {
    const Dense *d;
    int first, count;
    int first_output, outputs;
    int across, down, image_rows; /* an image's patches each way, and its rows of pixels */
} Block;

/* A patch's first pixel, and the rows that its image has from there on. */
typedef struct {
    int i, j, rows_left;
} Corner;

static Corner corner_of(const Block *block, int patch) {
    int row = (block->first + patch) / block->across, within = row % block->down * SIDE;
    return (Corner){row / block->down * block->image_rows + within,
                    (block->first + patch) % block->across * SIDE, block->image_rows - within};
}

/* Column j of the patch whose pixels start at row i, transformed, as PATCH rows of a tile. */
static void load_column(const Dense *d, int i, int j, Tile column) {
    dense_input_column(d, i, j, column);
    for (int k = 0; k < column.channels; k += LANES) {
        Lanes x[PATCH];
        UNROLLED
        for (int row = 0; row < PATCH; row++)
            x[row] = lanes_read(tile_row(column, row) + k);
        transform_input(x);
        UNROLLED
        for (int row = 0; row < PATCH; row++)
            lanes_write(tile_row(column, row) + k, x[row]);
    }
}

/* Packs each patch's 36 rows: that of position p is row p * BLOCK_PATCHES + patch. Neighbouring patches share
 * two columns, which stay in a ring. */
static void transform_patches(const Block *block, Rows rows, Scratch scratch) {
    Tile ring = tile_create(&scratch, POSITIONS, rows.depth),
         transformed = tile_create(&scratch, PATCH, rows.depth);
    for (int patch = 0; patch < block->count; patch++) {
        Corner corner = corner_of(block, patch);
        int j = corner.j;
        Tile columns[PATCH];
        for (int k = 0; k < PATCH; k++) {
            columns[k] = (Tile){tile_row(ring, (j + k) % PATCH * PATCH), ring.stride, PATCH, ring.channels};
            if (k >= PATCH - SIDE || patch == 0 || j == 0)
                load_column(block->d, corner.i, j - 1 + k, columns[k]);
        }
        for (int row = 0; row < PATCH; row++) {
            for (int k = 0; k < rows.depth; k += LANES) {
                Lanes x[PATCH];
                UNROLLED
                for (int column = 0; column < PATCH; column++)
                    x[column] = lanes_read(tile_row(columns[column], row) + k);
                transform_input(x);
                UNROLLED
                for (int column = 0; column < PATCH; column++)
                    lanes_write(tile_row(transformed, column) + k, x[column]);
            }
            rows_pack_spaced(&rows, row * PATCH * BLOCK_PATCHES + patch, BLOCK_PATCHES, transformed.values,
                             transformed.stride, PATCH);
        }
    }
}

/* From one patch's products, `stride` apart, to its 16 rows of y. */
static void transform_products(const float *products, ptrdiff_t stride, const float *bias, Tile y) {
    for (int k = 0; k < y.channels; k += LANES) {
        Lanes half[SIDE][PATCH], offset = bias ? lanes_load(bias + k, y.channels - k) : lanes_fill(0);
        UNROLLED
        for (int column = 0; column < PATCH; column++) {
            Lanes m[PATCH];
            UNROLLED
            for (int row = 0; row < PATCH; row++)
                m[row] = lanes_read(products + (row * PATCH + column) * stride + k);
            transform_output(m);
            UNROLLED
            for (int row = 0; row < SIDE; row++)
                half[row][column] = m[row];
        }
        UNROLLED
        for (int row = 0; row < SIDE; row++) {
            transform_output(half[row]);
            UNROLLED
            for (int column = 0; column < SIDE; column++)
                lanes_write(tile_row(y, row * SIDE + column) + k, half[row][column] + offset);
        }
    }
}

/* y holds 16 rows for each patch. The outputs go a panel at a time, so that their products stay in the cache.
 */
static void convolve(const Block *block, Tile y, Scratch scratch) {
    const Linear *layer = block->d->layer;
    const Cpu *cpu = scratch.cpu;
    Rows rows = rows_create(&scratch, format_of(cpu), POSITIONS * BLOCK_PATCHES, layer->inputs);
    transform_patches(block, rows, scratch);
    int begin = block->first_output, end = begin + y.channels;
    int panel = ROUND_UP(DIVIDE_UP(y.channels, DIVIDE_UP(y.channels, PANEL)), STRIP);
    ptrdiff_t stride = BLOCK_PATCHES * panel + STRIP;
    float *products = scratch_take(&scratch, POSITIONS * stride);
    for (int first = begin; first < end; first += panel) {
        int width = MIN(panel, end - first);
        for (int position = 0; position < POSITIONS; position++) {
            Columns own = columns_part(position_columns(cpu, layer, position), first, width);
            int next_first = position + 1 < POSITIONS ? first : first + panel < end ? first + panel : begin;
            Columns next =
                columns_part(position_columns(cpu, layer, (position + 1) % POSITIONS), next_first, width);
            multiply(cpu, rows_from(rows, position * BLOCK_PATCHES), own, NULL,
                     (Tile){products + position * stride, panel, block->count, width},
                     (Ahead){next.words, (size_t)4 * width * next.steps});
        }
        const float *bias = layer->bias.data ? (const float *)layer->bias.data + first : NULL;
        for (int patch = 0; patch < block->count; patch++)
            transform_products(products + patch * panel, stride, bias,
                               (Tile){tile_row(y, patch * SIDE * SIDE) + first - begin, y.stride, 0, width});
    }
}

static void run_block(const Block *block, Tensor result, Scratch scratch) {
    const Tensor *out = &result;
    Dense d = block->outputs < block->d->layer->outputs
                  ? dense_part(block->d, &result, block->first_output, block->outputs)
                  : *block->d;
    Tile y = tile_create(&scratch, block->count * SIDE * SIDE, block->outputs);
    convolve(block, y, scratch);
    for (int first = 0; first < y.count; first += TILE) {
        Tile part = {tile_row(y, first), y.stride, 0, y.channels};
        Pixels pixels;
        for (int row = first; row < MIN(first + TILE, y.count); row += SIDE) {
            Corner corner = corner_of(block, row / (SIDE * SIDE));
            int down = row / SIDE % SIDE, i = corner.i + down, j = corner.j;
            for (int k = 0; k < SIDE && down < corner.rows_left && j + k < out->shape[1]; k++, part.count++) {
                if (first + part.count != row + k) /* close the gap that pixels beyond the image leave */
                    memcpy(tile_row(part, part.count), tile_row(y, row + k), y.channels * sizeof(float));
                pixels.i[part.count] = i;
                pixels.j[part.count] = j + k;
            }
        }
        pixels.count = part.count;
        pixels_fetch(out, &pixels);
        dense_finish(&d, part, out, &pixels, scratch);
    }
}

void winograd_dense(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int image_rows = out->shape[0] / d->images, across = DIVIDE_UP(out->shape[1], SIDE),
        down = DIVIDE_UP(image_rows, SIDE);
    int patches = across * down * d->images;
    int blocks = DIVIDE_UP(patches, BLOCK_PATCHES), outputs = d->layer->outputs;
    /* With few patches, threads share out the outputs instead, so that each reads only its part of the weights.
     */
    int parts =
        dense_splits(d) && blocks <= 2 * cpu->threads ? CLAMP(outputs / FEWEST_OUTPUTS, 1, cpu->threads) : 1;
    int size = ROUND_UP(DIVIDE_UP(patches, ROUND_UP(blocks, DIVIDE_UP(cpu->threads, parts))), KERNEL_ROWS);
    int width = parts > 1 ? ROUND_UP(DIVIDE_UP(outputs, parts), PANEL) : outputs;
#pragma omp parallel for num_threads(cpu->threads) collapse(2) schedule(dynamic)
    for (int first = 0; first < patches; first += size)
        for (int output = 0; output < outputs; output += width) {
            Block block = {
                d,    first,     MIN(size, patches - first), output, MIN(width, outputs - output), across,
                down, image_rows};
            run_block(&block, *out, scratch_of_thread(cpu));
        }
}
