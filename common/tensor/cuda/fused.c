/* Which layers the fused kernel takes, and how it is laid out and shared among blocks and warps. None of these
 * choices changes the order of a sum. */
#include "tensor/cuda/fused.h"

enum {
    MOST_WEIGHTS = 1 << 19,  /* beyond, a tile's pass over the weights costs more than cuBLAS's extra passes */
    MOST_PIXELS = 128,       /* in a tile */
    WINDOWED_TILE_WIDTH = 8, /* so that little of a tile lies beyond an image's edge */
    LEAST_SHARED = 64 << 10, /* Turing's, in bytes */
};

static Operand operand_of(Tensor t) {
    return (Operand){t, gpu_runs_in_fours(t)};
}

static Shelf new_shelf(int *used, int rows, int channels) {
    Shelf shelf = {*used, ROUND_UP(channels, FRAGMENT), ROUND_UP(channels, FRAGMENT) + SHELF_PADDING};
    *used += rows * shelf.stride;
    return shelf;
}

/* The last input fills its shelf with zeros. */
static Shelf add_loads(Fused *f, const Dense *d, int *used) {
    Shelf shelf = new_shelf(used, f->slots, d->layer->inputs);
    for (int k = 0, first = 0; first < d->layer->inputs; first += d->input[k++].shape[2]) {
        int channels = d->input[k].shape[2];
        bool last = first + channels == d->layer->inputs;
        f->loads[f->load_count++] =
            (Load){operand_of(d->input[k]),
                   d->norm ? d->norm->scale.data : nullptr,
                   d->norm ? d->norm->shift.data : nullptr,
                   {shelf.start + first, last ? shelf.width - first : channels, shelf.stride}};
    }
    return shelf;
}

static Step *add_step(Fused *f, const Linear *layer, Activation activation, Shelf from) {
    Step *step = &f->steps[f->step_count++];
    *step = (Step){layer->packed, layer->bias.data, layer->outputs,
                   layer->height, layer->width,     .activation = activation,
                   from};
    return step;
}

/* For tiles of so many pixels. Gives the bytes of shared memory. */
static size_t lay_out(Fused *f, const Dense *d, Tensor out, int pixels) {
    const Linear *layer = d->layer;
    bool windowed = layer->height * layer->width > 1;
    *f = (Fused){.residual = operand_of(d->residual),
                 .out = operand_of(out),
                 .image_rows = windowed ? out.shape[0] / d->images : 1,
                 .image_columns = out.shape[1] * (windowed ? 1 : out.shape[0]),
                 .pixels = pixels,
                 .wide = layer->height > 1 ? WINDOWED_TILE_WIDTH : pixels,
                 .height = layer->height,
                 .width = layer->width};
    f->tiles_down = DIVIDE_UP(f->image_rows, pixels / f->wide);
    f->tiles_across = DIVIDE_UP(f->image_columns, f->wide);
    f->slots = (pixels / f->wide + f->height - 1) * (f->wide + f->width - 1);
    int used = pixels * (int)(2 * sizeof(int) / sizeof(uint16_t)); /* the list of pixels */
    if (d->gate) {
        Step *gate = add_step(f, d->gate->layer, d->gate->activation, add_loads(f, d->gate, &used));
        f->gate = gate->to = new_shelf(&used, pixels, out.shape[2]);
    }
    Step *first = add_step(f, layer, d->activation, add_loads(f, d, &used));
    for (int k = 0; k < DENSE_TERMS; k++)
        if (tensor_given(d->add[k]))
            f->add[first->terms++] = operand_of(d->add[k]);
    if (d->then) {
        first->to = new_shelf(&used, pixels, d->then->inputs);
        add_step(f, d->then, d->then_activation, first->to);
    }
    return (size_t)used * sizeof(uint16_t);
}

static bool fits(const Dense *d) {
    Fused fused;
    return lay_out(&fused, d, (Tensor){.shape = {d->images, 1, d->gate ? d->gate->layer->outputs : 1}},
                   FRAGMENT) <= LEAST_SHARED;
}

bool fused_takes_layer(const Backend *backend, const Linear *layer) {
    return ((const Gpu *)backend)->fuses && !layer->mapped && !layer->takes_gradients &&
           (int64_t)layer->outputs * linear_depth(layer) <= MOST_WEIGHTS &&
           fits(&(Dense){{{.shape = {1, 1, layer->inputs}}}, .layer = layer, .images = 1});
}

static bool takes_step(const Backend *backend, const Linear *layer, Activation activation) {
    bool known = activation == ACTIVATION_NONE || activation == ACTIVATION_SILU ||
                 activation == ACTIVATION_SIGMOID ||
                 (activation == ACTIVATION_GLU && layer->outputs % JOB_COLUMNS == 0);
    return known && fused_takes_layer(backend, layer);
}

static bool takes_inputs(const Dense *d) {
    for (int k = 1; k < DENSE_INPUTS; k++)
        if (tensor_given(d->input[k]) && (d->norm || d->input[k - 1].shape[2] % 4))
            return false;
    return !d->norm || (d->layer->inputs <= WIDEST_NORM && gpu_runs_in_fours(d->norm->scale) &&
                        gpu_runs_in_fours(d->norm->shift));
}

static bool takes_gate(const Backend *backend, const Dense *gate) {
    bool plain = !gate->then && !tensor_given(gate->input[1]);
    for (int k = 0; k < DENSE_TERMS; k++)
        plain = plain && !tensor_given(gate->add[k]);
    return plain && takes_inputs(gate) && takes_step(backend, gate->layer, gate->activation);
}

bool fused_takes(Backend *backend, const Dense *d) {
    return takes_inputs(d) && takes_step(backend, d->layer, d->activation) && !tensor_given(d->factor) &&
           (!d->then || takes_step(backend, d->then, d->then_activation)) &&
           (!d->gate || (linear_depth(d->layer) == d->layer->inputs && takes_gate(backend, d->gate))) &&
           fits(d);
}

static int tiles_of(const Fused *f) {
    return f->out.tensor.shape[0] * f->out.tensor.shape[1] / (f->image_rows * f->image_columns) *
           f->tiles_down * f->tiles_across;
}

void fused_dense(Backend *backend, const Dense *d, Tensor out) {
    Gpu *gpu = (Gpu *)backend;
    Fused fused;
    FusedGrid grid;
    for (int pixels = MOST_PIXELS; pixels >= FRAGMENT; pixels /= 2) {
        grid.shared_bytes = lay_out(&fused, d, out, pixels);
        grid.blocks = tiles_of(&fused);
        if (grid.blocks >= 2 * gpu->processors && 3 * grid.shared_bytes <= (size_t)gpu->shared_bytes)
            break;
    }
    int pairs = DIVIDE_UP(d->layer->outputs, JOB_COLUMNS);
    grid.strips = MIN(4, fused.pixels / FRAGMENT);
    while (grid.strips > 1 && pairs * fused.pixels / (grid.strips * FRAGMENT) < 4)
        grid.strips /= 2;
    int jobs = pairs * fused.pixels / (grid.strips * FRAGMENT);
    grid.warps = DIVIDE_UP(jobs, DIVIDE_UP(jobs, MOST_WARPS));
    fused_launch(gpu, &fused, grid);
}
