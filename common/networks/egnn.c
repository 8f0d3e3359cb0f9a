#include "networks/egnn.h"

#include "tensor/ops.h"

static const float PULL_STEP = 0.25f; /* Å for each unit of a message's pull */

void egnn_load(Egnn *egnn, Parameters *p) {
    parameters_enter(p, "folder.fold.");
    egnn->hidden = parameters_linear(p, "hidden");
    egnn->trace = parameters_linear_part(p, "pair", PAIR_LOGITS, TRACE_OUTPUTS);
    egnn->pair = parameters_linear_part(p, "pair", 0, PAIR_LOGITS + TRACE_OUTPUTS);
    egnn->norm = parameters_norm(p, "norm");
    egnn->head = parameters_linear(p, "head");
    egnn->residue = parameters_linear(p, "residue");
    egnn->heads = parameters_setting(p, "egnn_heads", 4, WIDEST_LAYER);
    egnn->neighbours = parameters_setting(p, "neighbours", 32, WIDEST_LAYER);
    egnn->layer_count = parameters_count(p, "layers.", ".move.weight", EGNN_MOST_LAYERS);
    for (int n = 0; n < egnn->layer_count; n++) {
        parameters_enter(p, "folder.fold.layers.%d.", n);
        egnn->layers[n] = (EgnnLayer){
            .norm1 = parameters_norm(p, "norm1"),
            .ends = parameters_linear(p, "ends"),
            .edge = parameters_linear(p, "edge"),
            .message = parameters_linear(p, "message"),
            .weights = parameters_linear(p, "weights"),
            .out = parameters_linear(p, "out"),
            .norm2 = parameters_norm(p, "norm2"),
            .hidden = parameters_linear(p, "hidden"),
            .back = parameters_linear(p, "back"),
            .norm3 = parameters_norm(p, "norm3"),
            .move = parameters_linear(p, "move"),
        };
    }
}

Tensor egnn_start(Context *c, const Egnn *w, Tensor edge) {
    Scope scope = context_scope(c);
    Tensor predictions =
        op_dense(c, &(Dense){{edge}, .layer = &w->hidden, .activation = ACTIVATION_SILU, .then = &w->trace});
    return context_result(c, scope, op_realize(c, predictions));
}

Tensor egnn_pair_outputs(Context *c, const Egnn *w, Tensor edge) {
    return op_dense(c, &(Dense){{edge}, .layer = &w->hidden, .activation = ACTIVATION_SILU, .then = &w->pair});
}

Tensor egnn_restraints(Context *c, const Egnn *w, Tensor edge, Tensor low, Tensor high) {
    Scope scope = context_scope(c);
    return context_result(c, scope, op_pair_summary(c, egnn_pair_outputs(c, w, edge), low, high));
}

typedef struct {
    Tensor neighbours, edge; /* [L, K, ...] */
    int heads;
} Graph;

typedef struct {
    Tensor node;
    Frames frames;
} State;

static State egnn_layer(Context *c, const EgnnLayer *w, const Graph *graph, State state) {
    Tensor node = state.node;
    int length = node.shape[1], width = node.shape[2];
    RelativeFrames relative = op_relative_frames(c, state.frames, graph->neighbours);
    Tensor ends = op_dense(c, &(Dense){{node}, &w->norm1, .layer = &w->ends});
    Tensor own = view_transposed(view_chunk(ends, 0, 2)),
           other = op_gather(c, view_chunk(ends, 1, 2), graph->neighbours);
    Tensor message = op_dense(c, &(Dense){{graph->edge, relative.seen},
                                          .layer = &w->edge,
                                          .add = {own, other},
                                          .activation = ACTIVATION_SILU,
                                          .then = &w->message,
                                          .then_activation = ACTIVATION_SILU});

    /* [L, heads + 1 or more, K]: each head's attention to the neighbours, then how hard each of them pulls. */
    Tensor weights = view_swapped(op_dense(c, &(Dense){{message}, .layer = &w->weights, .planar = true}));
    Tensor attention = op_softmax(c, view_slice(weights, 1, 0, graph->heads));
    Tensor read = view_reshaped(op_copy(c, view_diagonal(op_product(c, attention, message))), 1, length, width);
    node = op_dense(c, &(Dense){{read}, .layer = &w->out, .residual = node});
    node = op_dense(
        c,
        &(Dense){
            {node}, &w->norm2, &w->hidden, .activation = ACTIVATION_SILU, .then = &w->back, .residual = node});

    Tensor pull = op_matmul(
        c, (Matmul){view_slice(weights, 1, graph->heads, 1), relative.directions, .scale = PULL_STEP});
    Tensor move = op_dense(c, &(Dense){{node}, &w->norm3, .layer = &w->move});
    return (State){node, op_move_frames(c, state.frames, move, view_transposed(pull))};
}

static Tensor expected_lddt(Context *c, Tensor residue_logits) {
    float centres[LDDT_BINS];
    for (int bin = 0; bin < LDDT_BINS; bin++)
        centres[bin] = ((float)bin + 0.5f) * 100 / LDDT_BINS;
    Tensor values = context_upload(c, view_memory(centres, TYPE_F32, 1, 1, LDDT_BINS));
    Tensor chances = op_softmax(c, view_slice(residue_logits, 2, LOGITS_LDDT, LDDT_BINS));
    return op_sums(c, op_blend(c, &(Blend){.terms = {{chances, 1}}, .gate = values}));
}

Folded egnn_run(Context *c, const Egnn *w, Features features, Tensor start) {
    Graph graph = {op_neighbours(c, start, w->neighbours), .heads = w->heads};
    graph.edge = op_gather(c, features.edge, graph.neighbours);
    State state = {features.node, op_trace_frames(c, start)};
    Folded folded;
    for (int n = 0; n < w->layer_count; n++) {
        Scope scope = context_scope(c);
        state = egnn_layer(c, &w->layers[n], &graph, state);
        KEEP(c, scope, state.node, state.frames.rotations, state.frames.points);
        folded.after[n] = state.frames;
    }
    folded.frames = state.frames;
    folded.residue_logits = op_dense(
        c, &(Dense){{state.node}, &w->norm, &w->head, .activation = ACTIVATION_SILU, .then = &w->residue});
    folded.plddt = expected_lddt(c, folded.residue_logits);
    return folded;
}
