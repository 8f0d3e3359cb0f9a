#include "networks/esm.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "networks/tokens.h"
#include "tensor/ops.h"

static const char VOCABULARY[] = "^_$?LAGVSERTIDPKQNFYMHWCX"; /* ^ and $ stand for <cls> and <eos> */

static const float UNMASKED_SHARE = 0.88f; /* of the tokens in training, by which the embeddings are scaled */
static const float ROTARY_BASE = 10000;

/* The published files store the frequencies rounded to half precision, and were trained so. Releases of
 * transformers save them under different names. */
static void load_frequencies(Esm *esm, const Record *record) {
    const Array *stored = nullptr;
    for (int k = 0; !stored && k < record->count; k++)
        stored = text_ends(record->arrays[k].name, ".inv_freq") ? &record->arrays[k] : nullptr;
    bool usable = stored && array_count(stored) == (size_t)esm->head_size / 2;
    for (int k = 0; k < esm->head_size / 2; k++)
        esm->frequencies[k] = usable ? (float)array_value(stored, k)
                                     : powf(ROTARY_BASE, -2.0f * (float)k / (float)esm->head_size);
}

void esm_load(Esm *esm, Parameters *p) {
    parameters_enter(p, "%s", "");
    esm->embedding = parameters_table(p, "embeddings.word_embeddings");
    esm->heads = parameters_setting(p, "heads", 0, WIDEST_LAYER);
    esm->head_size = CLAMP(esm->embedding.shape[2] / esm->heads, 1, WIDEST_HEAD);
    load_frequencies(esm, p->record);
    esm->last_norm = parameters_norm(p, "encoder.emb_layer_norm_after");
    esm->layer_count = parameters_count(p, ESM_LAYERS, ".LayerNorm.weight", ESM_MOST_LAYERS);
    for (int n = 0; n < esm->layer_count; n++) {
        parameters_enter(p, ESM_LAYERS "%d.", n);
        esm->layers[n] = (EsmLayer){
            .attention_norm = parameters_norm(p, "attention.LayerNorm"),
            .query = parameters_mapped_linear(p, "attention.self.query"),
            .key = parameters_mapped_linear(p, "attention.self.key"),
            .value = parameters_mapped_linear(p, "attention.self.value"),
            .attention_out = parameters_mapped_linear(p, "attention.output.dense"),
            .norm = parameters_norm(p, "LayerNorm"),
            .expand = parameters_mapped_linear(p, "intermediate.dense"),
            .contract = parameters_mapped_linear(p, "output.dense"),
        };
    }
}

static Tensor position_turns(Context *c, const Esm *esm, int positions) {
    int size = esm->head_size;
    float *values = NEW(float, (size_t)positions *size);
    for (int position = 0; position < positions; position++)
        for (int k = 0; k < size / 2; k++) {
            values[position * size + k] = cosf((float)position * esm->frequencies[k]);
            values[position * size + size / 2 + k] = sinf((float)position * esm->frequencies[k]);
        }
    Tensor turns = context_upload(c, view_memory(values, TYPE_F32, 1, positions, size));
    free(values);
    return turns;
}

EsmState esm_begin(Context *c, const Esm *esm, const char *sequence) {
    Scope scope = context_scope(c);
    char *text = text_format("^%s$", sequence);
    Tensor x = op_scale(c, op_gather(c, esm->embedding, tokens_of(c, text, VOCABULARY)), UNMASKED_SHARE);
    free(text);
    return (EsmState){context_result(c, scope, x), position_turns(c, esm, MAX(x.shape[1], 1))};
}

EsmState esm_layer(Context *c, const Esm *esm, int layer, EsmState state, Tensor roots) {
    const EsmLayer *w = &esm->layers[layer];
    Scope scope = context_scope(c);
    Tensor x = state.x, y = op_norm(c, x, &w->attention_norm);
    Tensor query = op_rotary(c, op_linear(c, y, &w->query), state.turns);
    Tensor key = op_rotary(c, op_linear(c, y, &w->key), state.turns);
    Tensor read = op_attention(c, query, key, op_linear(c, y, &w->value), esm->heads, roots);
    x = context_result(
        c, scope, op_dense(c, &(Dense){{read}, .layer = &w->attention_out, .residual = x, .spends = true}));
    y = op_dense(c, &(Dense){{x}, &w->norm, &w->expand, .activation = ACTIVATION_GELU});
    x = op_dense(c, &(Dense){{y}, .layer = &w->contract, .residual = x, .spends = true});
    return (EsmState){context_result(c, scope, x), state.turns};
}

Tensor esm_end(Context *c, const Esm *esm, EsmState state) {
    return op_norm(c, view_slice(state.x, 1, 1, state.x.shape[1] - ESM_EXTRA_TOKENS), &esm->last_norm);
}

EsmOutputs esm_run(Context *c, const Esm *esm, const char *sequence) {
    EsmState state = esm_begin(c, esm, sequence);
    Tensor roots = context_new(c, TYPE_F32, esm->layer_count * esm->heads, state.x.shape[1], state.x.shape[1]);
    Scope scope = context_scope(c);
    for (int n = 0; n < esm->layer_count; n++) {
        state = esm_layer(c, esm, n, state, view_slice(roots, 0, n * esm->heads, esm->heads));
        KEEP(c, scope, state.x);
    }
    return (EsmOutputs){esm_end(c, esm, state), roots};
}
