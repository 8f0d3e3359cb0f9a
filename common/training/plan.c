#include "training/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "tensor/ops.h"

enum { LORA_RESULT, LORA_BASE, LORA_DOWN, LORA_UP };
enum {
    STANDARD_WEIGHT,
    STANDARD_BIAS,
    STANDARD_OWN_WEIGHT,
    STANDARD_OWN_BIAS,
    STANDARD_MEAN,
    STANDARD_SHRINK,
    OPERANDS
};

struct Derivation {
    void (*derive)(Context *c, const Tensor *operands);
    char *names[OPERANDS];
};

static const char STANDARD[] = "standard/";

static void add_rule(Plan *plan, Rule rule) {
    plan->rules = memory_resize(plan->rules, plan->initial.count, sizeof rule);
    plan->rules[plan->initial.count - 1] = rule;
}

void plan_add(Plan *plan, const char *owner, Array array, Rule rule) {
    char *name = text_format("%s%s", owner, array.name);
    array.name = name;
    record_borrow(&plan->initial, array);
    add_rule(plan, rule);
    free(name);
}

/* A variable of new floats. */
static float *add_new(Plan *plan, const char *name, Array array, Rule rule, Error *error) {
    array.name = name;
    array.type = TYPE_F32;
    float *values = record_add(&plan->initial, array, error);
    if (values)
        add_rule(plan, rule);
    return values;
}

static void derive_lora(Context *c, const Tensor *x) {
    op_blend(c, &(Blend){.terms = {{x[LORA_BASE], 1}, {op_product(c, x[LORA_UP], x[LORA_DOWN]), 1}},
                         .into = x[LORA_RESULT]});
}

bool plan_add_lora(Plan *plan, const char *owner, Array array, int rank, Rule rule, uint64_t key,
                   Error *error) {
    int stem = (int)(strlen(array.name) - strlen("weight"));
    bool shared = *owner && record_find(&plan->initial, array.name);
    Derivation d = {derive_lora,
                    {text_format("%s%s", owner, array.name),
                     text_format("%s%s", shared ? "" : "base/", array.name),
                     text_format("%s%.*slora_A.weight", owner, stem, array.name),
                     text_format("%s%.*slora_B.weight", owner, stem, array.name)}};
    *APPEND(plan->derivations, plan->derivation_count) = d;
    plan_add(plan, owner, array, (Rule){METHOD_DERIVED, .rate = 0});
    Array down = array, up = {.rank = array.rank, .shape = {array.shape[0], rank, 1, 1}};
    down.shape[0] = rank;
    array.name = d.names[LORA_BASE];
    if (!shared)
        record_borrow(&plan->fixed, array);
    float *values = add_new(plan, d.names[LORA_DOWN], down, rule, error);
    float bound = 1 / sqrtf((float)array_count(&down) / (float)rank);
    for (size_t k = 0; values && k < array_count(&down); k++)
        values[k] = bound * (2 * random_uniform(random_bits(key, plan->derivation_count), k) - 1);
    return values && add_new(plan, d.names[LORA_UP], up, rule, error);
}

static void derive_standardised(Context *c, const Tensor *x) {
    Tensor weight = op_times(c, x[STANDARD_OWN_WEIGHT], x[STANDARD_SHRINK]);
    Tensor shift = view_swapped(op_sums(c, op_times(c, weight, x[STANDARD_MEAN])));
    op_copy_into(c, weight, x[STANDARD_WEIGHT]);
    op_blend(c, &(Blend){.terms = {{x[STANDARD_OWN_BIAS], 1}, {shift, -1}}, .into = x[STANDARD_BIAS]});
}

bool plan_add_standardised(Plan *plan, Array weight, Array bias, const float *mean, const float *deviation,
                           bool fresh, Rule rule, Error *error) {
    Derivation d = {derive_standardised,
                    {text_copy(weight.name), text_copy(bias.name), text_format("%s%s", STANDARD, weight.name),
                     text_format("%s%s", STANDARD, bias.name), text_format("mean/%s", weight.name),
                     text_format("shrink/%s", weight.name)}};
    *APPEND(plan->derivations, plan->derivation_count) = d;
    plan_add(plan, "", weight, (Rule){METHOD_DERIVED, .rate = 0});
    plan_add(plan, "", bias, (Rule){METHOD_DERIVED, .rate = 0});
    int64_t inputs = weight.shape[1];
    float *own = add_new(plan, d.names[STANDARD_OWN_WEIGHT], weight, rule, error),
          *own_bias = add_new(plan, d.names[STANDARD_OWN_BIAS], bias, rule, error),
          *means =
              record_add(&plan->fixed, (Array){d.names[STANDARD_MEAN], TYPE_F32, 1, {inputs}, nullptr}, error),
          *shrink = record_add(&plan->fixed, (Array){d.names[STANDARD_SHRINK], TYPE_F32, 1, {inputs}, nullptr},
                               error);
    if (!own || !own_bias || !means || !shrink)
        return false;
    array_to_floats(&weight, 0, array_count(&weight), own);
    array_to_floats(&bias, 0, array_count(&bias), own_bias);
    for (int k = 0; k < inputs; k++) {
        means[k] = mean[k];
        shrink[k] = 1 / deviation[k];
        for (int output = 0; !fresh && output < weight.shape[0]; output++) {
            own_bias[output] += own[output * inputs + k] * mean[k];
            own[output * inputs + k] *= deviation[k];
        }
    }
    return true;
}

bool plan_start(Plan *plan, Backend *backend, Error *error) {
    bool done = (plan->initial.count || error_set(error, "the model has no such part to train")) &&
                variables_create(&plan->variables, backend, &plan->initial, error) &&
                (!plan->fixed.count || variables_create(&plan->constants, backend, &plan->fixed, error));
    record_destroy(&plan->initial);
    record_destroy(&plan->fixed);
    return done;
}

void plan_destroy(Plan *plan) {
    for (int k = 0; k < plan->derivation_count; k++)
        for (int n = 0; n < OPERANDS; n++)
            free(plan->derivations[k].names[n]);
    free(plan->derivations);
    free(plan->rules);
    record_destroy(&plan->initial);
    record_destroy(&plan->fixed);
    variables_destroy(&plan->variables);
    variables_destroy(&plan->constants);
}

void plan_derive(Context *c, const Plan *plan) {
    for (const Derivation *d = plan->derivations; d < plan->derivations + plan->derivation_count; d++) {
        Tensor operands[OPERANDS];
        for (int n = 0; n < OPERANDS && d->names[n]; n++) {
            operands[n] = variables_find(&plan->variables, d->names[n]);
            operands[n] =
                tensor_given(operands[n]) ? operands[n] : variables_find(&plan->constants, d->names[n]);
        }
        Scope scope = context_scope(c);
        d->derive(c, operands);
        context_keep(c, scope, nullptr, 0);
    }
}

bool plan_collect_factors(const Plan *plan, const char *owner, const char *prefix, Record *lora, Error *error) {
    const Variables *v = &plan->variables;
    bool done = true;
    for (const Array *variable = v->arrays.arrays; done && variable < v->arrays.arrays + v->arrays.count;
         variable++)
        if (text_starts(variable->name, owner) && strstr(variable->name, ".lora_")) {
            char *name = text_format("%s%s", prefix, variable->name + strlen(owner));
            done = variables_download(v, variable, v->values, name, lora, error);
            free(name);
        }
    return done;
}

bool plan_collect(const Plan *plan, Record *weights, Error *error) {
    const Variables *v = &plan->variables;
    bool done = true;
    for (const Array *variable = v->arrays.arrays; done && variable < v->arrays.arrays + v->arrays.count;
         variable++)
        done = !record_find(weights, variable->name) ||
               variables_download(v, variable, v->values, variable->name, weights, error);
    return done;
}
