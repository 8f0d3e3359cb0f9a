#include "training/trainer.h"

#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/random.h"
#include "stages/model.h"
#include "tensor/device.h"
#include "tensor/ops.h"
#include "tensor/tape.h"

/* A batch's geometries and labels wait on the host; the networks' own need is known from their rehearsal. */
static bool check_batch(const Trainer *t, Error *error) {
    enum { BYTES_PER_PAIR = 72 };
    int longest = 0;
    for (int k = 0; k < t->data.training.count; k++)
        longest = MAX(longest, t->data.training.items[k].length);
    double need = BYTES_PER_PAIR * pow(MIN(longest, t->settings->crop), 2) * t->settings->batch,
           available = (double)machine_free_memory();
    return need < available ||
           error_set(error, "a batch needs %.2f GB of memory, and %.2f GB are free: lower --batch or --crop",
                     1e-9 * need, 1e-9 * available);
}

bool trainer_open(Trainer *t, const TrainSettings *settings, Error *error) {
    *t = (Trainer){settings, .course = model_is_folder(settings->model) ? &STABLE_COURSE : &PAIR_COURSE};
    machine_use_threads(settings->threads);
    t->context = context_create(device_open(settings->device, settings->precision, error));
    return t->context.backend && dataset_load(&t->data, settings, error) && check_batch(t, error) &&
           t->course->open(t, error) && plan_start(&t->plan, t->context.backend, error) &&
           optimiser_create(&t->optimiser, &t->plan, error) && t->course->load(t, error);
}

void trainer_close(Trainer *t) {
    Backend *backend = t->context.backend;
    if (!backend)
        return;
    if (t->state)
        t->course->close(t);
    optimiser_destroy(&t->optimiser);
    plan_destroy(&t->plan);
    dataset_destroy(&t->data);
    context_destroy(&t->context);
    backend->destroy(backend);
    free(t->result);
}

bool trainer_perform(Trainer *t, Work *work, void *argument, Error *error) {
    context_rehearse(&t->context);
    work(t, argument);
    if (!context_reserve(&t->context, error))
        return false;
    work(t, argument);
    return context_check(&t->context, error);
}

static void prepare(Trainer *t, void *) {
    plan_derive(&t->context, &t->plan);
    t->course->refresh(t);
    op_clear(&t->context, t->plan.variables.gradients, t->plan.variables.count);
}

bool trainer_prepare(Trainer *t, Error *error) {
    return trainer_perform(t, prepare, nullptr, error);
}

Parameters trainer_parameters(const Trainer *t, const Record *weights) {
    Parameters p = parameters_create(t->context.backend, weights);
    p.differentiable = true;
    p.variables = &t->plan.variables;
    return p;
}

uint64_t trainer_key(const Trainer *t, const char *purpose) {
    uint64_t key = t->settings->seed;
    while (*purpose)
        key = random_bits(key, *purpose++);
    return key;
}

Draw *trainer_draw(const Trainer *t, int step) {
    Draw *draws = NEW(Draw, t->settings->batch);
    for (int k = 0; k < t->settings->batch; k++) {
        uint64_t key = random_bits(random_bits(trainer_key(t, "batches"), step), k);
        draws[k] = (Draw){dataset_draw(&t->data, random_bits(key, 0)), random_bits(key, 1)};
    }
    return draws;
}

void trainer_record(Trainer *t, const Batch *batch) {
    const Variables *v = &t->plan.variables;
    if (batch->learning)
        tape_begin(&t->context, v->values, v->gradients, v->count);
}

void trainer_backward(Trainer *t) {
    if (t->context.tape)
        tape_backward(&t->context);
}

static void update(Trainer *t, void *rate_share) {
    Scope scope = context_scope(&t->context);
    trainer_record(t, &(Batch){.learning = true});
    plan_derive(&t->context, &t->plan);
    trainer_backward(t);
    context_keep(&t->context, scope, nullptr, 0);
    optimiser_step(&t->context, &t->optimiser, *(double *)rate_share);
}

bool trainer_update(Trainer *t, double rate_share, Error *error) {
    bool done = trainer_perform(t, update, &rate_share, error);
    t->optimiser.steps++;
    return done;
}

Tensor trainer_new_terms(Trainer *t) {
    return op_zeros(&t->context, 1, MOST_TERMS, 1);
}

void trainer_add_terms(Trainer *t, Tensor terms, Batch *batch) {
    float values[MOST_TERMS] = {};
    if (context_is_live(&t->context))
        t->context.backend->download(t->context.backend, values, terms.data, sizeof values);
    for (int k = 0; k < MOST_TERMS; k++)
        batch->terms[k] += values[k];
}
