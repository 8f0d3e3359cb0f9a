/* 3 × 3 convolutions by the transforms of winograd.h. A thread takes a block of patches through the whole of a
 * dense operation. */
#include "tensor/cpu/winograd.h"

#include "tensor/cpu/turns.h"

enum {
    BLOCK_PATCHES = 24, /* a thread's patches at a time: enough to hide the weights' way from the last cache */
    FEWEST_OUTPUTS = 128, /* that make it worth transforming the same patches again */
    FETCH_EVERY = 4,      /* positions: the weights take most of what the caches can bring */
};

/* A run of patches, in the order of the image's rows. */
typedef struct {
    const Dense *d;
    int first, count;
    int first_output, outputs;
    int across, down, image_rows; /* an image's patches each way, and its rows of pixels */
} Block;

/* A patch's first pixel; how many of its pixels exist each way; and where they lie in a block's tile, which
 * holds them in the image's order. */
typedef struct {
    int i, j, height, width, row, pitch;
} Patch;

/* The patches from the `first` of a block to its end, or to the end of their row: as one patch. */
static Patch stretch_at(const Block *block, int first) {
    int row = (block->first + first) / block->across, j = (block->first + first) % block->across * SIDE;
    int within = row % block->down * SIDE,
        width = MIN((block->count - first) * SIDE, block->d->input[0].shape[1] - j);
    return (Patch){row / block->down * block->image_rows + within,
                   j,
                   MIN(SIDE, block->image_rows - within),
                   width,
                   0,
                   width};
}

/* Gives the number of pixels. */
static int list_patches(const Block *block, Patch *patches) {
    int pixels = 0;
    for (int patch = 0; patch < block->count;) {
        Patch all = stretch_at(block, patch);
        for (int j = 0; j < all.width; j += SIDE)
            patches[patch++] =
                (Patch){all.i, all.j + j, all.height, MIN(SIDE, all.width - j), pixels + j, all.pitch};
        pixels += all.height * all.width;
    }
    return pixels;
}

/* Columns of the inputs from j on, from the row above i down, each transformed: PATCH rows of x for each. */
static void load_columns(const Block *block, int i, int j, Tile x) {
    Pixels pixels;
    pixels.count = x.count;
    for (int row = 0; row < PATCH; row++) {
        int above = window_row(i, row - 1, block->image_rows);
        for (int column = 0; column * PATCH < x.count; column++) {
            pixels.i[column * PATCH + row] = above;
            pixels.j[column * PATCH + row] = j + column < block->d->input[0].shape[1] ? j + column : -1;
        }
    }
    dense_inputs(block->d, &pixels, x);
    for (int first = 0; first < x.count; first += PATCH)
        for (int k = 0; k < x.channels; k += LANES) {
            Lanes column[PATCH];
            UNROLLED
            for (int row = 0; row < PATCH; row++)
                column[row] = lanes_read(tile_row(x, first + row) + k);
            transform_input(column);
            UNROLLED
            for (int row = 0; row < PATCH; row++)
                lanes_write(tile_row(x, first + row) + k, column[row]);
        }
}

/* A patch's first two columns are in `shared`, and the rest in `own`. */
static void transform_rows(const float *shared, const float *own, Tile out) {
    for (int row = 0; row < PATCH; row++)
        for (int k = 0; k < out.channels; k += LANES) {
            Lanes x[PATCH];
            UNROLLED
            for (int column = 0; column < PATCH; column++)
                x[column] = column < OVERLAP
                                ? lanes_read(shared + (column * PATCH + row) * out.stride + k)
                                : lanes_read(own + ((column - OVERLAP) * PATCH + row) * out.stride + k);
            transform_input(x);
            UNROLLED
            for (int column = 0; column < PATCH; column++)
                lanes_write(tile_row(out, row * PATCH + column) + k, x[column]);
        }
}

/* Packs each patch's 36 rows: that of position p is row p * BLOCK_PATCHES + patch. A patch takes its first two
 * columns from the one before. */
static void transform_patches(const Block *block, const Patch *patches, Rows rows, Scratch scratch) {
    Tile columns = tile_create(&scratch, 2 * SIDE * PATCH, rows.depth),
         transformed = tile_create(&scratch, POSITIONS, rows.depth);
    for (int n = 0; n < block->count; n++) {
        Tile own = {tile_row(columns, n % 2 * SIDE * PATCH), columns.stride, SIDE * PATCH, rows.depth};
        Tile shared = {tile_row(columns, ((n + 1) % 2 * SIDE + SIDE - OVERLAP) * PATCH), columns.stride,
                       OVERLAP * PATCH, rows.depth};
        if (n == 0 || patches[n].j == 0)
            load_columns(block, patches[n].i, patches[n].j - 1, shared);
        load_columns(block, patches[n].i, patches[n].j - 1 + OVERLAP, own);
        transform_rows(shared.values, own.values, transformed);
        rows_pack_spaced(&rows, n, BLOCK_PATCHES, transformed.values, transformed.stride, POSITIONS);
    }
}

/* From one patch's products, `stride` apart, to its rows of y. */
static void transform_products(const float *products, ptrdiff_t stride, const float *bias, Patch patch,
                               Tile y) {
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
                if (row < patch.height && column < patch.width)
                    lanes_write(tile_row(y, patch.row + row * patch.pitch + column) + k,
                                half[row][column] + offset);
        }
    }
}

/* The outputs go a panel at a time, so that their products stay in the cache. */
static void convolve(const Block *block, const Patch *patches, Tile y, Scratch scratch) {
    const Linear *layer = block->d->layer;
    const Cpu *cpu = scratch.cpu;
    Rows rows = rows_create(&scratch, format_for(cpu, layer), POSITIONS * BLOCK_PATCHES, layer->inputs);
    transform_patches(block, patches, rows, scratch);
    int begin = block->first_output, end = begin + y.channels;
    int panel = ROUND_UP(DIVIDE_UP(y.channels, DIVIDE_UP(y.channels, PANEL)), STRIP);
    ptrdiff_t stride = POSITIONS * panel + STRIP, apart = (ptrdiff_t)position_words(cpu, layer);
    float *products = scratch_take(&scratch, BLOCK_PATCHES * stride);
    const Columns all = position_columns(cpu, layer, 0);
    for (int first = begin; first < end; first += panel) {
        int width = MIN(panel, end - first);
        const int32_t *then = columns_part(all, first + panel < end ? first + panel : begin, width).words;
        for (int position = 0; position < POSITIONS; position++) {
            Columns own = columns_moved(columns_part(all, first, width), position * apart);
            Ahead ahead = {position + 1 < POSITIONS ? own.words + apart : then, (size_t)4 * width * all.steps,
                           position % FETCH_EVERY ? nullptr : scratch.fetch};
            multiply(cpu, rows_from(rows, position * BLOCK_PATCHES), own, nullptr,
                     (Tile){products + position * panel, stride, block->count, width}, ahead);
        }
        for (int n = 0; n < block->count; n++)
            transform_products(products + n * stride, panel, bias_from(layer, first), patches[n],
                               tile_channels(y, first - begin, width));
    }
}

/* Asks for this block's results, and then for the inputs of the next. */
static void fetch_block(const Block *block, const Dense *d, const Tensor *out, Fetch *fetch) {
    fetch_clear(fetch);
    for (int n = 0; n < block->count;) {
        Patch all = stretch_at(block, n);
        dense_fetch(d, out, all.i, all.j, all.height, all.width, fetch);
        n += DIVIDE_UP(all.width, SIDE);
    }
    Block next = *block;
    next.first += block->count;
    for (int n = 0; n < next.count;) {
        Patch all = stretch_at(&next, n);
        fetch_rows(fetch, &d->input[0], MAX(all.i - 1, 0), all.j, PATCH, all.width + 1);
        n += DIVIDE_UP(all.width, SIDE);
    }
}

static void run_block(const Block *block, Tensor out, Scratch scratch) {
    Dense d = block->outputs < block->d->layer->outputs
                  ? dense_part(block->d, &out, block->first_output, block->outputs)
                  : *block->d;
    Fetch fetch;
    fetch_block(block, &d, &out, scratch.fetch = &fetch);
    Patch patches[BLOCK_PATCHES];
    Tile y = tile_create(&scratch, list_patches(block, patches), block->outputs);
    convolve(block, patches, y, scratch);
    int is[BLOCK_PATCHES * SIDE * SIDE], js[COUNT(is)];
    for (const Patch *patch = patches; patch < patches + block->count; patch++)
        for (int down = 0; down < patch->height; down++)
            for (int k = 0, row = patch->row + down * patch->pitch; k < patch->width; k++)
                is[row + k] = patch->i + down, js[row + k] = patch->j + k;
    for (int first = 0; first < y.count; first += TILE) {
        Pixels pixels;
        pixels.count = MIN(TILE, y.count - first);
        memcpy(pixels.i, is + first, sizeof pixels.i);
        memcpy(pixels.j, js + first, sizeof pixels.j);
        dense_finish(&d, (Tile){tile_row(y, first), y.stride, pixels.count, y.channels}, &out, &pixels,
                     scratch);
    }
}

/* A term that is the same for every pixel joins the bias, which costs no pass of its own. */
static void absorb_terms(Dense *d, Linear *layer, Scratch *scratch) {
    for (Tensor *term = d->add; term < d->add + DENSE_TERMS; term++) {
        if (!tensor_given(*term) || term->stride[0] || term->stride[1])
            continue;
        float *sum = scratch_take(scratch, layer->outputs);
        const float *bias = layer->bias.data, *values = term->data;
        for (int k = 0; k < layer->outputs; k++)
            sum[k] = (bias ? bias[k] : 0) + values[k * term->stride[2]];
        layer->bias.data = sum;
        *term = (Tensor){};
    }
}

void winograd_dense(const Cpu *cpu, const Dense *given, const Tensor *out) {
    Scratch shared = scratch_shared(cpu);
    Linear layer = *given->layer;
    Dense own = *given, *d = &own;
    d->layer = &layer;
    absorb_terms(d, &layer, &shared);
    int image_rows = out->shape[0] / d->images, across = DIVIDE_UP(out->shape[1], SIDE),
        down = DIVIDE_UP(image_rows, SIDE);
    int patches = across * down * d->images;
    int blocks = DIVIDE_UP(patches, BLOCK_PATCHES), outputs = d->layer->outputs;
    /* With few patches, threads share out the outputs instead, so that each reads only its part of the weights.
     */
    int parts =
        dense_splits(d) && blocks <= 2 * cpu->threads ? CLAMP(outputs / FEWEST_OUTPUTS, 1, cpu->threads) : 1;
    int width = parts > 1 ? ROUND_UP(DIVIDE_UP(outputs, parts), PANEL) : outputs;
    /* Each thread gets an equal share of the patches, in blocks of whole KERNEL_ROWS. */
    int shares = DIVIDE_UP(cpu->threads, parts), share = MAX(DIVIDE_UP(patches, shares), KERNEL_ROWS);
    int per_share = DIVIDE_UP(share, BLOCK_PATCHES), size = ROUND_UP(DIVIDE_UP(share, per_share), KERNEL_ROWS);
    blocks = DIVIDE_UP(patches, share) * per_share;
    Turns turns = turns_create(&shared, blocks * DIVIDE_UP(outputs, width));
#pragma omp parallel num_threads(cpu->threads) firstprivate(turns)
    for (int task; (task = turns_take(&turns)) >= 0;) {
        int within = task % per_share * size, first = task % blocks / per_share * share + within;
        int count = MIN(size, MIN(share - within, patches - first)), output = task / blocks * width;
        Block block = {d, first, count, output, MIN(width, outputs - output), across, down, image_rows};
        if (count > 0)
            run_block(&block, *out, scratch_of_thread(cpu));
    }
}
