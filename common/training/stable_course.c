#include "training/stable_course.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const double LORA_RATE = 1e-4, WHOLE_RATE = 3e-3;

static bool check_parts(const TrainSettings *s, unsigned parts, Error *error) {
    if (parts != PART(TEXT_LORA) && parts != PART(VAE) && (parts & ~PART(UNET)) != PART(UNET_LORA))
        return error_set(error,
                         "for Stable Diffusion, --train takes text-lora, unet-lora, unet,unet-lora or vae");
    if ((parts == PART(TEXT_LORA)) != !!s->clip)
        return error_set(error,
                         "text-lora, and it alone, needs --clip: the folder of CLIP with its image encoder");
    if (parts == PART(TEXT_LORA) && s->batch < 2)
        return error_set(error, "text-lora tells chains apart, so it needs a --batch of two or more");
    if (s->features || s->warm_up || s->adapter_rate)
        return error_set(error, "--features, --warm-up and --adapter-rate are not for Stable Diffusion");
    return !s->loras.count ||
           (s->loras.count == 1 && parts & PART(UNET_LORA) && text_starts(s->loras.items[0], "text=")) ||
           error_set(error, "--lora takes text=PATH or text=none, and only with unet-lora");
}

/* The only LoRA that is read is the text encoder's, for the UNet's sake. */
static bool open_model(Trainer *t, Error *error) {
    StableCourse *p = t->state;
    const char *loras[] = {"dist=none", "omega=none", "theta=none", "phi=none",
                           t->settings->loras.count ? t->settings->loras.items[0] : "text=none"};
    bool reads_own = p->parts & PART(UNET_LORA) && !t->settings->loras.count;
    Settings settings = {.model = t->settings->model, .loras = {loras, COUNT(loras) - reads_own}};
    p->model = model_create(&settings, &(Record){}, t->context.backend);
    p->model->kind = &STABLE_GENERATOR;
    if (!p->model->kind->open(p->model, error))
        return false;
    Stable *s = p->model->stable;
    t->digest = p->model->generator.digest;
    return !s->loras[TEXT_LORA].path || lora_merge(&s->loras[TEXT_LORA], &s->text.weights, "", error);
}

static bool open_clip(Trainer *t, Error *error) {
    StableCourse *p = t->state;
    if (!checkpoint_open(&p->clip, t->settings->clip, "config.json", "model", error))
        return false;
    CheckpointPart vision = {.config = json_object_get(p->clip.config, "vision_config")};
    p->vision.stack.heads =
        (int)CLAMP(checkpoint_number(&vision, "num_attention_heads", 0, 12), 1, WIDEST_LAYER);
    p->vision.stack.activation = text_equal(checkpoint_text(&vision, "hidden_act", ""), "gelu")
                                     ? ACTIVATION_GELU
                                     : ACTIVATION_QUICK_GELU;
    t->digest = weights_join_digests(t->digest.hex, p->clip.digest.hex);
    return true;
}

/* The four projections of each attention. */
static bool plan_lora(Trainer *t, const Record *weights, const char *attention, const char *owner, Rule rule,
                      Error *error) {
    bool done = true;
    for (const Array *array = weights->arrays; done && array < weights->arrays + weights->count; array++)
        if (array->rank == 2 && strstr(array->name, attention) && text_ends(array->name, ".weight"))
            done =
                plan_add_lora(&t->plan, owner, *array, t->settings->rank, rule, trainer_key(t, "lora"), error);
    return done;
}

static bool plan_variables(Trainer *t, Error *error) {
    StableCourse *p = t->state;
    const Stable *s = p->model->stable;
    bool whole = p->parts & (PART(VAE) | PART(UNET));
    const Record *weights = p->parts & PART(VAE) ? &s->decoder.weights : &s->denoiser.weights;
    Rule rule = {whole ? METHOD_MUON : METHOD_ADAMW, .rate = t->settings->rate ? t->settings->rate
                                                             : whole           ? WHOLE_RATE
                                                                               : LORA_RATE};
    for (int k = 0; whole && k < weights->count; k++)
        plan_add(&t->plan, "", weights->arrays[k], rule);
    bool done = !(p->parts & PART(TEXT_LORA)) || plan_lora(t, &s->text.weights, ".self_attn.", "", rule, error);
    for (Plane map = 0; done && p->parts & PART(UNET_LORA) && map < MAPS; map++) {
        char *owner = stable_files_owner(map);
        rule.group = whole ? 0 : (int)map; /* so that each learns as it would alone */
        done = plan_lora(t, &s->denoiser.weights, ".transformer_blocks.0.attn", owner, rule, error);
        free(owner);
    }
    return done;
}

static bool open_stable(Trainer *t, Error *error) {
    StableCourse *p = t->state = NEW(StableCourse, 1);
    p->parts = train_parts(t->settings->train);
    if (!check_parts(t->settings, p->parts, error))
        return false;
    t->result = stable_files_result(t);
    t->terms[0] = p->parts & PART(TEXT_LORA) ? "contrast" : p->parts & PART(VAE) ? "pixels" : "noise";
    return open_model(t, error) && (!t->settings->clip || open_clip(t, error)) && plan_variables(t, error);
}

static void load_denoiser(StableCourse *p) {
    stable_unet_load(&p->model->stable->unet, &p->denoiser);
    for (Plane map = 0; map < MAPS; map++) {
        char *owner = stable_files_owner(map);
        p->denoiser.owner = owner;
        stable_unet_load_map(&p->model->stable->unet, &p->denoiser, map);
        p->denoiser.owner = nullptr;
        free(owner);
    }
}

static bool load_stable(Trainer *t, Error *error) {
    StableCourse *p = t->state;
    Stable *s = p->model->stable;
    Backend *backend = t->context.backend;
    p->text = p->parts & PART(TEXT_LORA) ? trainer_parameters(t, &s->text.weights)
                                         : parameters_create(backend, &s->text.weights);
    p->vae = p->parts & PART(VAE) ? trainer_parameters(t, &s->decoder.weights)
                                  : parameters_create(backend, &s->decoder.weights);
    p->denoiser = trainer_parameters(t, &s->denoiser.weights);
    p->seeing = trainer_parameters(t, &p->clip.weights);
    if (p->parts & PART(VAE))
        vae_load_decoder(&s->vae, &p->vae);
    else
        clip_load(&s->clip, &p->text);
    if (p->parts & PART(TEXT_LORA))
        clip_load_vision(&p->vision, &p->seeing);
    else
        vae_load_encoder(&s->vae, &p->vae);
    if (p->parts & PART(UNET_LORA))
        load_denoiser(p);
    return (parameters_check(&p->seeing, error) || error_prefix(error, "cannot load %s", t->settings->clip)) &&
           ((parameters_check(&p->text, error) && parameters_check(&p->vae, error) &&
             parameters_check(&p->denoiser, error)) ||
            error_prefix(error, "cannot load %s", t->settings->model));
}

static void refresh_stable(Trainer *t) {
    StableCourse *p = t->state;
    parameters_refresh(&t->context, &p->text);
    parameters_refresh(&t->context, &p->denoiser);
    parameters_refresh(&t->context, &p->vae);
}

static void close_stable(Trainer *t) {
    StableCourse *p = t->state;
    Parameters *all[] = {&p->text, &p->denoiser, &p->vae, &p->seeing};
    for (int k = 0; k < COUNT(all); k++)
        parameters_destroy(all[k]);
    checkpoint_close(&p->clip);
    model_destroy(p->model);
    free(p);
}

const Course STABLE_COURSE = {open_stable,     load_stable,       refresh_stable,
                              stable_step_run, stable_files_save, close_stable};
