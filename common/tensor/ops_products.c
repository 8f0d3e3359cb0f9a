/* The products of ops.h. Each fused one has its unfused form here, which is what it means, what it is tested
 * against, and what runs on a back end that does not fuse it. */
#include <math.h>

#include "tensor/backward.h"

enum { MOST_SCORES = 1 << 26 }; /* the floats that unfused attention holds at a time */

static int halved_by(Activation activation, int channels) {
    return activation != ACTIVATION_GLU ? channels : channels % 2 ? -1 : channels / 2;
}

static bool stretch(Tensor *t, int rows, int columns, int channels) {
    if (!tensor_given(*t))
        return true;
    bool whole_rows = t->shape[2] == channels;
    *t = view_stretched(*t, (int[]){rows, columns, channels});
    return whole_rows && op_is_real(*t);
}

/* Checks the shapes and stretches the terms. Gives the result's channels, or -1. */
static int check_dense(Dense *d, int rows, int columns) {
    int inputs = 0;
    d->images = MAX(d->images, 1);
    bool fits = op_is_real(d->input[0]) && rows % d->images == 0 && !(d->gate && tensor_given(d->factor));
    for (int k = 0; k < DENSE_INPUTS && tensor_given(d->input[k]); k++) {
        fits = fits && op_has_shape(d->input[k], TYPE_F32, rows, columns, d->input[k].shape[2]);
        inputs += d->input[k].shape[2];
    }
    fits = fits && inputs == d->layer->inputs && (!d->norm || d->norm->scale.shape[2] == inputs);
    for (int k = 0; k < DENSE_TERMS; k++)
        fits = fits && stretch(&d->add[k], rows, columns, d->layer->outputs);
    int channels = halved_by(d->activation, d->layer->outputs);
    if (d->then) {
        fits = fits && d->then->inputs == channels && linear_depth(d->then) == channels;
        channels = halved_by(d->then_activation, d->then->outputs);
    }
    return fits && stretch(&d->factor, rows, columns, channels) &&
                   stretch(&d->residual, rows, columns, channels)
               ? channels
               : -1;
}

static Tensor new_result(Context *c, Tensor like, int channels, bool planar) {
    return planar ? context_new_planar(c, like.shape[0], like.shape[1], channels)
                  : context_new(c, TYPE_F32, like.shape[0], like.shape[1], channels);
}

static Tensor product(Context *c, Tensor x, const Linear *layer, int images, bool planar) {
    Tensor flat = view_flat(x);
    bool by_rows = flat.data && flat.stride[2] == 1 && flat.stride[1] >= flat.shape[2];
    bool by_planes = flat.data && flat.stride[1] == 1 && flat.stride[2] >= flat.shape[1];
    if (!by_rows && !(by_planes && linear_depth(layer) == layer->inputs))
        x = op_copy(c, x);
    Tensor y = new_result(c, x, layer->outputs, planar);
    if (context_is_live(c))
        c->backend->product(c->backend, layer, x, images, y);
    return y;
}

/* Adds a layer's bias to its product y, and does the rest of `blend`, in place where it can. */
static Tensor finish(Context *c, Tensor y, const Linear *layer, Blend blend, bool planar) {
    bool idle = !tensor_given(layer->bias) && !blend.activation && !tensor_given(blend.gate) &&
                !tensor_given(blend.residual);
    for (int k = 0; k < DENSE_TERMS; k++)
        idle = idle && !tensor_given(blend.terms[2 + k].x);
    blend.terms[0] = (Term){y, 1};
    blend.terms[1] = (Term){layer->bias, 1};
    blend.into = blend.activation == ACTIVATION_GLU ? new_result(c, y, layer->outputs / 2, planar) : y;
    return idle ? y : op_blend(c, &blend);
}

static Tensor unfused_dense(Context *c, const Dense *d) {
    Scope scope = context_scope(c);
    Tensor x = tensor_given(d->input[1]) ? op_joined(c, d->input, DENSE_INPUTS) : d->input[0];
    if (d->norm)
        x = context_result(c, scope, op_norm(c, x, d->norm));
    const Linear *last = d->layer;
    Blend blend = {.activation = d->activation};
    for (int k = 0; k < DENSE_TERMS; k++)
        blend.terms[2 + k] = (Term){d->add[k], 1};
    if (d->then) {
        x = context_result(c, scope, finish(c, product(c, x, last, d->images, false), last, blend, false));
        last = d->then;
        blend = (Blend){.activation = d->then_activation};
    }
    x = context_result(c, scope, product(c, x, last, d->images, d->planar));
    blend.gate = d->gate ? op_dense(c, d->gate) : d->factor;
    blend.residual = d->residual;
    return context_result(c, scope, finish(c, x, last, blend, d->planar));
}

Tensor op_dense(Context *c, const Dense *dense) {
    Dense d = *dense, gate = dense->gate ? *dense->gate : (Dense){};
    int rows = d.input[0].shape[0], columns = d.input[0].shape[1], channels = check_dense(&d, rows, columns);
    bool gate_fits =
        !d.gate || (check_dense(&gate, rows, columns) == channels && !gate.gate && !tensor_given(gate.factor) &&
                    !tensor_given(gate.residual) && linear_depth(gate.layer) == gate.layer->inputs);
    if (!context_require(c, channels > 0 && gate_fits, "dense"))
        return (Tensor){};
    d.gate = d.gate ? &gate : nullptr;
    bool recording = tape_pause(c);
    bool in_place = d.spends && !recording && !d.planar && view_is_contiguous(d.residual);
    bool fused = c->backend->dense && (!c->backend->fuses_dense || c->backend->fuses_dense(c->backend, &d));
    Tensor out = !fused     ? unfused_dense(c, &d)
                 : in_place ? d.residual
                            : new_result(c, d.input[0], channels, d.planar);
    if (fused && context_is_live(c))
        c->backend->dense(c->backend, &d, out);
    tape_resume(c, recording);
    backward_record_dense(c, &d, out);
    return out;
}

Tensor op_linear(Context *c, Tensor x, const Linear *layer) {
    return op_dense(c, &(Dense){{x}, .layer = layer});
}

/* A batch of matrices whose rows or columns are contiguous and do not overlap. */
static Tensor matrices(Context *c, Tensor t, int batch) {
    bool by_rows = tensor_runs_along(t, 2) && (t.shape[1] == 1 || t.stride[1] >= t.shape[2]);
    bool by_columns = tensor_runs_along(t, 1) && (t.shape[2] == 1 || t.stride[2] >= t.shape[1]);
    if (!(by_rows || by_columns) || t.stride[0] < 0)
        t = op_copy(c, t);
    return view_stretched(t, (int[]){batch, t.shape[1], t.shape[2]});
}

Tensor op_matmul(Context *c, Matmul m) {
    int batch = MAX(m.a.shape[0], m.b.shape[0]), rows = m.a.shape[1], columns = m.b.shape[2];
    context_require(c, tensor_given(m.out) || !m.accumulate, "matmul");
    bool borrowed = tensor_given(m.out);
    if (!borrowed)
        m.out = context_new(c, TYPE_F32, batch, rows, columns);
    Scope scope = context_scope(c);
    m.a = matrices(c, m.a, batch);
    m.b = matrices(c, m.b, batch);
    bool fits = op_is_real(m.a) && op_has_shape(m.b, TYPE_F32, batch, m.a.shape[2], columns) &&
                op_has_shape(m.out, TYPE_F32, batch, rows, columns) && tensor_runs_along(m.out, 2);
    if (context_require(c, fits, "matmul") && context_is_live(c))
        c->backend->matmul(c->backend, &m);
    if (NEEDS_GRADIENT(c, m.a, m.b))
        tape_record(c, (Step){backward_matmul, &m, sizeof m, {m.out}, borrowed});
    return context_result(c, scope, m.out);
}

Tensor op_product(Context *c, Tensor a, Tensor b) {
    return op_matmul(c, (Matmul){.a = a, .b = b, .scale = 1});
}

/* `mask`, if given, is added to the scores: [1, Q, K]. */
static void unfused_attention(Context *c, const Attention *a, Tensor mask) {
    int heads = a->query.shape[0], queries = a->query.shape[1];
    int step = MAX(1, MOST_SCORES / heads / a->key.shape[1]);
    for (int first = 0; first < queries; first += step) {
        Scope scope = context_scope(c);
        int count = MIN(step, queries - first);
        Matmul scores = {view_slice(a->query, 1, first, count), view_swapped(a->key),
                         .scale = 1 / sqrtf((float)a->key.shape[2])};
        Tensor weights = op_matmul(c, scores);
        if (tensor_given(mask))
            weights = op_blend(
                c, &(Blend){.terms = {{weights, 1}, {view_slice(mask, 1, first, count), 1}}, .into = weights});
        weights = op_softmax(c, weights);
        op_matmul(c, (Matmul){weights, a->value, view_slice(a->out, 1, first, count), .scale = 1});
        if (tensor_given(a->roots))
            op_blend(c, &(Blend){.terms = {{weights, 1}},
                                 .activation = ACTIVATION_SQRT,
                                 .into = view_slice(a->roots, 1, first, count)});
        context_keep(c, scope, nullptr, 0);
    }
}

static Tensor attention(Context *c, Tensor query, Tensor key, Tensor value, int heads, Tensor roots,
                        Tensor mask) {
    int batch = query.shape[0], queries = query.shape[1], keys = key.shape[1];
    Tensor out = context_new(c, TYPE_F32, batch, queries, query.shape[2]);
    context_require(c, key.shape[0] == batch && value.shape[0] == batch && (batch == 1 || !tensor_given(roots)),
                    "attention");
    for (int n = 0; n < batch; n++) {
        Scope scope = context_scope(c);
        Attention a = {.out = view_heads(view_slice(out, 0, n, 1), heads), .roots = roots};
        a.query = view_heads(op_along_channels(c, view_slice(query, 0, n, 1)), heads);
        a.key = view_heads(op_along_channels(c, view_slice(key, 0, n, 1)), heads);
        a.value = view_heads(op_along_channels(c, view_slice(value, 0, n, 1)), heads);
        int size = a.query.shape[2];
        bool fits = op_is_real(a.query) && op_has_shape(a.key, TYPE_F32, heads, keys, size) &&
                    op_has_shape(a.value, TYPE_F32, heads, keys, size) && keys <= MOST_KEYS &&
                    size <= WIDEST_HEAD &&
                    (!tensor_given(roots) || op_has_rows(roots, TYPE_F32, heads, queries, keys));
        bool fused = c->backend->attention &&
                     (!c->backend->fuses_attention || c->backend->fuses_attention(c->backend, &a));
        if (context_require(c, fits, "attention") &&
            (!fused || tensor_given(mask) || NEEDS_GRADIENT(c, query, key, value)))
            unfused_attention(c, &a, mask);
        else if (context_is_live(c))
            c->backend->attention(c->backend, &a);
        context_keep(c, scope, nullptr, 0);
    }
    return out;
}

Tensor op_attention(Context *c, Tensor query, Tensor key, Tensor value, int heads, Tensor roots) {
    return attention(c, query, key, value, heads, roots, (Tensor){});
}

Tensor op_causal_attention(Context *c, Tensor query, Tensor key, Tensor value, int heads) {
    Scope scope = context_scope(c);
    float before_same_after[] = {0, 0, -1e30f};
    Tensor table = context_upload(c, view_memory(before_same_after, TYPE_F32, 1, 3, 1));
    Tensor mask = view_planes(op_by_offset(c, table, query.shape[1]));
    return context_result(c, scope, attention(c, query, key, value, heads, (Tensor){}, mask));
}
