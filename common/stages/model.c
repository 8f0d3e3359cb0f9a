#include "stages/model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "stages/language.h"

static const char ENDING[] = ".safetensors";

static bool is_path(const char *name) {
    return strchr(name, '/') || text_ends(name, ENDING);
}

char *model_name(const char *given) {
    char *whole = is_path(given) ? realpath(given, NULL) : NULL;
    return whole ? whole : text_copy(given);
}

char *model_path(const char *name, Error *error) {
    if (is_path(name))
        return text_copy(name);
    const char *own = getenv("TDFOLD_MODELS");
    char *shipped = machine_beside_program("../share/tdfold/models"), *path = NULL;
    const char *folders[] = {own && *own ? own : shipped, shipped};
    for (int k = 0; k < COUNT(folders) && (!path || access(path, F_OK) != 0); k++) {
        free(path);
        path = text_format("%s/%s%s", folders[k], name, ENDING);
    }
    if (access(path, F_OK) != 0) {
        error_set(error, "there is no model named '%s' in %s; those that ship are " DEFAULT_MODEL " and base",
                  name, folders[0]);
        free(path);
        path = NULL;
    }
    free(shipped);
    return path;
}

Model *model_create(const char *name, Backend *backend) {
    Model *model = NEW(Model, 1);
    model->name = text_copy(name);
    model->backend = backend;
    return model;
}

void model_destroy(Model *model) {
    if (!model)
        return;
    ModelFile *files[] = {&model->generator, &model->folder, &model->language};
    for (int k = 0; k < COUNT(files); k++) {
        parameters_destroy(&files[k]->parameters);
        record_destroy(&files[k]->record);
        free(files[k]->path);
    }
    free(model->name);
    free(model);
}

static bool open_file(const Model *model, ModelFile *file, char *path, Error *error) {
    file->path = path;
    file->parameters = parameters_create(model->backend, &file->record);
    return path && weights_open(path, &file->record, &file->digest, error);
}

static bool open_generator(Model *model, Error *error) {
    ModelFile *file = &model->generator;
    if (file->path)
        return true;
    if (!open_file(model, file, model_path(model->name, error), error))
        return false;
    model->has_language = adapter_exists(&file->record);
    if (model->has_language)
        file->digest =
            weights_join_digests(file->digest.hex, record_get_or(&file->record, "language_files", ""));
    model->steps = parameters_setting(&file->parameters, "steps", 3, SAMPLER_MOST_STEPS);
    model->noisy_steps = parameters_setting(&file->parameters, "noisy_steps", 10, SAMPLER_MOST_STEPS);
    return true;
}

/* The model's own file if it holds a folder, else folder.safetensors beside it, else the one that ships. */
static char *folder_path(const Model *model, Error *error) {
    char *own = model_path(model->name, error);
    Record record = {0};
    bool readable = own && safetensors_map(own, &record, error),
         inside = record_find(&record, "folder.scl.fuse.weight");
    record_destroy(&record);
    if (readable && inside)
        return own;
    const char *slash = readable ? strrchr(own, '/') : NULL;
    char *beside = text_format("%.*sfolder%s", slash ? (int)(slash - own) + 1 : 0, slash ? own : "", ENDING);
    free(own);
    if (readable && access(beside, F_OK) == 0)
        return beside;
    free(beside);
    return readable ? model_path("folder", error) : NULL;
}

static bool check(const ModelFile *file, Error *error) {
    return parameters_check(&file->parameters, error) || error_prefix(error, "cannot load %s", file->path);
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
        done = check(file, error);
    }
    language_destroy(&files);
    return done;
}

bool model_load(Model *model, Stage stage, const char *cache, Error *error) {
    if (model->loaded[stage])
        return true;
    ModelFile *file = (ModelFile *)model_file(model, stage);
    if (!(stage < STAGE_SCL ? open_generator(model, error)
                            : file->path || open_file(model, file, folder_path(model, error), error)))
        return false;
    if (stage == STAGE_ENCODE && model->has_language && !load_language(model, cache, error))
        return false;
    if (stage == STAGE_DIFFUSE && !model_load(model, STAGE_DECODE, cache, error)) /* each step is decoded */
        return false;
    switch (stage) {
    case STAGE_ENCODE: encoder_load(&model->encoder, &file->parameters); break;
    case STAGE_DIFFUSE: unet_load(&model->unet, &file->parameters); break;
    case STAGE_DECODE: decoder_load(&model->decoder, &file->parameters); break;
    case STAGE_SCL: scl_load(&model->scl, &file->parameters); break;
    default: egnn_load(&model->egnn, &file->parameters);
    }
    model->loaded[stage] = true;
    return check(file, error);
}

const ModelFile *model_file(const Model *model, Stage stage) {
    return stage < STAGE_SCL ? &model->generator : &model->folder;
}

const char *model_digest_key(Stage stage) {
    return stage < STAGE_SCL ? "digest" : "folder_digest";
}
