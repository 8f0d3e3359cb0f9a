#include "networks/scl.h"

#include <math.h>

#include "networks/tokens.h"
#include "protein/residues.h"
#include "tensor/ops.h"

void scl_load(Scl *scl, Parameters *p) {
    parameters_enter(p, "folder.scl.");
    scl->residue = parameters_table(p, "residue");
    scl->offset = parameters_table_transposed(p, "offset");
    scl->outer = parameters_linear(p, "outer");
    scl->sym = parameters_linear(p, "sym");
    scl->asym = parameters_linear(p, "asym");
    scl->fuse = parameters_linear(p, "fuse");
    scl->norm = parameters_norm(p, "norm");
    scl->block_count = parameters_count(p, "blocks.", ".conv_sym.weight", SCL_MOST_LAYERS);
    scl->layer_count = parameters_count(p, "layers.", ".qkv.weight", SCL_MOST_LAYERS);
    for (int n = 0; n < scl->block_count; n++) {
        parameters_enter(p, "folder.scl.blocks.%d.", n);
        scl->blocks[n] = (HybridBlock){
            .norm_sym = parameters_norm(p, "norm_sym"),
            .norm_asym = parameters_norm(p, "norm_asym"),
            .conv_sym = parameters_symmetric_window(p, "conv_sym"),
            .conv_asym = parameters_linear(p, "conv_asym"),
            .to_sym = parameters_linear(p, "to_sym"),
            .to_asym = parameters_linear(p, "to_asym"),
            .out_sym = parameters_linear(p, "out_sym"),
            .out_asym = parameters_linear(p, "out_asym"),
        };
    }
    for (int n = 0; n < scl->layer_count; n++) {
        parameters_enter(p, "folder.scl.layers.%d.", n);
        scl->layers[n] = (GraphLayer){
            .qkv = parameters_linear(p, "qkv"),
            .bias = parameters_linear(p, "bias"),
            .out = parameters_linear(p, "out"),
            .norm1 = parameters_norm(p, "norm1"),
            .hidden = parameters_linear(p, "hidden"),
            .back = parameters_linear(p, "back"),
            .norm2 = parameters_norm(p, "norm2"),
        };
    }
    atoms_load(&scl->atoms, p);
}

typedef struct {
    Tensor sym, asym;
} Halves;

static Halves first_halves(Context *c, const Scl *w, Tensor node, EdgeInputs inputs) {
    Tensor outer = op_linear(c, node, &w->outer), rows = view_transposed(outer);
    Tensor offset = op_by_offset(c, w->offset, node.shape[1]);
    Tensor sym = op_dense(c, &(Dense){{inputs.symmetric},
                                      .layer = &w->sym,
                                      .add = {view_chunk(rows, 0, 3), view_chunk(offset, 0, 2)}});
    Tensor asym = op_dense(
        c, &(Dense){{inputs.directed, view_transposed(inputs.directed)},
                    .layer = &w->asym,
                    .add = {view_chunk(rows, 1, 3), view_chunk(outer, 2, 3), view_chunk(offset, 1, 2)}});
    return (Halves){op_symmetrised(c, sym), asym};
}

/* One half's update: its own convolution, and a word from the other half. */
static Tensor half_update(Context *c, Tensor x, const Norm *norm, const Linear *conv, const Linear *out,
                          Tensor other) {
    return op_dense(
        c,
        &(Dense){{x}, norm, conv, .add = {other}, .activation = ACTIVATION_SILU, .then = out, .residual = x});
}

static Halves hybrid_block(Context *c, const HybridBlock *w, Halves x) {
    Scope scope = context_scope(c);
    Tensor from_asym = op_linear(c, op_symmetrised(c, op_norm(c, x.asym, &w->norm_asym)), &w->to_sym);
    KEEP(c, scope, from_asym);
    Tensor sym =
        context_result(c, scope, half_update(c, x.sym, &w->norm_sym, &w->conv_sym, &w->out_sym, from_asym));
    Tensor from_sym = op_dense(c, &(Dense){{x.sym}, &w->norm_sym, .layer = &w->to_asym});
    return (Halves){sym, half_update(c, x.asym, &w->norm_asym, &w->conv_asym, &w->out_asym, from_sym)};
}

static Tensor edges(Context *c, const Scl *w, Halves x, Scope scope, Tensor absent) {
    for (int n = 0; n < w->block_count; n++) {
        KEEP(c, scope, x.sym, x.asym, absent);
        x = hybrid_block(c, &w->blocks[n], x);
    }
    KEEP(c, scope, x.sym, x.asym, absent);
    Tensor both = op_joined(c, (Tensor[]){x.sym, x.asym}, 2);
    KEEP(c, scope, both, absent);
    return op_norm(c, both, &w->norm);
}

static Tensor graph_layer(Context *c, const GraphLayer *w, Tensor node, Tensor edge, Tensor absent) {
    int length = node.shape[1], heads = w->bias.outputs;
    Scope scope = context_scope(c);
    Tensor qkv = op_linear(c, node, &w->qkv), query = view_heads(view_chunk(qkv, 0, 3), heads);
    Tensor key = view_heads(view_chunk(qkv, 1, 3), heads), value = view_heads(view_chunk(qkv, 2, 3), heads);
    Tensor score = view_planes(op_dense(c, &(Dense){{edge}, .layer = &w->bias, .planar = true}));
    op_matmul(c,
              (Matmul){query, view_swapped(key), score, 1 / sqrtf((float)query.shape[2]), .accumulate = true});
    Tensor weight =
        op_softmax(c, op_blend(c, &(Blend){.terms = {{score, 1}, {view_planes(absent), 1}}, .into = score}));
    Tensor from_nodes = context_new(c, TYPE_F32, 1, length, node.shape[2]);
    op_matmul(c, (Matmul){weight, value, view_heads(from_nodes, heads), .scale = 1});
    Tensor from_edges =
        view_reshaped(op_product(c, view_transposed(weight), edge), 1, length, heads * edge.shape[2]);
    node = op_norm(c, op_dense(c, &(Dense){{from_nodes, from_edges}, .layer = &w->out, .residual = node}),
                   &w->norm1);
    node = op_dense(
        c, &(Dense){
               {node}, .layer = &w->hidden, .activation = ACTIVATION_SILU, .then = &w->back, .residual = node});
    return context_result(c, scope, op_norm(c, node, &w->norm2));
}

Features scl_run(Context *c, const Scl *w, const char *sequence, const Planes *planes, Choices *drawn) {
    Scope whole = context_scope(c);
    Tensor node = op_gather(c, w->residue, tokens_of(c, sequence, RESIDUE_LETTERS));
    Scope scope = context_scope(c);
    EdgeInputs inputs = op_edge_inputs(c, planes);
    Tensor edge = edges(c, w, first_halves(c, w, node, inputs), scope, inputs.absent);
    KEEP(c, scope, edge, inputs.absent);
    for (int n = 0; n < w->layer_count; n++)
        node = graph_layer(c, &w->layers[n], node, edge, inputs.absent);
    node =
        op_dense(c, &(Dense){{node, atoms_run(c, &w->atoms, sequence, node, edge, drawn)}, .layer = &w->fuse});
    KEEP(c, whole, node, edge);
    return (Features){node, edge};
}
