#include "networks/clip.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops.h"

enum {
    TOKEN_A = 320,
    TOKEN_START = 49406,
    TOKEN_END = 49407,
    STRETCH = 5,
    MOST_POSITIONS = MOST_KEYS / STRETCH
};

void clip_load(Clip *clip, Parameters *p) {
    parameters_enter(p, "%s", "");
    clip->tokens = parameters_array(p, "embeddings.token_embedding", ".weight");
    clip->positions = parameters_array(p, "embeddings.position_embedding", ".weight");
    clip->last_norm = parameters_norm(p, "final_layer_norm");
    const Array *tokens = clip->tokens, *positions = clip->positions;
    int width = clip->last_norm.scale.shape[2];
    if (!p->failed && !(tokens->rank == 2 && tokens->shape[0] > TOKEN_END && tokens->shape[1] == width &&
                        positions->rank == 2 && positions->shape[0] >= 2 &&
                        positions->shape[0] <= MOST_POSITIONS && positions->shape[1] == width))
        parameters_fail(p, "its embeddings are not CLIP's");
    clip->layer_count = parameters_count(p, "encoder.layers.", ".layer_norm1.weight", CLIP_MOST_LAYERS);
    for (int n = 0; n < clip->layer_count; n++) {
        parameters_enter(p, "encoder.layers.%d.", n);
        clip->layers[n] = (ClipLayer){
            .norm1 = parameters_norm(p, "layer_norm1"),
            .query = parameters_linear(p, "self_attn.q_proj"),
            .key = parameters_linear(p, "self_attn.k_proj"),
            .value = parameters_linear(p, "self_attn.v_proj"),
            .out = parameters_linear(p, "self_attn.out_proj"),
            .norm2 = parameters_norm(p, "layer_norm2"),
            .expand = parameters_linear(p, "mlp.fc1"),
            .contract = parameters_linear(p, "mlp.fc2"),
        };
    }
}

/* Both prompts, padded to whole pieces, whose number it gives. For free(). */
static int *tokenise(const char *sequence, int piece, int *pieces) {
    int count = 2; /* the start and the end */
    for (const char *letter = sequence; *letter; letter++)
        count += *letter != 'X';
    *pieces = DIVIDE_UP(count, piece);
    int total = *pieces * piece, *empty = NEW(int, 2 * total), *own = empty + total;
    for (int k = 0; k < 2 * total; k++)
        empty[k] = k % total ? TOKEN_END : TOKEN_START;
    int shifted_from =
        *pieces > 1 && count % piece ? total - piece : total; /* a short last piece starts with an end */
    for (int place = 1; *sequence; sequence++)
        if (*sequence != 'X') {
            own[place + (place >= shifted_from)] = TOKEN_A + *sequence - 'A';
            place++;
        }
    return empty;
}

/* [pieces, piece, width]. Beyond the last trained position, the line through the last two goes on. */
static Tensor embed(Context *c, const Clip *w, const int *tokens, int pieces, int piece) {
    int width = (int)w->tokens->shape[1], trained = (int)w->positions->shape[0];
    Tensor host = view_memory(NEW(float, (size_t)pieces *piece *width), TYPE_F32, pieces, piece, width);
    float *ends = NEW(float, 2 * width);
    for (int k = 0; !c->rehearsing && k < pieces * piece; k++) {
        int before = MIN(k % piece / STRETCH, trained - 2);
        float along = (float)(k % piece - STRETCH * before) / STRETCH,
              *x = tensor_row(&host, k / piece, k % piece);
        array_to_floats(w->tokens, (size_t)tokens[k] * width, width, x);
        array_to_floats(w->positions, (size_t)before * width, 2 * (size_t)width, ends);
        for (int n = 0; n < width; n++)
            x[n] += ends[n] + along * (ends[width + n] - ends[n]);
    }
    Tensor x = context_upload(c, host);
    free(ends);
    free(host.data);
    return x;
}

static Tensor clip_layer(Context *c, const Clip *clip, const ClipLayer *w, Tensor x) {
    Tensor y = op_norm(c, x, &w->norm1), query = op_linear(c, y, &w->query), key = op_linear(c, y, &w->key);
    Tensor read = op_causal_attention(c, query, key, op_linear(c, y, &w->value), clip->heads);
    x = op_dense(c, &(Dense){{read}, .layer = &w->out, .residual = x});
    y = op_dense(c, &(Dense){{x}, &w->norm2, &w->expand, .activation = clip->activation});
    return op_dense(c, &(Dense){{y}, .layer = &w->contract, .residual = x});
}

Tensor clip_run(Context *c, const Clip *w, const char *sequence) {
    Scope scope = context_scope(c);
    int piece = STRETCH * (int)w->positions->shape[0], pieces, *tokens = tokenise(sequence, piece, &pieces);
    Tensor x = embed(c, w, tokens, 2 * pieces, piece);
    free(tokens);
    for (int n = 0; n < w->layer_count; n++)
        x = context_result(c, scope, clip_layer(c, w, &w->layers[n], x));
    return view_grid(view_flat(context_result(c, scope, op_norm(c, x, &w->last_norm))), 2);
}
