/* The fused dense operation. Where the weights fit a cache, each thread takes a tile of rows through all of it;
 * wide.c and winograd.c have the other cases. */
#include "tensor/cpu/kernels.h"
#include "tensor/cpu/turns.h"
#include "tensor/view.h"

enum { WIDE_WEIGHTS = 1 << 18 }; /* from here on, threads share out the columns */

size_t kernels_packed_size(Backend *backend, const Linear *layer) {
    const Cpu *cpu = (Cpu *)backend;
    if (winograd_suits(layer))
        return winograd_packed_size(cpu, layer);
    return layer->mapped ? 0 : 4 * columns_words(format_for(cpu, layer), layer->outputs, linear_depth(layer));
}

void kernels_pack(Backend *backend, const Linear *layer) {
    const Cpu *cpu = (Cpu *)backend;
    if (winograd_suits(layer)) {
        winograd_pack(cpu, layer);
        return;
    }
    Columns all = columns_at(layer->packed, format_for(cpu, layer), layer->outputs, linear_depth(layer));
#pragma omp parallel for num_threads(cpu->threads)
    for (int first = 0; first < layer->outputs; first += STRIP)
        columns_pack_layer(columns_part(all, first, MIN(STRIP, layer->outputs - first)), layer, first,
                           scratch_of_thread(cpu));
}

/* For pixels that all exist. */
static void load_inputs(const Dense *d, const Pixels *pixels, Tile x) {
    const float *in[TILE];
    bool direct = d->norm && !tensor_given(d->input[1]) && tensor_runs_along(d->input[0], 2);
    for (int k = 0, first = 0; !direct && first < x.channels; first += d->input[k++].shape[2])
        tile_load(tile_channels(x, first, d->input[k].shape[2]), &d->input[k], pixels);
    if (direct)
        pixels_rows(&d->input[0], pixels, in);
    for (int row = 0; !direct && row < x.count; row++)
        in[row] = tile_row(x, row);
    if (d->norm)
        rows_normalise(d->norm, in, x);
}

void dense_inputs(const Dense *d, const Pixels *pixels, Tile x) {
    int signs = 0;
    for (int row = 0; row < x.count; row++)
        signs |= pixels->i[row] | pixels->j[row];
    if (signs >= 0) {
        load_inputs(d, pixels, x);
        return;
    }
    Pixels inside = *pixels;
    for (int row = 0; row < x.count; row++)
        inside.i[row] = MAX(inside.i[row], 0), inside.j[row] = MAX(inside.j[row], 0);
    load_inputs(d, &inside, x);
    for (int row = 0; row < x.count; row++)
        if (pixels->i[row] < 0 || pixels->j[row] < 0)
            memset(tile_row(x, row), 0, x.channels * sizeof(float));
}

/* Each pixel's window, as one row. */
static void load_windows(const Dense *d, const Pixels *pixels, Tile x) {
    const Linear *layer = d->layer;
    Pixels moved = *pixels;
    for (int tap = 0; tap < layer->height * layer->width; tap++) {
        for (int row = 0; row < x.count; row++) {
            int j = pixels->j[row] + tap % layer->width - layer->width / 2;
            moved.i[row] = window_row(pixels->i[row], tap / layer->width - layer->height / 2,
                                      d->input[0].shape[0] / d->images);
            moved.j[row] = j < d->input[0].shape[1] ? j : -1;
        }
        dense_inputs(d, &moved, tile_channels(x, tap * layer->inputs, layer->inputs));
    }
}

void dense_pack(const Dense *d, const Pixels *pixels, Rows rows, Scratch scratch) {
    const Tensor *in = &d->input[0];
    int last = pixels->count - 1;
    bool in_place = !d->norm && in->shape[2] == rows.depth && tensor_runs_along(*in, 2) &&
                    pixels->i[0] == pixels->i[last] && pixels->j[0] + last == pixels->j[last];
    if (in_place) {
        rows_pack(rows, tensor_row(in, pixels->i[0], pixels->j[0]), in->stride[1], pixels->count, scratch);
        return;
    }
    Tile x = tile_create(&scratch, pixels->count, rows.depth);
    if (rows.depth > d->layer->inputs)
        load_windows(d, pixels, x);
    else
        load_inputs(d, pixels, x);
    rows_pack(rows, x.values, x.stride, x.count, scratch);
}

static Tile apply(const Linear *layer, Rows rows, int count, Scratch *scratch) {
    Tile y = tile_create(scratch, count, layer->outputs);
    int step = layer->mapped ? PANEL : layer->outputs;
    for (int first = 0; first < layer->outputs; first += step) {
        Scratch own = *scratch;
        Columns columns = columns_of_layer(&own, layer, first, MIN(step, layer->outputs - first));
        multiply(own.cpu, rows, columns, bias_from(layer, first), tile_channels(y, first, columns.count),
                 (Ahead){.fetch = own.fetch});
    }
    return y;
}

static Tile first_product(const Dense *d, const Pixels *pixels, Scratch *scratch) {
    Rows rows = rows_for_layer(scratch, d->layer, pixels->count);
    dense_pack(d, pixels, rows, *scratch);
    return apply(d->layer, rows, pixels->count, scratch);
}

/* From the first product to just before the gate. */
static Tile continue_from(const Dense *d, Tile y, const Pixels *pixels, Scratch *scratch) {
    for (int k = 0; k < DENSE_TERMS; k++)
        if (tensor_given(d->add[k]))
            tile_add(y, &d->add[k], pixels, *scratch);
    y = tile_activate(y, d->activation, format_of(scratch->cpu));
    if (!d->then)
        return y;
    Rows rows = rows_for_layer(scratch, d->then, y.count);
    rows_pack(rows, y.values, y.stride, y.count, *scratch);
    return tile_activate(apply(d->then, rows, y.count, scratch), d->then_activation, format_of(scratch->cpu));
}

void dense_finish(const Dense *d, Tile y, const Tensor *out, const Pixels *pixels, Scratch scratch) {
    y = continue_from(d, y, pixels, &scratch);
    Tile gate = {};
    if (d->gate)
        gate = continue_from(d->gate, first_product(d->gate, pixels, &scratch), pixels, &scratch);
    if (tensor_given(d->factor))
        tile_load(gate = tile_create(&scratch, y.count, y.channels), &d->factor, pixels);
    tile_finish(y, gate, &d->residual, out, pixels, scratch);
}

void dense_fetch(const Dense *d, const Tensor *out, int i, int j, int down, int across, Fetch *fetch) {
    for (int k = 0; k < DENSE_TERMS; k++)
        fetch_rows(fetch, &d->add[k], i, j, down, across);
    const Tensor *gated = d->gate ? &d->gate->input[0] : &d->factor;
    fetch_rows(fetch, gated, i, j, down, across);
    if (d->residual.data != gated->data && d->residual.data != d->input[0].data)
        fetch_rows(fetch, &d->residual, i, j, down, across);
    fetch->writing = true;
    fetch_rows(fetch, out, i, j, down, across);
    fetch->writing = false;
}

/* A tile's memory is fetched during the one before, as if the tensors' rows ran on past their ends. */
static void dense_by_rows(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int columns = out->shape[1], count = out->shape[0] * columns, tiles = DIVIDE_UP(count, TILE);
    Scratch shared = scratch_shared(cpu);
    Turns turns = turns_create(&shared, tiles);
#pragma omp parallel num_threads(cpu->threads) if (tiles > 1) firstprivate(turns)
    for (int first; (first = TILE * turns_take(&turns)) >= 0;) {
        Fetch fetch;
        Scratch scratch = scratch_of_thread(cpu);
        fetch_clear(scratch.fetch = &fetch);
        int next = first + TILE, coming = MIN(TILE, count - next);
        for (int k = 0; k < DENSE_INPUTS; k++)
            fetch_rows(&fetch, &d->input[k], next / columns, next % columns, 1, coming);
        dense_fetch(d, out, next / columns, next % columns, 1, coming, &fetch);
        Pixels pixels = pixels_in_order(columns, first, MIN(TILE, count - first));
        Tile y = first_product(d, &pixels, &scratch);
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

void kernels_dense(Backend *backend, const Dense *d, Tensor out) {
    const Cpu *cpu = (Cpu *)backend;
    bool wide = d->layer->mapped || (int64_t)d->layer->outputs * linear_depth(d->layer) >= WIDE_WEIGHTS;
    if (winograd_suits(d->layer))
        winograd_dense(cpu, d, &out);
    else if (wide && dense_splits(d))
        wide_dense(cpu, d, &out);
    else
        dense_by_rows(cpu, d, &out);
}
