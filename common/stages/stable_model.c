/* Opens and loads a Stable Diffusion folder. docs/stable-diffusion.md describes one. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "stages/model.h"
#include "stages/stable.h"

enum { USUAL_IMAGE_SIDE = 256, USUAL_STEPS = 50, LARGEST_LATENT_SIDE = 90, MOST_TIMESTEPS = 100000 };

static const char OWN_CONFIG[] = "tdfold.json";

static const char TEXT_EXPECTED[] = "{\"layer_norm_eps\": 1e-5}";
static const char DENOISER_EXPECTED[] =
    "{\"_class_name\": \"UNet2DConditionModel\", \"act_fn\": \"silu\", \"addition_embed_type\": null, "
    "\"class_embed_type\": null,"
    " \"num_class_embeds\": null, \"encoder_hid_dim\": null, \"time_cond_proj_dim\": null, "
    "\"time_embedding_type\": \"positional\","
    " \"time_embedding_act_fn\": null, \"timestep_post_act\": null, \"center_input_sample\": false, "
    "\"downsample_padding\": 1,"
    " \"dual_cross_attention\": false, \"only_cross_attention\": false, \"mid_block_scale_factor\": 1,"
    " \"mid_block_type\": \"UNetMidBlock2DCrossAttn\", \"resnet_time_scale_shift\": \"default\", "
    "\"attention_type\": \"default\"}";
static const char DECODER_EXPECTED[] =
    "{\"_class_name\": \"AutoencoderKL\", \"act_fn\": \"silu\", \"out_channels\": 3, \"shift_factor\": null}";
static const char SCHEDULER_EXPECTED[] =
    "{\"trained_betas\": null, \"clip_sample\": false, \"thresholding\": false, \"use_karras_sigmas\": false,"
    " \"rescale_betas_zero_snr\": false}";

static int whole_number(const CheckpointPart *part, const char *key, int n, int otherwise) {
    return (int)CLAMP(checkpoint_number(part, key, n, otherwise), 0, MOST_TIMESTEPS);
}

/* The place of the key's value in `choices`, which reads "a|b|c". Without the key it is the first. */
static bool choice(const CheckpointPart *part, const char *key, const char *choices, int *value, Error *error) {
    const char *text = checkpoint_text(part, key, nullptr);
    *value = 0;
    return !text || options_parse_choice(choices, text, value) ||
           error_set(error, "%s: '%s' must be one of %s", part->path, key, choices);
}

static bool read_schedule(Stable *s, Error *error) {
    const CheckpointPart *part = &s->scheduler;
    int scaled, velocity, spacing;
    if (!choice(part, "beta_schedule", "linear|scaled_linear", &scaled, error) ||
        !choice(part, "prediction_type", "epsilon|v_prediction", &velocity, error) ||
        !choice(part, "timestep_spacing", "usual|linspace|leading|trailing", &spacing, error))
        return false;
    s->schedule = (Schedule){.timesteps = whole_number(part, "num_train_timesteps", 0, 1000),
                             .offset = whole_number(part, "steps_offset", 0, 0),
                             .first_beta = checkpoint_number(part, "beta_start", 0, 1e-4),
                             .last_beta = checkpoint_number(part, "beta_end", 0, 0.02),
                             .scaled = scaled,
                             .ends_clean = whole_number(part, "set_alpha_to_one", 0, 1),
                             .velocity = velocity,
                             .spacing = spacing};
    bool sound = s->schedule.timesteps > 1 && MIN(s->schedule.first_beta, s->schedule.last_beta) > 0 &&
                 MAX(s->schedule.first_beta, s->schedule.last_beta) < 1;
    return sound || error_set(error, "%s does not describe a noise schedule", part->path);
}

static bool read_sizes(Stable *s, Error *error) {
    int activation, bins, scale = 1;
    if (!choice(&s->text, "hidden_act", "quick_gelu|gelu", &activation, error) ||
        !choice(&s->own, "bins", "authors|paper", &bins, error))
        return false;
    s->bins = bins;
    s->steps = CLAMP(whole_number(&s->own, "steps", 0, USUAL_STEPS), 1, SAMPLER_MOST_STEPS);
    s->clip.stack.heads = whole_number(&s->text, "num_attention_heads", 0, 8);
    s->clip.stack.activation = activation ? ACTIVATION_GELU : ACTIVATION_QUICK_GELU;
    for (int level = 0; level < STABLE_MOST_LEVELS;
         level++) { /* despite its name, the key holds the number of heads */
        s->unet.heads[level] = MAX(whole_number(&s->denoiser, "attention_head_dim", level, 8), 1);
        scale *= level && whole_number(&s->decoder, "block_out_channels", level, 0) ? 2 : 1;
    }
    s->unet.like = (GroupNorm){.groups = whole_number(&s->denoiser, "norm_num_groups", 0, 32),
                               .epsilon = (float)checkpoint_number(&s->denoiser, "norm_eps", 0, 1e-5)};
    s->unet.cosine_first = whole_number(&s->denoiser, "flip_sin_to_cos", 0, 1);
    s->unet.frequency_shift = checkpoint_number(&s->denoiser, "freq_shift", 0, 0);
    s->vae.like = (GroupNorm){.groups = whole_number(&s->decoder, "norm_num_groups", 0, 32), .epsilon = 1e-6f};
    s->vae.scaling = checkpoint_number(&s->decoder, "scaling_factor", 0, 0.18215);
    int side = whole_number(&s->own, "image_size", 0, USUAL_IMAGE_SIDE);
    s->side = side;
    s->latent_side = side / scale;
    return (side && side % scale == 0 && s->latent_side <= LARGEST_LATENT_SIDE) ||
           error_set(error, "the image size must be a multiple of %d, up to %d", scale,
                     scale * LARGEST_LATENT_SIDE);
}

static const char *lora_slot_name(int slot) {
    return slot == TEXT_LORA ? "text" : geometry_plane_name(slot);
}

/* Each is in the folder's lora/, unless the user names another, or none. */
static bool open_loras(Stable *s, const Model *model, Error *error) {
    const char *chosen[STABLE_LORAS] = {};
    for (int k = 0; k < model->lora_count; k++) {
        int slot = 0;
        while (slot < STABLE_LORAS && !text_equal(model->loras[k].slot, lora_slot_name(slot)))
            slot++;
        if (slot == STABLE_LORAS)
            return error_set(
                error,
                "for Stable Diffusion, --lora takes text, dist, omega, theta or phi, then =PATH or =none");
        chosen[slot] = model->loras[k].path;
    }
    bool done = true;
    for (int slot = 0; done && slot < STABLE_LORAS; slot++) {
        char *usual = text_format("%s/lora/%s", model->name, lora_slot_name(slot));
        if (!chosen[slot] && access(usual, F_OK) != 0)
            done = error_set(error, "there is no %s; to do without that LoRA, give --lora %s=none", usual,
                             lora_slot_name(slot));
        else if (!text_equal(chosen[slot], "none"))
            done = lora_open(&s->loras[slot], chosen[slot] ? chosen[slot] : usual, error);
        free(usual);
    }
    return done;
}

static bool open_stable(Model *model, Error *error) {
    Stable *s = model->stable = NEW(Stable, 1);
    const char *folder = model->name;
    s->parameters = parameters_create(model->backend, nullptr);
    model->generator.path = text_copy(folder);
    char *own = text_format("%s/%s", folder, OWN_CONFIG);
    bool has_own = access(own, F_OK) == 0;
    free(own);
    if (!checkpoint_open(&s->scheduler, folder, "scheduler/scheduler_config.json", nullptr, error))
        return error_prefix(error, "a model that is a folder must be a diffusers checkpoint");
    bool done =
        checkpoint_open(&s->text, folder, "text_encoder/config.json", "text_encoder/model", error) &&
        checkpoint_open(&s->denoiser, folder, "unet/config.json", "unet/diffusion_pytorch_model", error) &&
        checkpoint_open(&s->decoder, folder, "vae/config.json", "vae/diffusion_pytorch_model", error) &&
        (!has_own || checkpoint_open(&s->own, folder, OWN_CONFIG, nullptr, error)) &&
        checkpoint_expect(&s->text, TEXT_EXPECTED, error) &&
        checkpoint_expect(&s->denoiser, DENOISER_EXPECTED, error) &&
        checkpoint_expect(&s->decoder, DECODER_EXPECTED, error) &&
        checkpoint_expect(&s->scheduler, SCHEDULER_EXPECTED, error) && read_schedule(s, error) &&
        read_sizes(s, error) && open_loras(s, model, error);
    const CheckpointPart *parts[] = {&s->text, &s->denoiser, &s->decoder, &s->scheduler, &s->own};
    Digest *digest = &model->generator.digest;
    for (int k = 0; k < COUNT(parts); k++)
        *digest = weights_join_digests(digest->hex, parts[k]->digest.hex);
    for (int slot = 0; slot < STABLE_LORAS; slot++)
        *digest = weights_join_digests(digest->hex, s->loras[slot].digest.hex);
    return done;
}

/* A map's merged weights last only while they are packed. */
static bool load_maps(Stable *s, Error *error) {
    bool done = true;
    for (Plane map = 0; done && map < MAPS; map++) {
        Record merged = {};
        for (int k = 0; k < s->denoiser.weights.count; k++)
            record_borrow(&merged, s->denoiser.weights.arrays[k]);
        done = !s->loras[map].path || lora_merge(&s->loras[map], &merged, ".transformer_blocks.0.attn", error);
        s->parameters.record = &merged;
        if (done)
            stable_unet_load_map(&s->unet, &s->parameters, map);
        s->parameters.record = nullptr;
        record_destroy(&merged);
    }
    return done;
}

static bool load_noise(Stable *s, const char *path, Error *error) {
    return !path || (safetensors_map(path, &s->noise, error) &&
                     ((s->noise.count == 1 && array_type_is_real(s->noise.arrays->type) &&
                       (uintptr_t)s->noise.arrays->data % 4 == 0) ||
                      error_set(error, "%s must hold one tensor of floats", path)));
}

static bool load_stable(Model *model, Stage stage, const Settings *settings, Error *error) {
    Stable *s = model->stable;
    Parameters *p = &s->parameters;
    CheckpointPart *part = stage == STAGE_ENCODE    ? &s->text
                           : stage == STAGE_DIFFUSE ? &s->denoiser
                                                    : &s->decoder;
    p->record = &part->weights;
    if (stage == STAGE_ENCODE) {
        if (s->loras[TEXT_LORA].path && !lora_merge(&s->loras[TEXT_LORA], &part->weights, "", error))
            return false;
        clip_load(&s->clip, p);
    } else if (stage == STAGE_DIFFUSE) {
        if (!load_noise(s, settings->diffuse.noise, error))
            return false;
        stable_unet_load(&s->unet, p);
        if (!load_maps(s, error))
            return false;
    } else {
        vae_load_decoder(&s->vae, p);
    }
    return parameters_check(p, error) || error_prefix(error, "cannot load the weights beside %s", part->path);
}

static void close_stable(Model *model) {
    Stable *s = model->stable;
    CheckpointPart *parts[] = {&s->text, &s->denoiser, &s->decoder, &s->scheduler, &s->own};
    for (int k = 0; k < COUNT(parts); k++)
        checkpoint_close(parts[k]);
    for (int slot = 0; slot < STABLE_LORAS; slot++)
        lora_close(&s->loras[slot]);
    parameters_destroy(&s->parameters);
    record_destroy(&s->noise);
    free(s);
}

const Generator STABLE_GENERATOR = {
    open_stable, load_stable, close_stable, {stable_encode, stable_diffuse, stable_decode}};
