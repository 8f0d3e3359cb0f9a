/* Stable Diffusion's three losses: the paper's equations 4 and 1, and the VAE's. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "tensor/ops.h"
#include "tensor/ops_loss.h"
#include "tensor/tape.h"

#include "training/stable_course.h"

static const float EMPTY_PROMPTS = 0.1f; /* their share; guidance needs them */

/* These keep the latents near unit size, and the decoder tolerant of a denoiser's errors. */
static const float LATENT_NOISE = 0.1f, LATENT_WEIGHT = 1e-3f;

typedef struct {
    Batch *batch;
    const Drawing *drawings;
} Task;

static Tensor picture_of(Context *c, const Stable *s, const Drawing *d, int map) {
    return context_upload(
        c, view_memory(d->pictures + (size_t)map * s->side * s->side * 3, TYPE_F32, s->side, s->side, 3));
}

/* Each sequence should be nearest to one of its own maps, and that map to it. */
static void contrast(Trainer *t, void *argument) {
    const Task *task = argument;
    const StableCourse *p = t->state;
    Context *c = &t->context;
    int count = task->batch->count, side = p->vision.side;
    Tensor terms = trainer_new_terms(t),
           images = context_new(c, TYPE_F32, 1, count, p->vision.projection.outputs);
    Tensor texts = op_new_like(c, images);
    float (*own)[2] = memory_new(count, sizeof *own);
    for (int k = 0; k < count; k++) {
        size_t map = task->drawings[k].map;
        op_copy_into(c, clip_see(c, &p->vision, task->drawings[k].pictures + map * side * side * 3),
                     view_slice(images, 1, k, 1));
        own[k][0] = (float)k;
        own[k][1] = 0.5f / (float)count;
    }
    trainer_record(t, task->batch);
    for (int k = 0, end; k < count; k++) {
        Scope scope = context_scope(c);
        Tensor states = clip_run_alone(c, &p->model->stable->clip, task->drawings[k].example.sequence, &end);
        op_copy_into(c, op_linear(c, view_slice(states, 1, end, 1), &p->vision.text_projection),
                     view_slice(texts, 1, k, 1));
        context_keep(c, scope, nullptr, 0);
    }
    Tensor logits = op_matmul(
        c, (Matmul){op_unit(c, texts), view_swapped(op_unit(c, images)), .scale = p->vision.sharpness});
    Tensor targets = context_upload(c, view_memory(own, TYPE_F32, 1, count, 2));
    op_cross_entropy(c, logits, targets, 1, view_slice(terms, 1, 0, 1));
    op_cross_entropy(c, view_swapped(logits), targets, 1, view_slice(terms, 1, 0, 1));
    trainer_backward(t);
    trainer_add_terms(t, terms, task->batch);
    free(own);
}

static Tensor latents_of(Context *c, const Stable *s, const Drawing *d) {
    int side = s->latent_side;
    Tensor latents = context_new(c, TYPE_F32, MAPS * side, side, s->unet.first.inputs);
    for (int map = 0; map < MAPS; map++) {
        Scope scope = context_scope(c);
        op_copy_into(c, vae_encode(c, &s->vae, picture_of(c, s, d, map)),
                     view_slice(latents, 0, map * side, side));
        context_keep(c, scope, nullptr, 0);
    }
    return latents;
}

/* The sum over the maps of each one's mean squared error. */
static void denoise(Trainer *t, void *argument) {
    const Task *task = argument;
    const Drawing *d = task->drawings;
    const Stable *s = ((StableCourse *)t->state)->model->stable;
    Context *c = &t->context;
    int end;
    NoiseLevel level = stable_diffusion_level(&s->schedule, d->timestep);
    float alpha = (float)level.alpha, sigma = (float)level.sigma;

    Tensor terms = trainer_new_terms(t),
           prompt = clip_run_alone(c, &s->clip, d->without_prompt ? "" : d->example.sequence, &end);
    Tensor clean = latents_of(c, s, d);
    Tensor noise = op_noise(c, clean.shape[0], clean.shape[1], clean.shape[2], d->noise_key, 1);
    Tensor noisy = op_blend(c, &(Blend){.terms = {{clean, alpha}, {noise, sigma}}});
    Tensor target =
        s->schedule.velocity ? op_blend(c, &(Blend){.terms = {{noise, alpha}, {clean, -sigma}}}) : noise;
    StablePrompt *read = NEW(StablePrompt, 1);
    trainer_record(t, task->batch);
    stable_unet_read(c, &s->unet, prompt, read);
    Images predicted = stable_unet_run(c, &s->unet, (Images){noisy, MAPS}, d->timestep, read);
    op_squared_error(c, predicted.x, target, (float)MAPS / (float)(tensor_count(target) * task->batch->count),
                     view_slice(terms, 1, 0, 1));
    trainer_backward(t);
    trainer_add_terms(t, terms, task->batch);
    free(read);
}

static void reconstruct(Trainer *t, void *argument) {
    const Task *task = argument;
    const Drawing *d = task->drawings;
    const Stable *s = ((StableCourse *)t->state)->model->stable;
    Context *c = &t->context;
    Tensor terms = trainer_new_terms(t), total = view_slice(terms, 1, 0, 1);
    Tensor image = picture_of(c, s, d, d->map);
    trainer_record(t, task->batch);
    Tensor latent = vae_encode(c, &s->vae, image);
    Tensor noise = op_noise(c, latent.shape[0], latent.shape[1], latent.shape[2], d->noise_key, LATENT_NOISE);
    op_squared_error(c, vae_decode(c, &s->vae, op_add(c, latent, noise)), image,
                     1 / (float)(tensor_count(image) * task->batch->count), total);
    op_squared_error(c, latent, (Tensor){}, LATENT_WEIGHT / (float)(tensor_count(latent) * task->batch->count),
                     total);
    trainer_backward(t);
    trainer_add_terms(t, terms, task->batch);
}

Drawing stable_step_draw(const Trainer *t, Draw draw, bool learning) {
    const StableCourse *p = t->state;
    const Stable *s = p->model->stable;
    Drawing d = {example_plain(draw.sample, t->settings->crop, learning ? random_bits(draw.key, 0) : 0),
                 .side = p->parts & PART(TEXT_LORA) ? p->vision.side : s->side,
                 .map = (int)(random_bits(draw.key, 1) % MAPS),
                 .timestep = (int)(random_bits(draw.key, 2) % s->schedule.timesteps),
                 .without_prompt = learning && random_uniform(draw.key, 3) < EMPTY_PROMPTS,
                 .noise_key = random_bits(draw.key, 4)};
    d.pictures = NEW(float, (size_t)MAPS *d.side *d.side * 3);
    pictures_draw(&d.example.geometry, d.pictures, d.side, s->bins);
    return d;
}

void stable_step_destroy(Drawing *drawing) {
    example_destroy(&drawing->example);
    free(drawing->pictures);
}

bool stable_step_run(Trainer *t, Batch *batch, Error *error) {
    unsigned parts = ((const StableCourse *)t->state)->parts;
    bool together = parts & PART(TEXT_LORA), done = true;
    Drawing *drawings = NEW(Drawing, batch->count);
    for (int k = 0; k < batch->count; k++)
        drawings[k] = stable_step_draw(t, batch->draws[k], batch->learning);
    Work *work = together ? contrast : parts & PART(VAE) ? reconstruct : denoise;
    for (int k = 0; done && k < (together ? 1 : batch->count); k++)
        done = trainer_perform(t, work, &(Task){batch, drawings + k}, error);
    for (int k = 0; k < batch->count; k++)
        stable_step_destroy(&drawings[k]);
    free(drawings);
    return done;
}
