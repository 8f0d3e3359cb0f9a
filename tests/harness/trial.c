#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "tensor/bytes.h"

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

Tensor trial_normal(Trial *t, int rows, int columns, int channels) {
    Tensor host = view_memory(NULL, TYPE_F32, rows, columns, channels);
    host.data = NEW(float, tensor_count(host));
    if (!t->c->rehearsing)
        fill(t, host.data, tensor_count(host), 0, 1);
    Tensor x = context_upload(t->c, host);
    free(host.data);
    return x;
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
}

Norm trial_norm(Trial *t, int channels) {
    name_weights(t, add_weights(t, (Array){.rank = 1, .shape = {channels}}, 1, 0.2f));
    return parameters_norm(&t->parameters, "");
}

Linear trial_linear(Trial *t, int outputs, int inputs, int height, int width) {
    Array weight = {.rank = 4, .shape = {outputs, inputs, height, width}};
    name_weights(t, add_weights(t, weight, 0, 1 / sqrtf((float)(inputs * height * width))));
    return parameters_linear(&t->parameters, "");
}

Linear trial_mapped_linear(Trial *t, int outputs, int inputs) {
    Array weight = add_weights(t, (Array){.rank = 2, .shape = {outputs, inputs}}, 0, 1 / sqrtf((float)inputs));
    Array layout = bytes_layout(outputs, inputs), column = {.rank = 1, .shape = {outputs}}, sums = column;
    sums.type = TYPE_I32;
    if (t->c->backend->reads_bytes)
        bytes_round(&weight, add(t, ".bytes", layout), add(t, ".scales", column), add(t, ".sums", sums));
    else
        name_weights(t, weight);
    return parameters_mapped_linear(&t->parameters, "");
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
    context_keep(t->c, t->scope, NULL, 0);
    t->lap = machine_seconds();
    return context_is_live(t->c) && now - t->began < t->time_limit;
}

void trial_result(Trial *t, Tensor result) {
    if (t->repeats > 1)
        return;
    Context *c = t->c;
    Scope scope = context_scope(c);
    Record view = {0};
    context_to_record(c, result.type == TYPE_F32 ? op_contiguous(c, result) : result,
                      (Array){"result", .rank = 1, .shape = {tensor_count(result)}}, &view);
    if (view.count) {
        Error error;
        Array array = view.arrays[0];
        array.name = NUMBERED("result", t->results.count);
        memcpy(record_add(&t->results, array, &error), view.arrays[0].data, array_bytes(&array));
    }
    record_destroy(&view);
    context_keep(c, scope, NULL, 0);
}

static bool pass(Trial *t, const Case *which, Error *error) {
    t->draws = t->repeats = 0;
    t->parameters = parameters_create(t->c->backend, &t->weights);
    which->run(t);
    bool done = parameters_check(&t->parameters, error) && context_check(t->c, error);
    parameters_destroy(&t->parameters);
    record_destroy(&t->weights);
    return done;
}

bool trial_run(Trial *t, const Case *which, Error *error) {
    context_rehearse(t->c);
    return pass(t, which, error) && context_reserve(t->c, error) && pass(t, which, error);
}

void trial_destroy(Trial *t) {
    record_destroy(&t->results);
}
