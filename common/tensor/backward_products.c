/* The products' gradients. op_dense keeps nothing of what lies between its layers: that is computed again here,
 * which makes training's memory a few pair maps for each block. */
#include "tensor/backward.h"

/* Adds scale * a b to the gradient of x, in place where x is a batch of plain matrices. */
static void add_product(Context *c, Tensor x, Tensor a, Tensor b, float scale) {
    if (!tape_follows(c, x))
        return;
    bool turned = !tensor_runs_along(x, 2);
    Matmul m = {turned ? view_swapped(b) : a, turned ? view_swapped(a) : b, .scale = scale};
    x = turned ? view_swapped(x) : x;
    m.accumulate = x.shape[0] == MAX(a.shape[0], b.shape[0]) && (x.shape[0] == 1 || x.stride[0] > 0);
    m.out = m.accumulate ? tape_gradient(c, x) : (Tensor){};
    Tensor product = op_matmul(c, m);
    if (!m.accumulate)
        tape_add(c, x, product, 1);
}

void backward_matmul(Context *c, const void *saved, const Tensor *dy) {
    const Matmul *m = saved;
    add_product(c, m->a, *dy, view_swapped(m->b), m->scale);
    add_product(c, m->b, view_swapped(m->a), *dy, m->scale);
}

/* What a back end's `correlate` means: for each tap of the window, dyᵀ x over the pixels that it joins. */
static Tensor unfused_correlation(Context *c, const Linear *layer, Tensor x, Tensor dy, int images) {
    if (linear_depth(layer) == layer->inputs)
        return op_product(c, view_swapped(view_flat(op_contiguous(c, dy))), view_flat(op_contiguous(c, x)));
    Tensor sums = op_zeros(c, 1, layer->outputs, linear_depth(layer));
    int rows = x.shape[0] / images, taps = layer->height * layer->width;
    for (int k = 0; k < images * taps; k++) {
        int top = k / taps * rows, tap = k % taps, down = tap / layer->width - layer->height / 2;
        int across = tap % layer->width - layer->width / 2;
        int tall = rows - MAX(down, -down), wide = x.shape[1] - MAX(across, -across);
        if (tall < 1 || wide < 1)
            continue;
        Scope scope = context_scope(c);
        Tensor from = view_slice(view_slice(x, 0, top + MAX(down, 0), tall), 1, MAX(across, 0), wide);
        Tensor to = view_slice(view_slice(dy, 0, top + MAX(-down, 0), tall), 1, MAX(-across, 0), wide);
        Tensor own = view_chunk(sums, tap, taps), by_rows = op_product(c, view_swapped(to), from);
        op_blend(c, &(Blend){.terms = {{op_sums_along(c, by_rows, 0), 1}}, .residual = own, .into = own});
        context_keep(c, scope, nullptr, 0);
    }
    return sums;
}

/* [parts, outputs, depth], whose sum is the gradient of the layer's weights. */
static Tensor correlation(Context *c, const Linear *layer, Tensor x, Tensor dy, int images) {
    if (!c->backend->correlate)
        return unfused_correlation(c, layer, x, dy, images);
    Correlation work = {layer, x, dy, images, .parts = {}};
    work.parts = context_new(c, TYPE_F32, correlation_parts(&work), layer->outputs, linear_depth(layer));
    if (context_is_live(c))
        c->backend->correlate(c->backend, &work);
    return work.parts;
}

static void add_to_layer(Context *c, const Linear *layer, Tensor x, Tensor dy, int images) {
    tape_add(c, layer->bias, dy, 1);
    if (!tape_follows(c, layer->weights))
        return;
    Scope scope = context_scope(c);
    Tensor parts = correlation(c, layer, x, dy, images);
    tape_add(c, layer->weights,
             layer->symmetric ? op_symmetric_window(c, op_sums_along(c, parts, 0), layer) : parts, 1);
    context_keep(c, scope, nullptr, 0);
}

static Tensor through_layer(Context *c, const Linear *layer, Tensor dy, int images) {
    return context_require(c, layer->transposed, "a frozen layer's gradient")
               ? op_dense(c, &(Dense){{dy}, .layer = layer->transposed, .images = images})
               : (Tensor){};
}

static bool follows_layer(const Context *c, const Linear *layer) {
    return layer && (tape_follows(c, layer->weights) || tape_follows(c, layer->bias));
}

static bool follows_input(const Context *c, const Dense *d) {
    bool follows = d->norm && tape_follows(c, d->norm->scale);
    for (int k = 0; k < DENSE_INPUTS; k++)
        follows = follows || tape_follows(c, d->input[k]);
    return follows;
}

static bool follows_dense(const Context *c, const Dense *d) {
    return follows_input(c, d) || follows_layer(c, d->layer) || follows_layer(c, d->then) ||
           tape_needs(c, d->add, DENSE_TERMS) || NEEDS_GRADIENT(c, d->factor, d->residual) ||
           (d->gate && follows_dense(c, d->gate));
}

/* `first` and `last` are the two layers' results before their activations, where the gradient needs them. */
typedef struct {
    Tensor joined, normed, first, hidden, last;
    Activation last_activation;
} Inside;

static Tensor activated(Context *c, Tensor x, Activation activation) {
    return activation ? op_blend(c, &(Blend){.terms = {{x, 1}}, .activation = activation}) : x;
}

static Inside recompute(Context *c, const Dense *d, bool to_the_end) {
    Inside in = {.last_activation = d->then ? d->then_activation : d->activation};
    in.joined =
        tensor_given(d->input[1]) ? op_joined(c, d->input, DENSE_INPUTS) : op_along_channels(c, d->input[0]);
    in.normed = d->norm ? op_norm(c, in.joined, d->norm) : in.joined;
    to_the_end = to_the_end || in.last_activation;
    if (to_the_end || d->then)
        in.last = in.first = op_dense(c, &(Dense){{in.normed},
                                                  .layer = d->layer,
                                                  .add = {d->add[0], d->add[1], d->add[2]},
                                                  .images = d->images});
    if (d->then) {
        in.hidden = activated(c, in.first, d->activation);
        in.last = to_the_end ? op_linear(c, in.hidden, d->then) : (Tensor){};
    }
    return in;
}

static void add_to_inputs(Context *c, const Dense *d, const Inside *in, Tensor dy) {
    if (d->norm) {
        bool direct = in->joined.data == d->input[0].data && view_is_contiguous(in->joined) &&
                      tape_follows(c, in->joined);
        Tensor dx = direct ? tape_gradient(c, in->joined) : op_zeros(c, dy.shape[0], dy.shape[1], dy.shape[2]);
        backward_norm_into(c, in->joined, d->norm, dy, dx);
        if (direct)
            return;
        dy = dx;
    }
    for (int k = 0, first = 0; k < DENSE_INPUTS && tensor_given(d->input[k]); first += d->input[k++].shape[2])
        tape_add(c, d->input[k], view_slice(dy, 2, first, d->input[k].shape[2]), 1);
}

/* For the result of the layers, which `factor`, unless it is none, then multiplied. */
static void propagate(Context *c, const Dense *d, const Inside *in, Tensor factor, Tensor dy) {
    Scope scope = context_scope(c);
    dy = backward_slope(c, in->last, in->last_activation, factor, dy);
    if (d->then) {
        add_to_layer(c, d->then, in->hidden, dy, 1);
        dy = backward_slope(c, in->first, d->activation, (Tensor){}, through_layer(c, d->then, dy, 1));
        KEEP(c, scope, dy);
    }
    for (int k = 0; k < DENSE_TERMS; k++)
        tape_add(c, d->add[k], dy, 1);
    add_to_layer(c, d->layer, in->normed, dy, d->images);
    if (follows_input(c, d))
        add_to_inputs(c, d, in, through_layer(c, d->layer, dy, d->images));
    context_keep(c, scope, nullptr, 0);
}

/* A Dense with copies of what it points to. The tape keeps two: the operation's, and its gate's. */
typedef struct {
    Dense dense;
    Norm norm;
    Linear layer, then;
} Saved;

static Saved save(const Dense *d) {
    return (Saved){*d, d->norm ? *d->norm : (Norm){}, *d->layer, d->then ? *d->then : (Linear){}};
}

static Dense restore(const Saved *saved) {
    Dense d = saved->dense;
    d.norm = d.norm ? &saved->norm : nullptr;
    d.layer = &saved->layer;
    d.then = d.then ? &saved->then : nullptr;
    return d;
}

static void backward_dense(Context *c, const void *saved, const Tensor *gradient) {
    const Dense both[] = {restore(saved), restore((const Saved *)saved + 1)}, *d = both, *gate = both + 1;
    Tensor dy = op_along_channels(c, *gradient), factor = d->factor;
    tape_add(c, d->residual, dy, 1);
    bool gated = d->gate || tape_follows(c, factor);
    Inside in = recompute(c, d, gated);
    Tensor ungated = gated ? activated(c, in.last, in.last_activation) : (Tensor){};
    if (d->gate) {
        Scope scope = context_scope(c);
        Inside of_gate = recompute(c, gate, true);
        propagate(c, gate, &of_gate, ungated, dy);
        factor = context_result(c, scope, activated(c, of_gate.last, of_gate.last_activation));
    } else if (gated) {
        tape_add(c, factor, op_times(c, dy, ungated), 1);
    }
    propagate(c, d, &in, factor, dy);
}

void backward_record_dense(Context *c, const Dense *d, Tensor out) {
    if (!c->recording || c->failed || !follows_dense(c, d))
        return;
    Saved both[] = {save(d), save(d->gate ? d->gate : d)};
    RECORD(c, backward_dense, both, out);
}
