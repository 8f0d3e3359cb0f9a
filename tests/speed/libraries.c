/* Times our CPU products beside oneDNN's and OpenBLAS's on the networks' shapes, in GFLOP/s of the direct sum.
 * oneDNN gets its own layouts, packed weights and operands that are already rounded; ours start from floats. */
#include <dnnl.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/trial.h"
#include "base/machine.h"
#include "base/memory.h"
#include "tensor/cpu/cpu.h"
#include "tensor/cpu/openblas.h"

typedef struct {
    const char *name;
    int rows, columns, inputs, outputs, window;
} Shape;

static const Shape SHAPES[] = {
    {"convolution 64 to 96", 300, 300, 64, 96, 3},   {"convolution 128 to 192", 150, 150, 128, 192, 3},
    {"convolution 192 to 288", 75, 75, 192, 288, 3}, {"pair layer 128 to 256", 150, 150, 128, 256, 1},
    {"ESM-2 1280 to 5120", 1, 302, 1280, 5120, 1},
};

static const double SECONDS = 0.3;
static const Shape *current;

typedef struct {
    double began, lap, best;
} Clock;

/* As the condition of a loop: notes the best lap, until SECONDS have passed. */
static bool another_lap(Clock *clock) {
    double now = machine_seconds();
    *clock = clock->began ? (Clock){clock->began, now, fmin(clock->best, now - clock->lap)}
                          : (Clock){now, now, INFINITY};
    return now < clock->began + SECONDS;
}

static void our_layer(Trial *t) {
    const Shape *s = current;
    Tensor x = trial_normal(t, s->rows, s->columns, s->inputs);
    Linear layer = s->rows == 1 && t->c->backend->reads_bytes
                       ? trial_mapped_linear(t, s->outputs, s->inputs, nullptr)
                       : trial_coarse_linear(t, s->outputs, s->inputs, s->window);
    TIMED(t) {
        op_linear(t->c, x, &layer);
    }
}

static double ours(Precision precision) {
    Error error;
    Context c = context_create(cpu_create(nullptr, precision, &error));
    Trial trial = {&c, .time_limit = SECONDS};
    if (!c.backend)
        return NAN;
    bool ran = trial_run(&trial, &(Case){"", our_layer, ROUNDED, NO_GRADIENT}, &error);
    context_destroy(&c);
    c.backend->destroy(c.backend);
    return ran ? trial.seconds : NAN;
}

static dnnl_memory_t zeroed(dnnl_primitive_desc_t plan, dnnl_query_t what, dnnl_engine_t engine) {
    const dnnl_memory_desc_t *layout = dnnl_primitive_desc_query_md(plan, what, 0);
    dnnl_memory_t memory;
    void *data;
    dnnl_memory_create(&memory, layout, engine, DNNL_MEMORY_ALLOCATE); // NOLINT(performance-no-int-to-ptr)
    dnnl_memory_get_data_handle(memory, &data);
    memset(data, 0, dnnl_memory_desc_get_size(layout));
    return memory;
}

/* Infinite if oneDNN has no such kernel for this processor. */
static double onednn_with(const Shape *s, dnnl_data_type_t in, dnnl_data_type_t weights,
                          dnnl_alg_kind_t algorithm) {
    dnnl_memory_desc_t source, filter, result;
    dnnl_memory_desc_init_by_tag(&source, 4, (dnnl_dims_t){1, s->inputs, s->rows, s->columns}, in,
                                 dnnl_format_tag_any);
    dnnl_memory_desc_init_by_tag(&filter, 4, (dnnl_dims_t){s->outputs, s->inputs, s->window, s->window},
                                 weights, dnnl_format_tag_any);
    dnnl_memory_desc_init_by_tag(&result, 4, (dnnl_dims_t){1, s->outputs, s->rows, s->columns}, dnnl_f32,
                                 dnnl_format_tag_any);
    dnnl_dims_t strides = {1, 1}, padding = {s->window / 2, s->window / 2};
    dnnl_convolution_desc_t convolution;
    dnnl_engine_t engine;
    dnnl_primitive_desc_t plan;
    dnnl_engine_create(&engine, dnnl_cpu, 0);
    Clock clock = {.best = INFINITY};
    dnnl_convolution_forward_desc_init(&convolution, dnnl_forward_inference, algorithm, &source, &filter,
                                       nullptr, &result, strides, padding, padding);
    if (dnnl_primitive_desc_create(&plan, &convolution, nullptr, engine, nullptr) == dnnl_success) {
        dnnl_primitive_t primitive;
        dnnl_stream_t stream;
        dnnl_primitive_create(&primitive, plan);
        dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
        dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, zeroed(plan, dnnl_query_src_md, engine)},
                                       {DNNL_ARG_WEIGHTS, zeroed(plan, dnnl_query_weights_md, engine)},
                                       {DNNL_ARG_DST, zeroed(plan, dnnl_query_dst_md, engine)}};
        while (another_lap(&clock)) {
            dnnl_primitive_execute(primitive, stream, COUNT(arguments), arguments);
        }
        for (int k = 0; k < COUNT(arguments); k++)
            dnnl_memory_destroy(arguments[k].memory);
        dnnl_stream_destroy(stream);
        dnnl_primitive_destroy(primitive);
        dnnl_primitive_desc_destroy(plan);
    }
    dnnl_engine_destroy(engine);
    return clock.best;
}

static double onednn(const Shape *s, dnnl_data_type_t in, dnnl_data_type_t weights) {
    return fmin(onednn_with(s, in, weights, dnnl_convolution_direct),
                onednn_with(s, in, weights, dnnl_convolution_winograd));
}

/* A convolution's windows are taken as already unrolled. */
static double openblas(const Shape *s) {
    Error error;
    Sgemm sgemm = openblas_load(&error);
    int rows = s->rows * s->columns, depth = s->inputs * s->window * s->window, parts = omp_get_max_threads();
    if (!sgemm)
        return NAN;
    size_t count = (size_t)rows * depth + (size_t)depth * s->outputs + (size_t)rows * s->outputs;
    float *a = NEW(float, count), *b = a + (size_t)rows * depth, *out = b + (size_t)depth * s->outputs;
    Clock clock = {.best = INFINITY};
    memset(a, 0x3c, count * sizeof *a);
    while (another_lap(&clock)) {
#pragma omp parallel for
        for (int part = 0; part < parts; part++) {
            size_t first = (size_t)rows * part / parts;
            sgemm(BLAS_ROW_MAJOR, BLAS_AS_IS, BLAS_AS_IS, rows * (part + 1) / parts - (int)first, s->outputs,
                  depth, 1, a + first * depth, depth, b, s->outputs, 0, out + first * s->outputs, s->outputs);
        }
    }
    free(a);
    return clock.best;
}

int main() {
    machine_use_threads(0);
    puts("shape\tours mixed\tours f32\toneDNN int8\toneDNN bf16\toneDNN f32\tOpenBLAS f32");
    for (current = SHAPES; current < SHAPES + COUNT(SHAPES); current++) {
        const Shape *s = current;
        double seconds[] = {ours(PRECISION_MIXED),         ours(PRECISION_F32),
                            onednn(s, dnnl_u8, dnnl_s8),   onednn(s, dnnl_bf16, dnnl_bf16),
                            onednn(s, dnnl_f32, dnnl_f32), openblas(s)};
        printf("%s", s->name);
        for (int k = 0; k < COUNT(seconds); k++)
            printf("\t%.0f",
                   2e-9 * s->rows * s->columns * s->inputs * s->outputs * s->window * s->window / seconds[k]);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
