#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "tensor/bytes.h"
#include "tensor/tape.h"

float trial_uniform(Trial *t) {
    return random_uniform(0, t->draws++);
}

/* The sum of two uniform numbers: close enough to normal, and quick. */
static void fill(Trial *t, float *values, size_t count, float mean, float deviation) {
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = random_bits(0, t->draws++);
        values[k] = mean + deviation * sqrtf(6) * (random_fraction(bits) + random_fraction(bits >> 32) - 1);
    }
}

float trial_direction(int variable, size_t place) {
    return random_bits(variable + 1, place) & 1 ? 1 : -1;
}

enum { MOST_VARIABLE_FLOATS = 1 << 21 };

/* Its values, on the device. */
static float *add_variable(Trial *t, Array array) {
    Variables *v = &t->variables;
    const Array *last = v->arrays.count ? &v->arrays.arrays[v->arrays.count - 1] : nullptr;
    float *values = array.data;
    for (size_t k = 0; v->arrays.count == t->nudged && k < array_count(&array); k++)
        values[k] += t->nudge * trial_direction(t->nudged, k);
    array.data = last ? (float *)last->data + ROUND_UP(array_count(last), CLEAR_UNIT) : v->values;
    v->backend->upload(v->backend, array.data, values, array_bytes(&array));
    record_borrow(&v->arrays, array);
    op_clear(t->c, variables_part(v, &array, v->gradients).data, ROUND_UP(array_count(&array), CLEAR_UNIT));
    return array.data;
}

static Tensor input(Trial *t, int rows, int columns, int channels, bool variable) {
    Tensor host = view_memory(nullptr, TYPE_F32, rows, columns, channels), x = host;
    host.data = NEW(float, tensor_count(host));
    if (!t->c->rehearsing)
        fill(t, host.data, tensor_count(host), 0, 1);
    if (variable)
        x.data = add_variable(
            t,
            (Array){NUMBERED("input", t->variables.arrays.count), TYPE_F32, 1, {tensor_count(x)}, host.data});
    else
        x = context_upload(t->c, host);
    free(host.data);
    return x;
}

Tensor trial_normal(Trial *t, int rows, int columns, int channels) {
    return input(t, rows, columns, channels, t->mode != VALUES);
}

Tensor trial_constant(Trial *t, int rows, int columns, int channels) {
    return input(t, rows, columns, channels, false);
}

Tensor trial_planar(Trial *t, int rows, int columns, int channels) {
    Tensor x = trial_normal(t, rows, columns, channels);
    return op_copy_into(t->c, x, context_new_planar(t->c, rows, columns, channels));
}

Tensor trial_integers(Trial *t, Type type, int rows, int columns, int channels, int least, int most) {
    Tensor host = view_memory(NEW(int32_t, (size_t)rows * columns * channels), type, rows, columns, channels);
    for (int64_t k = 0; k < tensor_count(host); k++) {
        int32_t value = least + (int32_t)(random_bits(0, t->draws++) % (most - least + 1));
        memcpy((char *)host.data + k * array_type_size(type), &value, array_type_size(type));
    }
    Tensor x = context_upload(t->c, host);
    free(host.data);
    return x;
}

static void *add(Trial *t, const char *suffix, Array array) {
    Error error;
    char *name = text_format("%s%s", t->parameters.prefix, suffix);
    array.name = name;
    void *data = record_add(&t->weights, array, &error);
    free(name);
    return data;
}

static Array add_weights(Trial *t, Array weight, float mean, float deviation) {
    parameters_enter(&t->parameters, "layer%d", t->weights.count);
    weight.data = NEW(float, array_count(&weight));
    record_own(&t->weights, (Storage){weight.data, 0});
    fill(t, weight.data, array_count(&weight), mean, deviation);
    fill(t, add(t, ".bias", (Array){.rank = 1, .shape = {weight.shape[0]}}), weight.shape[0], 0, 0.3f);
    return weight;
}

static void name_weights(Trial *t, Array weight) {
    memcpy(add(t, ".weight", weight), weight.data, array_bytes(&weight));
    for (int k = t->weights.count - 2; t->mode == ALL_GRADIENTS && k < t->weights.count; k++)
        add_variable(t, t->weights.arrays[k]); /* the bias, and these */
}

static Linear ready(Trial *t, Linear layer) {
    bool recording = tape_pause(t->c);
    if (tensor_given(layer.weights))
        variables_pack(t->c, &layer);
    tape_resume(t->c, recording);
    return layer;
}

Norm trial_norm(Trial *t, int channels) {
    name_weights(t, add_weights(t, (Array){.rank = 1, .shape = {channels}}, 1, 0.2f));
    return parameters_norm(&t->parameters, "");
}

static void name_layer(Trial *t, int outputs, int inputs, int height, int width) {
    Array weight = {.rank = 4, .shape = {outputs, inputs, height, width}};
    name_weights(t, add_weights(t, weight, 0, 1 / sqrtf((float)(inputs * height * width))));
}

Linear trial_linear(Trial *t, int outputs, int inputs, int height, int width) {
    name_layer(t, outputs, inputs, height, width);
    return ready(t, parameters_linear(&t->parameters, ""));
}

Linear trial_symmetric_window(Trial *t, int outputs, int inputs) {
    name_weights(t, add_weights(t, (Array){.rank = 4, .shape = {outputs, inputs, 3, 3}}, 0, 0.1f));
    return ready(t, parameters_symmetric_window(&t->parameters, ""));
}

Linear trial_coarse_linear(Trial *t, int outputs, int inputs, int side) {
    name_layer(t, outputs, inputs, side, side);
    return ready(t, parameters_coarse_linear(&t->parameters, ""));
}

Linear trial_mapped_linear(Trial *t, int outputs, int inputs, const float *row) {
    Array weight = add_weights(t, (Array){.rank = 2, .shape = {outputs, inputs}}, 0, 1 / sqrtf((float)inputs));
    for (int k = 0; row && k < outputs; k++)
        memcpy((float *)weight.data + k * inputs, row, inputs * sizeof *row);
    Array layout = bytes_layout(outputs, inputs), column = {.rank = 1, .shape = {outputs}}, sums = column;
    sums.type = TYPE_I32;
    if (t->c->backend->reads_bytes && t->mode == VALUES)
        bytes_round(&weight, add(t, ".bytes", layout), add(t, ".scales", column), add(t, ".sums", sums));
    else
        name_weights(t, weight);
    return ready(t, parameters_mapped_linear(&t->parameters, ""));
}

static void wait_for_device(Context *c) {
    char byte;
    if (context_is_live(c) && !c->backend->on_host)
        c->backend->download(c->backend, &byte, c->memory, 1);
}

/* The first lap keeps its results, and is timed only if it is the only one. */
bool trial_lap(Trial *t) {
    wait_for_device(t->c);
    double now = machine_seconds();
    if (t->repeats++ == 0) {
        t->scope = context_scope(t->c);
        t->began = t->lap = now;
        return true;
    }
    t->seconds = t->repeats <= 3 ? now - t->lap : fmin(t->seconds, now - t->lap);
    context_keep(t->c, t->scope, nullptr, 0);
    t->lap = machine_seconds();
    bool again = context_is_live(t->c) && now - t->began < t->time_limit;
    t->repeats = again ? t->repeats : 0; /* a case may have several statements */
    return again;
}

static void keep_result(Trial *t, Tensor result) {
    Context *c = t->c;
    Scope scope = context_scope(c);
    Record view = {};
    context_to_record(c, result.type == TYPE_F32 ? op_contiguous(c, result) : result,
                      (Array){"result", .rank = 1, .shape = {tensor_count(result)}}, &view);
    if (view.count) {
        Error error;
        Array array = view.arrays[0];
        array.name = NUMBERED("result", t->results.count);
        memcpy(record_add(&t->results, array, &error), view.arrays[0].data, array_bytes(&array));
    }
    record_destroy(&view);
    context_keep(c, scope, nullptr, 0);
}

static double total_of(Trial *t, Tensor x) {
    Record host = {};
    double sum = 0;
    context_to_record(t->c, x, (Array){"x", .rank = 1, .shape = {tensor_count(x)}}, &host);
    for (int64_t k = 0; host.count && k < tensor_count(x); k++)
        sum += array_value(host.arrays, k);
    record_destroy(&host);
    return sum;
}

void trial_result(Trial *t, Tensor result) {
    if (t->mode == VALUES && t->repeats <= 1)
        keep_result(t, result);
    if (t->mode == VALUES || result.type != TYPE_F32)
        return;
    bool recording = tape_pause(t->c);
    Tensor weights = trial_constant(t, result.shape[0], result.shape[1], result.shape[2]);
    t->objective += total_of(t, op_times(t->c, result, weights));
    tape_add(t->c, result, weights, 1);
    tape_resume(t->c, recording);
}

void trial_loss(Trial *t, Tensor total) {
    if (t->mode == VALUES)
        trial_result(t, total);
    t->objective += total_of(t, total);
}

static bool pass(Trial *t, const Case *which, Error *error) {
    Variables *v = &t->variables;
    t->draws = t->repeats = 0;
    t->parameters = parameters_create(t->c->backend, &t->weights);
    t->parameters.differentiable = t->mode != VALUES;
    t->parameters.variables = t->mode != VALUES ? v : nullptr;
    if (t->mode != VALUES)
        tape_begin(t->c, v->values, v->gradients, v->count);
    which->run(t);
    if (t->mode != VALUES)
        tape_backward(t->c);
    for (int k = 0; k < v->arrays.count; k++)
        keep_result(t, variables_part(v, &v->arrays.arrays[k], v->gradients));
    bool done = parameters_check(&t->parameters, error) && context_check(t->c, error);
    parameters_destroy(&t->parameters);
    record_destroy(&t->weights);
    record_destroy(&v->arrays);
    return done;
}

bool trial_run(Trial *t, const Case *which, Error *error) {
    Variables *v = &t->variables;
    *v = (Variables){t->c->backend, .count = MOST_VARIABLE_FLOATS};
    if (t->mode != VALUES &&
        !((v->values = variables_new_block(v, error)) && (v->gradients = variables_new_block(v, error))))
        return false;
    context_rehearse(t->c);
    return pass(t, which, error) && context_reserve(t->c, error) && pass(t, which, error);
}

void trial_destroy(Trial *t) {
    record_destroy(&t->results);
    variables_destroy(&t->variables);
}
