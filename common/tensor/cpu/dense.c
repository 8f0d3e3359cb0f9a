/* The fused dense operation. Where the weights fit a cache, each thread takes a tile of rows through all of it.
 * Where they are a language model's, the rows are packed once and the threads share out the columns. */
#include <stdatomic.h>

#include "tensor/cpu/kernels.h"
#include "tensor/view.h"

enum {
    TILES_PER_TURN = 8,
    COLUMNS_AHEAD = 8,
    WIDE_WEIGHTS = 1 << 18, /* from here on, threads share out the columns */
    SHARED_ROW_BYTES = 8 << 20,
    MOST_SHARED_ROWS = 768, /* more would leave the cache between panels, and gain little on the weights */
};

size_t kernels_packed_size(Backend *backend, const Linear *layer) {
    const Cpu *cpu = (Cpu *)backend;
    if (winograd_suits(layer))
        return winograd_packed_size(cpu, layer);
    return layer->mapped ? 0 : 4 * columns_words(format_of(cpu), layer->outputs, linear_depth(layer));
}

void kernels_pack(Backend *backend, const Linear *layer) {
    const Cpu *cpu = (Cpu *)backend;
    if (winograd_suits(layer)) {
        winograd_pack(cpu, layer);
        return;
    }
    Columns all = columns_at(layer->packed, format_of(cpu), layer->outputs, linear_depth(layer));
#pragma omp parallel for num_threads(cpu->threads)
    for (int first = 0; first < layer->outputs; first += STRIP)
        columns_pack_layer(columns_part(all, first, MIN(STRIP, layer->outputs - first)), layer, first,
                           scratch_of_thread(cpu));
}

static bool is_plain_rows(const Dense *d) {
    return !tensor_given(d->input[1]) && tensor_runs_along(d->input[0], 2);
}

void dense_input_row(const Dense *d, int i, int j, float *row) {
    int inputs = d->layer->inputs;
    if (i < 0 || i >= d->input[0].shape[0] || j < 0 || j >= d->input[0].shape[1]) {
        memset(row, 0, inputs * sizeof *row);
        return;
    }
    if (d->norm && is_plain_rows(d)) {
        norm_row(d->norm, tensor_row(&d->input[0], i, j), row, inputs);
        return;
    }
    float *to = row;
    for (const Tensor *part = d->input; to < row + inputs; to += part++->shape[2])
        for (int k = 0; k < part->shape[2]; k += LANES)
            lanes_store(to + k, part->shape[2] - k, blend_load(part, i, j, k, 0));
    if (d->norm)
        norm_row(d->norm, row, row, inputs);
}

_Static_assert((int)KERNEL_ROWS == (int)NORM_MOST_ROWS, "rows are normalised a kernel's worth at a time");

/* To the tile's rows from `first` on. */
static void norm_six(const Norm *norm, const float *const in[KERNEL_ROWS], Tile to, int first) {
    float *out[KERNEL_ROWS];
    for (int r = 0; r < KERNEL_ROWS; r++)
        out[r] = tile_row(to, first + r);
    int width = to.channels;
    WITH_COMMON_WIDTHS(width, norm_rows(norm, in, out, KERNEL_ROWS, width))
}

void dense_input_column(const Dense *d, int i, int j, Tile column) {
    const Tensor *x = &d->input[0];
    const float *in[KERNEL_ROWS];
    int rows = x->shape[0] / d->images;
    bool inside =
        window_row(i, -1, rows) >= 0 && window_row(i, KERNEL_ROWS - 2, rows) >= 0 && j >= 0 && j < x->shape[1];
    if (!d->norm || !is_plain_rows(d) || !inside) {
        for (int r = 0; r < KERNEL_ROWS; r++)
            dense_input_row(d, window_row(i, r - 1, rows), j, tile_row(column, r));
        return;
    }
    for (int r = 0; r < KERNEL_ROWS; r++) {
        in[r] = tensor_row(x, i - 1 + r, j);
        for (int k = 0; k < column.channels; k += CACHE_LINE / 4)
            __builtin_prefetch(in[r] + COLUMNS_AHEAD * x->stride[1] + k);
    }
    norm_six(d->norm, in, column, 0);
}

static void pack_inputs(const Dense *d, const Pixels *pixels, Rows rows, Scratch scratch) {
    const Linear *layer = d->layer;
    Tile x = tile_create(&scratch, pixels->count, rows.depth);
    if (rows.depth > layer->inputs) {
        for (int row = 0; row < x.count; row++)
            for (int down = 0, first = 0; down < layer->height; down++)
                for (int across = 0; across < layer->width; across++, first += layer->inputs)
                    dense_input_row(
                        d,
                        window_row(pixels->i[row], down - layer->height / 2, d->input[0].shape[0] / d->images),
                        pixels->j[row] + across - layer->width / 2, tile_row(x, row) + first);
        rows_pack(rows, x.values, x.stride, x.count, scratch);
        return;
    }
    bool direct = d->norm && is_plain_rows(d);
    for (int k = 0, first = 0; !direct && first < layer->inputs; first += d->input[k++].shape[2])
        tile_load(tile_channels(x, first, d->input[k].shape[2]), &d->input[k], pixels);
    for (int first = 0; d->norm && first < x.count; first += KERNEL_ROWS) {
        const float *in[KERNEL_ROWS];
        for (int r = 0, row = first; r < KERNEL_ROWS; r++, row += row + 1 < x.count)
            in[r] = direct ? tensor_row(&d->input[0], pixels->i[row], pixels->j[row]) : tile_row(x, row);
        norm_six(d->norm, in, x, first);
    }
    rows_pack(rows, x.values, x.stride, x.count, scratch);
}

static const float *bias_from(const Linear *layer, int first) {
    return layer->bias.data ? (const float *)layer->bias.data + first : NULL;
}

static Tile apply(const Linear *layer, Rows rows, int count, Scratch *scratch) {
    Tile y = tile_create(scratch, count, layer->outputs);
    int step = layer->mapped ? PANEL : layer->outputs;
    for (int first = 0; first < layer->outputs; first += step) {
        Scratch own = *scratch;
        Columns columns = columns_of_layer(&own, layer, first, MIN(step, layer->outputs - first));
        multiply(own.cpu, rows, columns, bias_from(layer, first), tile_channels(y, first, columns.count),
                 (Ahead){0});
    }
    return y;
}

static Tile first_product(const Dense *d, const Pixels *pixels, Scratch *scratch) {
    Rows rows = rows_for_layer(scratch, d->layer, pixels->count);
    pack_inputs(d, pixels, rows, *scratch);
    return apply(d->layer, rows, pixels->count, scratch);
}

/* From the first product to just before the gate. */
static Tile continue_from(const Dense *d, Tile y, const Pixels *pixels, Scratch *scratch) {
    for (int k = 0; k < DENSE_TERMS; k++)
        if (tensor_given(d->add[k]))
            tile_add(y, &d->add[k], pixels, *scratch);
    y = tile_activate(y, d->activation);
    if (!d->then)
        return y;
    Rows rows = rows_for_layer(scratch, d->then, y.count);
    rows_pack(rows, y.values, y.stride, y.count, *scratch);
    return tile_activate(apply(d->then, rows, y.count, scratch), d->then_activation);
}

void dense_finish(const Dense *d, Tile y, const Tensor *out, const Pixels *pixels, Scratch scratch) {
    y = continue_from(d, y, pixels, &scratch);
    if (d->gate)
        tile_multiply(y, continue_from(d->gate, first_product(d->gate, pixels, &scratch), pixels, &scratch));
    if (tensor_given(d->factor)) {
        Tile factor = tile_create(&scratch, y.count, y.channels);
        tile_load(factor, &d->factor, pixels);
        tile_multiply(y, factor);
    }
    if (tensor_given(d->residual))
        tile_add(y, &d->residual, pixels, scratch);
    tile_store(y, out, pixels);
}

static void dense_by_rows(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int count = out->shape[0] * out->shape[1], tiles = DIVIDE_UP(count, TILE);
#pragma omp parallel for num_threads(cpu->threads) if (tiles > 1)                                              \
    schedule(dynamic, CLAMP(tiles / (4 * cpu->threads), 1, TILES_PER_TURN))
    for (int first = 0; first < count; first += TILE) {
        Scratch scratch = scratch_of_thread(cpu);
        Pixels pixels = pixels_in_order(out->shape[1], first, MIN(TILE, count - first));
        Pixels next = pixels_in_order(out->shape[1], first + TILE, CLAMP(count - first - TILE, 0, TILE));
        Rows rows = rows_for_layer(&scratch, d->layer, pixels.count);
        pack_inputs(d, &pixels, rows, scratch);
        for (int k = 0; k < DENSE_INPUTS; k++)
            pixels_fetch(&d->input[k], &next);
        for (int k = 0; k < DENSE_TERMS; k++)
            pixels_fetch(&d->add[k], &pixels);
        pixels_fetch(d->gate ? &d->gate->input[0] : &d->residual, &pixels);
        if (!d->then && !d->gate)
            pixels_fetch(out, &pixels);
        Tile y = apply(d->layer, rows, pixels.count, &scratch);
        if (d->then || d->gate) /* each burst of fetches has a product to hide behind */
            pixels_fetch(out, &pixels);
        dense_finish(d, y, out, &pixels, scratch);
    }
}

static Tensor channels_of(Tensor t, int first, int count) {
    return tensor_given(t) ? view_slice(t, 2, first, count) : t;
}

bool dense_splits(const Dense *d) {
    return !d->then && !d->gate && d->activation != ACTIVATION_GLU;
}

Dense dense_part(const Dense *d, Tensor *out, int first, int count) {
    Dense part = *d;
    for (int k = 0; k < DENSE_TERMS; k++)
        part.add[k] = channels_of(part.add[k], first, count);
    part.factor = channels_of(part.factor, first, count);
    part.residual = channels_of(part.residual, first, count);
    *out = channels_of(*out, first, count);
    return part;
}

/* Where a panel's weights lie. */
static Ahead panel_ahead(const Linear *layer, int first, Scratch scratch) {
    if (first >= layer->outputs)
        return (Ahead){0};
    if (!layer->mapped) {
        Columns columns = columns_of_layer(&scratch, layer, first, MIN(PANEL, layer->outputs - first));
        return (Ahead){columns.words, (size_t)4 * columns.count * columns.steps};
    }
    const char *start = layer->bytes.values ? (const void *)layer->bytes.values : layer->source.data;
    size_t column = layer->inputs * (layer->bytes.values ? 1 : array_type_size(layer->source.type));
    return (Ahead){start + first * column, MIN(PANEL, layer->outputs - first) * column};
}

typedef struct {
    const Dense *d;
    const Tensor *out;
    Rows rows;
    int first_row, count; /* the packed rows */
    int panels, splits;   /* a task is one panel for one split of the rows */
} Wide;

static void wide_task(const Wide *w, int task, Ahead ahead, Scratch scratch) {
    const Linear *layer = w->d->layer;
    int first = task % w->panels * PANEL, width = MIN(PANEL, layer->outputs - first);
    int split = ROUND_UP(DIVIDE_UP(w->count, w->splits), KERNEL_ROWS);
    int begin = task / w->panels * split, end = MIN(begin + split, w->count);
    Tensor out = *w->out;
    Dense part = dense_part(w->d, &out, first, width);
    Columns columns = columns_of_layer(&scratch, layer, first, width);
    Tile y = tile_create(&scratch, TILE, width);
    for (int row = begin; row < end; row += TILE) {
        y.count = MIN(TILE, end - row);
        Ahead share = {ahead.start ? (const char *)ahead.start + ahead.bytes * (row - begin) / (end - begin)
                                   : NULL,
                       ahead.bytes * y.count / (end - begin)};
        Pixels pixels = pixels_in_order(out.shape[1], w->first_row + row, y.count);
        pixels_fetch(&out, &pixels);
        pixels_fetch(tensor_given(part.factor) ? &part.factor : &part.residual, &pixels);
        multiply(scratch.cpu, rows_from(w->rows, row), columns, bias_from(layer, first), y, share);
        dense_finish(&part, y, &out, &pixels, scratch);
    }
}

static void dense_by_columns(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int total = out->shape[0] * out->shape[1], depth = linear_depth(d->layer);
    int most = MIN(SHARED_ROW_BYTES / (d->layer->bytes.values ? depth : 4 * depth), MOST_SHARED_ROWS);
    int block = ROUND_UP(DIVIDE_UP(total, DIVIDE_UP(total, most)), KERNEL_ROWS);
    Scratch shared = scratch_shared(cpu);
    Wide w = {d, out, rows_for_layer(&shared, d->layer, block), .panels = DIVIDE_UP(d->layer->outputs, PANEL)};
    for (; w.first_row < total; w.first_row += block) {
        w.count = MIN(block, total - w.first_row);
        w.splits = MIN(DIVIDE_UP(4 * cpu->threads, w.panels), DIVIDE_UP(w.count, TILE));
        atomic_int claimed = 0;
#pragma omp parallel num_threads(cpu->threads)
        {
#pragma omp for
            for (int row = 0; row < w.count; row += KERNEL_ROWS) {
                Pixels pixels =
                    pixels_in_order(out->shape[1], w.first_row + row, MIN(KERNEL_ROWS, w.count - row));
                pack_inputs(d, &pixels, rows_from(w.rows, row), scratch_of_thread(cpu));
            }
            /* A thread claims its next task early, to fetch those weights from memory during this one. */
            for (int task = omp_get_thread_num(), next; task < w.panels * w.splits; task = next) {
                next = omp_get_num_threads() + claimed++;
                int next_column = next < w.panels * w.splits ? next % w.panels * PANEL : d->layer->outputs;
                wide_task(&w, task, panel_ahead(d->layer, next_column, shared), scratch_of_thread(cpu));
            }
        }
    }
}

void kernels_dense(Backend *backend, const Dense *d, Tensor out) {
    const Cpu *cpu = (Cpu *)backend;
    bool wide = d->layer->mapped || (int64_t)d->layer->outputs * linear_depth(d->layer) >= WIDE_WEIGHTS;
    if (winograd_suits(d->layer))
        winograd_dense(cpu, d, &out);
    else if (wide && dense_splits(d))
        dense_by_columns(cpu, d, &out);
    else
        dense_by_rows(cpu, d, &out);
}
