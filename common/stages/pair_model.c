/* Opens and loads a model of our own generator. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/lora.h"
#include "stages/decode.h"
#include "stages/language.h"
#include "stages/model.h"

/* Each part of a LoRA is for the generator's own file, or for its language model. */
static bool open_lora(Model *model, const LoraChoice *choice, Error *error) {
    if (choice->slot)
        return error_set(error, "--lora %s=... is for Stable Diffusion; this model takes --lora PATH",
                         choice->slot);
    ModelFile *file = &model->generator;
    Lora *lora = APPEND(model->text_loras, model->text_lora_count);
    if (!lora_open(lora, choice->path, error))
        return false;
    file->digest = weights_join_digests(file->digest.hex, lora->digest.hex);
    Lora own = lora_part(lora, ESM_LAYERS, false);
    bool done = (model->has_language && own.record.count < lora->record.count)
                    ? !own.record.count || lora_merge(&own, &file->record, "", error)
                    : lora_merge(lora, &file->record, "", error);
    record_destroy(&own.record);
    return done;
}

static bool open_pair(Model *model, Error *error) {
    ModelFile *file = &model->generator;
    if (!model_open_file(model, file, model_path(model->name, error), error))
        return false;
    model->has_language = adapter_exists(&file->record);
    if (model->has_language)
        file->digest =
            weights_join_digests(file->digest.hex, record_get_or(&file->record, "language_files", ""));
    model->steps = parameters_setting(&file->parameters, "steps", 3, SAMPLER_MOST_STEPS);
    model->noisy_steps = parameters_setting(&file->parameters, "noisy_steps", 10, SAMPLER_MOST_STEPS);
    for (int k = 0; k < model->lora_count; k++)
        if (!open_lora(model, &model->loras[k], error))
            return false;
    return true;
}

/* The layers that a LoRA changes are read as floats, in the place of the prepared ones. */
static bool adapt_language(Model *model, const Lora *lora, const char *cache, Error *error) {
    Record *originals = &model->adapted_language;
    Lora part = lora_part(lora, ESM_LAYERS, true);
    bool done =
        !part.record.count || ((originals->count || language_load(model->name, &model->generator.record, cache,
                                                                  false, originals, nullptr, error)) &&
                               lora_merge(&part, originals, "", error));
    for (int k = 0; done && k < originals->count; k++)
        if (lora_adapts(&part, originals->arrays[k].name))
            record_borrow(&model->language.record, originals->arrays[k]);
    record_destroy(&part.record);
    return done;
}

static bool load_language(Model *model, const char *cache, Error *error) {
    ModelFile *file = &model->language;
    if (!language_load(model->name, &model->generator.record, cache, model->backend->reads_bytes, &file->record,
                       &file->path, error))
        return false;
    for (int k = 0; k < model->text_lora_count; k++)
        if (!adapt_language(model, &model->text_loras[k], cache, error))
            return false;
    file->parameters = parameters_create(model->backend, &file->record);
    esm_load(&model->esm, &file->parameters);
    adapter_load(&model->adapter, &model->generator.parameters);
    return model_check_file(file, error);
}

static bool load_fusion(Model *model, Error *error) {
    ModelFile *file = &model->fusion_file;
    if (!model_open_file(model, file, model_path("fusion", error), error))
        return false;
    if (!text_equal(record_get(&file->record, "fusion_for"), model->generator.digest.hex)) {
        model_close_file(file);
        *file = (ModelFile){};
        return true;
    }
    fusion_load(&model->fusion, &file->parameters);
    return model_check_file(file, error);
}

static bool load_pair(Model *model, Stage stage, const Settings *settings, Error *error) {
    Parameters *p = &model->generator.parameters;
    if (stage == STAGE_ENCODE) {
        if (model->has_language &&
            !(load_language(model, settings->encode.cache, error) && load_fusion(model, error)))
            return false;
        encoder_load(&model->encoder, p);
    } else if (stage == STAGE_DIFFUSE) {
        if (settings->diffuse.guidance || settings->diffuse.noise)
            return error_set(error, "--guidance and --noise are for Stable Diffusion, not for the model %s",
                             model->name);
        unet_load(&model->unet, p);
    }
    if (stage != STAGE_ENCODE && !model->decoder.out.outputs) /* each step of the diffusion is decoded too */
        decoder_load(&model->decoder, p);
    return model_check_file(&model->generator, error);
}

static void close_pair(Model *model) {
    model_close_file(&model->language);
    model_close_file(&model->fusion_file);
    record_destroy(&model->adapted_language);
    for (int k = 0; k < model->text_lora_count; k++)
        lora_close(&model->text_loras[k]);
    free(model->text_loras);
}

const Generator PAIR_GENERATOR = {open_pair, load_pair, close_pair, {encode_run, diffuse_run, decode_run}};
