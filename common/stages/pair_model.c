/* Opens and loads a model of our own generator. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/lora.h"
#include "stages/decode.h"
#include "stages/language.h"
#include "stages/model.h"

static bool merge_lora(ModelFile *file, const LoraChoice *choice, Error *error) {
    if (choice->slot)
        return error_set(error, "--lora %s=... is for Stable Diffusion; this model takes --lora PATH",
                         choice->slot);
    Lora lora;
    bool done = lora_open(&lora, choice->path, error) && lora_merge(&lora, &file->record, "", error);
    file->digest = weights_join_digests(file->digest.hex, lora.digest.hex);
    lora_close(&lora);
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
        if (!merge_lora(file, &model->loras[k], error))
            return false;
    return true;
}

static bool load_language(Model *model, const char *cache, Error *error) {
    LanguageFiles files;
    ModelFile *file = &model->language;
    bool done = language_locate(&files, &model->generator.record, cache, error) ||
                error_prefix(error, "%s", model->generator.path);
    if (done && !language_open(&files, model->backend->reads_bytes, false, &file->record, error)) {
        Error cause = *error;
        bool fetched = access(files.folder, F_OK) == 0;
        done = error_set(error, "the model %s needs %s, %s%s. Run: tdf-fetch %s%s%s%s", model->name,
                         files.repository, fetched ? "but " : "which has not been fetched",
                         fetched ? cause.message : "", cache ? "--cache " : "", cache ? cache : "",
                         cache ? " " : "", model->name);
    }
    if (done) {
        file->path = text_copy(files.folder);
        file->parameters = parameters_create(model->backend, &file->record);
        esm_load(&model->esm, &file->parameters);
        adapter_load(&model->adapter, &model->generator.parameters);
        done = model_check_file(file, error);
    }
    language_destroy(&files);
    return done;
}

static bool load_pair(Model *model, Stage stage, const Settings *settings, Error *error) {
    Parameters *p = &model->generator.parameters;
    if (stage == STAGE_ENCODE) {
        if (model->has_language && !load_language(model, settings->encode.cache, error))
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
}

const Generator PAIR_GENERATOR = {open_pair, load_pair, close_pair, {encode_run, diffuse_run, decode_run}};
