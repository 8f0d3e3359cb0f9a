#include "networks/clip.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops.h"

enum {
    TOKEN_A = 320,
    TOKEN_START = 49406,
    TOKEN_END = 49407,
    STRETCH = 5,
    WIDEST_PICTURE = 1024,
    MOST_POSITIONS = MOST_KEYS / STRETCH
};

static void load_stack(ClipStack *stack, Parameters *p, const char *prefix) {
    parameters_enter(p, "%s", prefix);
    stack->layer_count = parameters_count(p, "encoder.layers.", ".layer_norm1.weight", CLIP_MOST_LAYERS);
    for (int n = 0; n < stack->layer_count; n++) {
        parameters_enter(p, "%sencoder.layers.%d.", prefix, n);
        stack->layers[n] = (ClipLayer){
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
    load_stack(&clip->stack, p, "");
}

/* Both prompts, padded to whole pieces, whose number it gives, with the place of the end token. For free(). */
static int *tokenise(const char *sequence, int piece, int *pieces, int *end) {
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
    *end = count - 1 + (count - 1 >= shifted_from);
    return empty;
}

/* [pieces, piece, width]. Beyond the last trained position, the line through the last two goes on. */
static Tensor embed(Context *c, const Clip *w, const int *tokens, int pieces, int piece) {
    int width = (int)w->tokens->shape[1], trained = (int)w->positions->shape[0];
    Tensor host = view_memory(NEW(float, (size_t)pieces * piece * width), TYPE_F32, pieces, piece, width);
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

static Tensor clip_layer(Context *c, const ClipStack *stack, const ClipLayer *w, Tensor x, bool causal) {
    Tensor y = op_norm(c, x, &w->norm1), query = op_linear(c, y, &w->query), key = op_linear(c, y, &w->key);
    Tensor value = op_linear(c, y, &w->value);
    Tensor read = causal ? op_causal_attention(c, query, key, value, stack->heads)
                         : op_attention(c, query, key, value, stack->heads, (Tensor){});
    x = op_dense(c, &(Dense){{read}, .layer = &w->out, .residual = x});
    y = op_dense(c, &(Dense){{x}, &w->norm2, &w->expand, .activation = stack->activation});
    return op_dense(c, &(Dense){{y}, .layer = &w->contract, .residual = x});
}

static Tensor run_stack(Context *c, const ClipStack *stack, Scope scope, Tensor x, bool causal) {
    for (int n = 0; n < stack->layer_count; n++)
        x = context_result(c, scope, clip_layer(c, stack, &stack->layers[n], x, causal));
    return x;
}

/* The last `count` of the two prompts. */
static Tensor encode(Context *c, const Clip *w, const char *sequence, int count, int *end) {
    Scope scope = context_scope(c);
    int piece = STRETCH * (int)w->positions->shape[0], pieces,
        *tokens = tokenise(sequence, piece, &pieces, end);
    Tensor x = run_stack(c, &w->stack, scope,
                         embed(c, w, tokens + (2 - count) * pieces * piece, count * pieces, piece), true);
    free(tokens);
    return view_grid(view_flat(context_result(c, scope, op_norm(c, x, &w->last_norm))), count);
}

Tensor clip_run(Context *c, const Clip *clip, const char *sequence) {
    int end;
    return encode(c, clip, sequence, 2, &end);
}

Tensor clip_run_alone(Context *c, const Clip *clip, const char *sequence, int *end) {
    return encode(c, clip, sequence, 1, end);
}

void clip_load_vision(ClipVision *w, Parameters *p) {
    parameters_enter(p, "%s", "");
    w->projection = parameters_linear(p, "visual_projection");
    w->text_projection = parameters_linear(p, "text_projection");
    const Array *scale = parameters_array(p, "logit_scale", "");
    w->sharpness = scale && array_count(scale) ? expf((float)array_value(scale, 0)) : 1;
    parameters_enter(p, "vision_model.");
    w->class_token = parameters_vector(p, "embeddings.class_embedding", "");
    w->positions = parameters_table(p, "embeddings.position_embedding");
    w->patches = parameters_flat_linear(p, "embeddings.patch_embedding");
    w->first_norm = parameters_norm(p, "pre_layrnorm"); /* so spelt in the published files */
    w->last_norm = parameters_norm(p, "post_layernorm");
    int across = (int)sqrt(MAX(w->positions.shape[1] - 1, 0));
    w->patch = (int)sqrt(w->patches.inputs / 3.0);
    w->side = across * w->patch;
    if (!w->side || w->side > WIDEST_PICTURE || 3 * w->patch * w->patch != w->patches.inputs)
        parameters_fail(p, "its image encoder is not CLIP's");
    load_stack(&w->stack, p, "vision_model.");
}

/* [1, patches, 3 × patch × patch], standardised as CLIP's training pictures were. */
static Tensor cut_patches(Context *c, const ClipVision *w, const float *picture) {
    static const float MEAN[] = {0.48145466f, 0.4578275f, 0.40821073f},
                       DEVIATION[] = {0.26862954f, 0.26130258f, 0.27577711f};
    int side = w->side, patch = w->patch, across = side / patch;
    Tensor host = view_memory(NEW(float, 3 * side * side), TYPE_F32, 1, across * across, 3 * patch * patch);
    for (int k = 0; k < 3 * side * side; k++) {
        int colour = k % 3, row = k / 3 / side, column = k / 3 % side;
        tensor_row(&host, 0,
                   row / patch * across +
                       column / patch)[(colour * patch + row % patch) * patch + column % patch] =
            ((picture[k] + 1) / 2 - MEAN[colour]) / DEVIATION[colour];
    }
    Tensor x = context_upload(c, host);
    free(host.data);
    return x;
}

Tensor clip_see(Context *c, const ClipVision *w, const float *picture) {
    Scope scope = context_scope(c);
    Tensor patches = op_linear(c, cut_patches(c, w, picture), &w->patches), x = op_new_like(c, w->positions);
    op_copy_into(c, w->class_token, view_slice(x, 1, 0, 1));
    op_copy_into(c, patches, view_slice(x, 1, 1, x.shape[1] - 1));
    x = run_stack(c, &w->stack, scope, op_norm(c, op_add(c, x, w->positions), &w->first_norm), false);
    return context_result(
        c, scope, op_dense(c, &(Dense){{view_slice(x, 1, 0, 1)}, &w->last_norm, .layer = &w->projection}));
}
