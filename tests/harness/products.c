/* Cases for the products: those of the networks, and awkward ones. On the plain back end each is unfused. */
#include "tensor/bytes.h"
#include "trial.h"

static double weights_in(const Linear *layer) {
    return layer ? (double)layer->outputs * linear_depth(layer) : 0;
}

static void run_dense(Trial *t, Dense dense) {
    double weights =
        weights_in(dense.layer) + weights_in(dense.then) + weights_in(dense.gate ? dense.gate->layer : nullptr);
    t->multiplications = weights * dense.input[0].shape[0] * dense.input[0].shape[1];
    TIMED(t) {
        trial_result(t, op_dense(t->c, &dense));
    }
}

static void triangle_edges(Trial *t) {
    Norm norm = trial_norm(t, 64);
    Linear layer = trial_linear(t, 128, 64, 1, 1);
    run_dense(t, (Dense){{trial_normal(t, t->length, t->length, 64)},
                         &norm,
                         &layer,
                         .activation = ACTIVATION_GLU,
                         .planar = true});
}

static void triangle_out(Trial *t) {
    int n = t->length;
    Tensor x = trial_normal(t, n, n, 64), sums = trial_planar(t, n, n, 32);
    Norm norm = trial_norm(t, 32), gate_norm = trial_norm(t, 64);
    Linear layer = trial_linear(t, 64, 32, 1, 1), gate_layer = trial_linear(t, 64, 64, 1, 1);
    Dense gate = {{x}, &gate_norm, &gate_layer, .activation = ACTIVATION_SIGMOID};
    run_dense(t, (Dense){{sums}, &norm, &layer, .gate = &gate, .residual = x});
}

static void coarse_layers(Trial *t) {
    Norm norm = trial_norm(t, 64);
    Linear layer = trial_coarse_linear(t, 71, 64, 1), then = trial_coarse_linear(t, 19, 71, 1);
    run_dense(
        t,
        (Dense){
            {trial_normal(t, t->length, 3, 64)}, &norm, &layer, .activation = ACTIVATION_SILU, .then = &then});
}

static void coarse_convolution(Trial *t) {
    Tensor x = trial_normal(t, t->length, t->length + 1, 70), time = trial_normal(t, 1, 1, 119);
    Linear conv = trial_coarse_linear(t, 119, 70, 3);
    run_dense(t, (Dense){{x}, .layer = &conv, .add = {time}});
}

/* The result takes the place of a residual that is also the input, but not of one that is stretched. */
static void spent_residual(Trial *t) {
    Tensor x = trial_normal(t, t->length, 3, 64), row = trial_normal(t, 1, 3, 64);
    Linear layer = trial_linear(t, 64, 64, 1, 1);
    TIMED(t) {
        Tensor y = op_copy(t->c, x);
        trial_result(t, op_dense(t->c, &(Dense){{y}, .layer = &layer, .residual = y, .spends = true}));
        trial_result(t, op_dense(t->c, &(Dense){{x}, .layer = &layer, .residual = row, .spends = true}));
    }
}

static void convolution_of(Trial *t, int rows, int columns, int width, int hidden, int window_rows,
                           int window_columns) {
    Tensor x = trial_normal(t, rows, columns, width), time = trial_normal(t, 1, 1, hidden);
    Norm norm = trial_norm(t, width);
    Linear conv = trial_linear(t, hidden, width, window_rows, window_columns),
           out = trial_linear(t, width, hidden, 1, 1);
    run_dense(
        t,
        (Dense){{x}, &norm, &conv, .add = {time}, .activation = ACTIVATION_SILU, .then = &out, .residual = x});
}

static void convolution_64(Trial *t) {
    convolution_of(t, t->length, t->length, 64, 96, 3, 3);
}

static void convolution_128(Trial *t) {
    convolution_of(t, DIVIDE_UP(t->length, 2), DIVIDE_UP(t->length, 2), 128, 192, 3, 3);
}

static void convolution_odd(Trial *t) {
    convolution_of(t, t->length / 4, t->length + 1, 19, 71, 3, 3);
}

static void convolution_1d(Trial *t) {
    convolution_of(t, 1, t->length, 24, 45, 1, 5);
}

static void convolution_images(Trial *t) {
    Tensor x = trial_normal(t, 3 * (t->length / 2), 9, 24), factor = trial_normal(t, 1, 9, 20);
    Norm norm = trial_norm(t, 24);
    Linear square = trial_linear(t, 20, 24, 3, 3), tall = trial_linear(t, 20, 24, 5, 1),
           wide = trial_linear(t, 300, 24, 3, 3);
    Tensor term = trial_normal(t, 1, 9, 300);
    TIMED(t) {
        trial_result(t, op_dense(t->c, &(Dense){{x}, &norm, &square, .factor = factor, .images = 3}));
        trial_result(t, op_dense(t->c, &(Dense){{x}, .layer = &tall, .images = 3}));
        trial_result(
            t, op_dense(t->c, &(Dense){{x}, .layer = &wide, .add = {term}, .residual = term, .images = 3}));
    }
}

static void joined_inputs(Trial *t) {
    int n = t->length;
    Tensor pair = trial_normal(t, n, n, 13), planar = trial_planar(t, n, n, 7),
           ends = trial_normal(t, 1, n, 2 * 42);
    Tensor term = trial_planar(t, n, n, 42);
    Norm norm = trial_norm(t, 33);
    Linear layer = trial_linear(t, 42, 33, 1, 1), then = trial_linear(t, 3, 21, 1, 1);
    run_dense(t, (Dense){{pair, view_transposed(pair), planar},
                         &norm,
                         &layer,
                         .add = {view_transposed(view_chunk(ends, 0, 2)), view_chunk(ends, 1, 2), term},
                         .activation = ACTIVATION_GLU,
                         .then = &then,
                         .then_activation = ACTIVATION_GELU,
                         .planar = true});
}

static void single_output(Trial *t) {
    Linear layer = trial_linear(t, 1, 2, 1, 1);
    run_dense(t, (Dense){{view_transposed(trial_normal(t, t->length, 3, 2))}, .layer = &layer});
}

static void wide_layer(Trial *t) {
    Tensor x = trial_normal(t, 1, t->length, 515), residual = trial_normal(t, 1, t->length, 530);
    Linear layer = trial_linear(t, 530, 515, 1, 1);
    run_dense(t, (Dense){{x},
                         .layer = &layer,
                         .add = {residual},
                         .activation = ACTIVATION_SILU,
                         .factor = residual,
                         .residual = residual});
}

static void language_layer(Trial *t) {
    int width = t->time_limit > 0 ? 1280 : 96, outputs = 4 * width + 16;
    Norm norm = trial_norm(t, width);
    Linear layer = trial_mapped_linear(t, outputs, width, nullptr);
    run_dense(t, (Dense){{trial_normal(t, 1, t->length, width)}, &norm, &layer, .activation = ACTIVATION_GELU});
}

/* Enough rows for Zen to pair its bytes, with each remainder of the depth and each width of panel. */
static void long_language_layers(Trial *t) {
    for (int k = 0; k < 3; k++) {
        int width = 32 * (4 + k);
        Linear layer = trial_mapped_linear(t, 16 + 48 * k * k, width, nullptr);
        run_dense(t, (Dense){{trial_normal(t, 1, t->length + 64 + k, width)}, .layer = &layer});
    }
}

/* Once turned, every weight is the largest byte. The rows are level too, or have all their size in one pair of
 * each 32 values: what would first overflow a sum of 16 bits. */
static void largest_language_sums(Trial *t) {
    constexpr int WIDTH = BYTES_MIXED * BYTES_MIXED;
    float rows[4][WIDTH] = {[2] = {1, 1}, [3] = {-1, -1}};
    for (int k = 0; k < BYTES_MIXED; k++)
        rows[0][k] = 1, rows[1][k] = -1;
    Linear layer = trial_mapped_linear(t, BYTES_STRIP, WIDTH, rows[0]);
    for (int k = 0; k < COUNT(rows); k++)
        run_dense(
            t, (Dense){{context_upload(t->c, view_memory(rows[k], TYPE_F32, 1, 1, WIDTH))}, .layer = &layer});
}

static void triangles(Trial *t) {
    int n = t->length;
    Tensor a = view_planes(trial_planar(t, n, n, 8)), b = view_planes(trial_planar(t, n, n, 8));
    t->multiplications = 2.0 * 8 * n * n * n;
    TIMED(t) {
        trial_result(t, op_product(t->c, a, view_swapped(b)));
        trial_result(t, op_product(t->c, view_swapped(a), b));
    }
}

/* Every pairing of layouts, with sides of 1 among them, into a part of a larger tensor. */
static void matmul_layouts(Trial *t) {
    const int sides[][3] = {
        {t->length, 33, 70}, {1, t->length, 3}, {5, 1, t->length}, {t->length, 7, 1}, {1, 1, 1}};
    TIMED(t) {
        for (int k = 0; k < 4 * COUNT(sides); k++) {
            int rows = sides[k / 4][0], depth = sides[k / 4][1], columns = sides[k / 4][2];
            Tensor a = k & 1 ? view_swapped(trial_normal(t, 3, depth, rows)) : trial_normal(t, 3, rows, depth);
            Tensor b =
                k & 2 ? view_swapped(trial_normal(t, 1, columns, depth)) : trial_normal(t, 3, depth, columns);
            Tensor out = trial_constant(t, 1, rows, 3 * columns + 2);
            op_matmul(t->c, (Matmul){a, b, view_heads(view_slice(out, 2, 1, 3 * columns), 3), -0.5f,
                                     .accumulate = k % 3});
            trial_result(t, out);
        }
    }
}

static void matmul_deep(Trial *t) {
    Tensor a = trial_normal(t, 1, 4500, 33), b = trial_normal(t, 1, 4500, 35);
    TIMED(t) {
        trial_result(t, op_product(t->c, view_swapped(a), b));
    }
}

static void attention_of(Trial *t, int queries, int heads, int size, bool with_roots) {
    int keys = t->length, width = heads * size;
    Tensor query = op_scale(t->c, trial_normal(t, 1, queries, width), 3),
           key_value = trial_normal(t, 1, keys, 2 * width);
    t->multiplications = 2.0 * queries * keys * width;
    TIMED(t) {
        Tensor roots = with_roots ? context_new(t->c, TYPE_F32, heads, queries, keys) : (Tensor){};
        trial_result(t, op_attention(t->c, query, view_chunk(key_value, 0, 2), view_chunk(key_value, 1, 2),
                                     heads, roots));
        if (with_roots)
            trial_result(t, roots);
    }
}

static void self_attention(Trial *t) {
    attention_of(t, t->length, 5, 24, true);
}

static void attention_sizes(Trial *t) {
    const int sizes[] = {64, 40, 80, 6};
    for (int k = 0; k < COUNT(sizes); k++)
        attention_of(t, t->length + 60, 2, sizes[k], k % 2 == 0);
}

static void cross_attention(Trial *t) {
    attention_of(t, t->length * t->length / 16, 4, 32, false);
}

static void causal_attention(Trial *t) {
    Tensor x = trial_normal(t, 2, t->length, 3 * 32);
    TIMED(t) {
        trial_result(
            t, op_causal_attention(t->c, view_chunk(x, 0, 3), view_chunk(x, 1, 3), view_chunk(x, 2, 3), 4));
    }
}

const Case PRODUCT_CASES[] = {
    {"triangle-edges", triangle_edges, ROUNDED, SMOOTH},
    {"triangles", triangles, ROUNDED, SMOOTH},
    {"triangle-out", triangle_out, ROUNDED, SMOOTH},
    {"convolution-64", convolution_64, ROUNDED, SMOOTH},
    {"convolution-128", convolution_128, ROUNDED, SMOOTH},
    {"convolution-odd", convolution_odd, ROUNDED, SMOOTH},
    {"convolution-1d", convolution_1d, ROUNDED, SMOOTH},
    {"convolution-images", convolution_images, ROUNDED, SMOOTH},
    {"joined-inputs", joined_inputs, ROUNDED, SMOOTH},
    {"single-output", single_output, ROUNDED, SMOOTH},
    {"wide-layer", wide_layer, ROUNDED, SMOOTH},
    {"language-layer", language_layer, SEVEN_BITS, SMOOTH},
    {"long-language-layers", long_language_layers, SEVEN_BITS, NO_GRADIENT},
    {"largest-language-sums", largest_language_sums, SEVEN_BITS, NO_GRADIENT},
    {"matmul-layouts", matmul_layouts, ROUNDED, SMOOTH},
    {"matmul-deep", matmul_deep, ROUNDED, SMOOTH},
    {"self-attention", self_attention, ROUNDED, SMOOTH},
    {"attention-sizes", attention_sizes, ROUNDED, NO_GRADIENT},
    {"causal-attention", causal_attention, ROUNDED, SMOOTH},
    {"cross-attention", cross_attention, ROUNDED, SMOOTH},
    {"coarse-layers", coarse_layers, BYTES, NO_GRADIENT},
    {"coarse-convolution", coarse_convolution, TRANSFORMED_BYTES, NO_GRADIENT},
    {"spent-residual", spent_residual, ROUNDED, SMOOTH},
    {},
};
