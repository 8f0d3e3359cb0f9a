/* The gradient of a layer's weights: for each tap of its window, dyᵀ x over the pixels.
 *
 * The images are laid end to end with zeros around them, so that a tap is only an offset along the sum. A run
 * of pixels is then packed once for all taps, or twice where a word holds two of them. */
#include "tensor/cpu/kernels.h"
#include "tensor/view.h"

enum {
    RUN = 512,
    MOST_OUTPUTS = 192,
    MOST_INPUTS = 192
}; /* what a thread packs at a time stays in its cache */

/* From a place in the padded images, to a tile whose row 0 holds the pixel `up` rows above and `left` to the
 * left. */
static void load_run(Tile to, const Correlation *work, const Tensor *from, int64_t place, int up, int left) {
    int width = correlation_row(work), rows = from->shape[0] / work->images,
        height = rows + work->layer->height / 2;
    for (int done = 0, count; done < to.count; done += count) {
        int row = (int)((place + done) / width) - up, j = (int)((place + done) % width) - left;
        bool inside =
            row >= 0 && row % height < rows && row / height < work->images && j >= 0 && j < from->shape[1];
        count = inside ? MIN(MIN(to.count - done, from->shape[1] - j), TILE) : 1;
        Tile part = {tile_row(to, done), to.stride, count, to.channels};
        if (inside) {
            Pixels pixels = pixels_in_order(from->shape[1],
                                            (row / height * rows + row % height) * from->shape[1] + j, count);
            tile_load(part, from, &pixels);
        } else {
            memset(part.values, 0, to.channels * sizeof(float));
        }
    }
}

static Rows pack_gradients(const Correlation *work, const Tensor *dy, int64_t place, int count,
                           Scratch *scratch) {
    Rows rows = rows_create(scratch, format_of(scratch->cpu), dy->shape[2], count);
    Scratch own = *scratch;
    Tile turned = tile_create(&own, dy->shape[2], count), pixels = tile_create(&own, TILE, dy->shape[2]);
    for (int first = 0; first < count; first += TILE) {
        pixels.count = MIN(TILE, count - first);
        load_run(pixels, work, dy, place + first, 0, 0);
        transpose_into(turned.values + first, turned.stride, pixels.values, pixels.stride, pixels.count,
                       pixels.channels);
    }
    rows_pack(rows, turned.values, turned.stride, turned.count, own);
    return rows;
}

/* `out` is [outputs, taps, inputs]. */
static void correlate_run(const Correlation *work, Tensor x, Tensor dy, Tensor out, int64_t place, int count,
                          bool adds, Scratch scratch) {
    const Linear *layer = work->layer;
    int width = correlation_row(work), reach = (layer->height - 1) * width + layer->width - 1;
    Rows rows = pack_gradients(work, &dy, place, count, &scratch);
    int per_word = 1 << rows.format;
    Tile pixels = tile_create(&scratch, count + reach + per_word, x.shape[2]);
    Tile y = tile_create(&scratch, dy.shape[2], x.shape[2]);
    load_run(pixels, work, &x, place, layer->height / 2, layer->width / 2);
    for (int odd = 0; odd < MIN(per_word, layer->width); odd++) {
        Scratch own = scratch;
        Tensor matrix = {
            tile_row(pixels, odd), TYPE_F32, {1, pixels.count - odd, x.shape[2]}, {0, pixels.stride, 1}};
        Columns all = columns_of_matrix(&own, rows.format, matrix);
        for (int tap = 0; tap < out.shape[1]; tap++) {
            int offset = tap / layer->width * width + tap % layer->width;
            if (offset % per_word != odd)
                continue;
            Columns columns = all;
            columns.words += offset / per_word * columns.step_stride;
            multiply(scratch.cpu, rows, columns, nullptr, y, (Ahead){});
            for (int output = 0; output < y.count; output++)
                for (int k = 0; k < y.channels; k += LANES) {
                    float *to = tensor_row(&out, output, tap) + k;
                    lanes_store(to, y.channels - k,
                                lanes_read(tile_row(y, output) + k) +
                                    lanes_load(to, adds ? y.channels - k : 0));
                }
        }
    }
}

static int block_size(int count, int most) {
    return ROUND_UP(DIVIDE_UP(count, DIVIDE_UP(count, most)), STRIP);
}

void kernels_correlate(Backend *backend, const Correlation *work) {
    const Cpu *cpu = (Cpu *)backend;
    const Linear *layer = work->layer;
    int tall = block_size(layer->outputs, MOST_OUTPUTS), wide = block_size(layer->inputs, MOST_INPUTS);
    int64_t places = correlation_places(work), share = ROUND_UP(DIVIDE_UP(places, work->parts.shape[0]), 2);
#pragma omp parallel for num_threads(cpu->threads) collapse(3) schedule(dynamic)
    for (int part = 0; part < work->parts.shape[0]; part++)
        for (int output = 0; output < layer->outputs; output += tall)
            for (int input = 0; input < layer->inputs; input += wide) {
                int outputs = MIN(tall, layer->outputs - output), inputs = MIN(wide, layer->inputs - input);
                Tensor all = view_reshaped(view_slice(work->parts, 0, part, 1), layer->outputs,
                                           layer->height * layer->width, layer->inputs);
                Tensor out = view_slice(view_slice(all, 0, output, outputs), 2, input, inputs);
                int run = ROUND_UP(DIVIDE_UP(share, DIVIDE_UP(share, RUN)), 2);
                for (int64_t done = 0; done < share; done += run)
                    correlate_run(work, view_slice(work->x, 2, input, inputs),
                                  view_slice(work->dy, 2, output, outputs), out, part * share + done,
                                  (int)MIN(run, share - done), done > 0, scratch_of_thread(cpu));
            }
}
