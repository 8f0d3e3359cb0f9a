#include "networks/adapter.h"

#include <stdlib.h>

#include "base/text.h"
#include "protein/msa.h"
#include "tensor/ops.h"

/* The first layer is linear, so it is summed as ESM-2 goes. Each sum is a pass over the result. */
enum { LAYERS_PER_SUM = 3 };

bool adapter_exists(const Record *weights) {
    return record_find(weights, "adapter.maps.weight");
}

void adapter_load(Adapter *adapter, Parameters *p) {
    parameters_enter(p, "adapter.");
    *adapter = (Adapter){
        .maps = parameters_table(p, "maps"),
        .maps_bias = parameters_vector(p, "maps", ".bias"),
        .state = parameters_linear(p, "state"),
        .hidden = parameters_linear(p, "hidden"),
        .ends = parameters_linear(p, "ends"),
        .offset = parameters_table_transposed(p, "offset"),
        .single = parameters_linear(p, "single"),
        .pair = parameters_linear(p, "pair"),
        .contact = parameters_linear(p, "contact"),
    };
}

/* Adds the maps from `first` on, in `roots` [T, T, count], to the first layer's sums. */
static void add_maps(Context *c, const Adapter *adapter, Tensor roots, int first, Tensor sums) {
    op_matmul(c, (Matmul){view_slice(adapter->maps, 2, first, roots.shape[2]), view_swapped(view_flat(roots)),
                          view_swapped(view_flat(sums)), .scale = 1, .accumulate = first > 0});
}

static Tensor maps_of_residues(Context *c, const Adapter *adapter, Tensor sums) {
    int length = sums.shape[0] - ESM_EXTRA_TOKENS;
    return op_add(c, view_slice(view_slice(sums, 0, 1, length), 1, 1, length), adapter->maps_bias);
}

Reading adapter_read_outputs(Context *c, const Adapter *adapter, EsmOutputs outputs) {
    context_require(c, adapter->maps.shape[2] == outputs.roots.shape[0], "adapter");
    Tensor sums = context_new_planar(c, outputs.roots.shape[1], outputs.roots.shape[1], adapter->maps.shape[1]);
    add_maps(c, adapter, view_pixels(outputs.roots), 0, sums);
    return (Reading){outputs.hidden, maps_of_residues(c, adapter, sums)};
}

Reading adapter_read(Context *c, const Adapter *adapter, const Esm *esm, const char *sequence) {
    Scope whole = context_scope(c);
    EsmState state = esm_begin(c, esm, sequence);
    int tokens = state.x.shape[1], heads = esm->heads;
    context_require(c, adapter->maps.shape[2] == esm->layer_count * heads, "adapter");
    Tensor sums = context_new_planar(c, tokens, tokens, adapter->maps.shape[1]);
    Tensor roots = context_new_planar(c, tokens, tokens, LAYERS_PER_SUM * heads);
    Scope scope = context_scope(c);
    for (int first = 0; first < esm->layer_count; first += LAYERS_PER_SUM) {
        int count = MIN(LAYERS_PER_SUM, esm->layer_count - first);
        for (int k = 0; k < count; k++) {
            state = esm_layer(c, esm, first + k, state, view_planes(view_slice(roots, 2, k * heads, heads)));
            KEEP(c, scope, state.x);
        }
        add_maps(c, adapter, view_slice(roots, 2, 0, count * heads), first * heads, sums);
    }
    Reading reading = {.hidden = esm_end(c, esm, state)};
    KEEP(c, whole, reading.hidden, sums);
    reading.maps = maps_of_residues(c, adapter, sums);
    KEEP(c, whole, reading.hidden, reading.maps);
    return reading;
}

Reading adapter_read_rows(Context *c, const Adapter *adapter, const Esm *esm, const char *query,
                          const uint8_t *rows, int depth) {
    Scope scope = context_scope(c);
    Reading mean = {};
    char *letters = text_copy(query);
    float share = 1.0f / (float)depth;
    for (int n = 0; n < depth; n++) {
        for (size_t i = 0; query[i]; i++, rows++)
            letters[i] = *rows == MSA_GAP ? query[i] : RESIDUE_LETTERS[*rows];
        Reading row = adapter_read(c, adapter, esm, letters);
        mean.hidden = op_blend(c, &(Blend){.terms = {{row.hidden, share}}, .residual = mean.hidden});
        mean.maps = op_blend(c, &(Blend){.terms = {{row.maps, share}}, .residual = mean.maps});
        KEEP(c, scope, mean.hidden, mean.maps);
    }
    free(letters);
    return mean;
}

Adapted adapter_features(Context *c, const Adapter *w, Reading reading) {
    int length = reading.maps.shape[0];
    Tensor state = op_linear(c, reading.hidden, &w->state), ends = op_linear(c, state, &w->ends);
    Tensor x = op_dense(c, &(Dense){{reading.maps, view_transposed(reading.maps)},
                                    .layer = &w->hidden,
                                    .add = {view_transposed(view_chunk(ends, 0, 2)), view_chunk(ends, 1, 2),
                                            op_by_offset(c, w->offset, length)},
                                    .activation = ACTIVATION_SILU});
    return (Adapted){state, x, view_planes(op_linear(c, x, &w->contact))};
}

Language adapter_run(Context *c, const Adapter *w, Reading reading, Tensor odds) {
    Scope scope = context_scope(c);
    Adapted x = adapter_features(c, w, reading);
    Language language = {.single = op_linear(c, x.state, &w->single)};
    language.pair = op_linear(c, x.pairs, &w->pair);
    language.odds = op_blend(c, &(Blend){.terms = {{x.contact, 0.5f}, {view_swapped(x.contact), 0.5f}}});
    language.contacts =
        op_blend(c, &(Blend){.terms = {{language.odds, 1}, {odds, 1}}, .activation = ACTIVATION_SIGMOID});
    KEEP(c, scope, language.single, language.pair, language.contacts, language.odds);
    return language;
}
