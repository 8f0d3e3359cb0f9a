#include "stages/model.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

static const char ENDING[] = ".safetensors", FOLDER_TENSOR[] = "folder.scl.fuse.weight";

static bool is_path(const char *name) {
    return strchr(name, '/') || text_ends(name, ENDING);
}

/* What records call the model that a user's NAME|PATH means. */
static char *model_name(const char *given) {
    char *whole = is_path(given) ? realpath(given, nullptr) : nullptr;
    return whole ? whole : text_copy(given);
}

char *model_path(const char *name, Error *error) {
    if (is_path(name))
        return text_copy(name);
    const char *own = getenv("TDFOLD_MODELS");
    char *shipped = machine_beside_program("../share/tdfold/models"), *path = nullptr;
    const char *folders[] = {own && *own ? own : shipped, shipped};
    for (int k = 0; k < COUNT(folders) && (!path || access(path, F_OK) != 0); k++) {
        free(path);
        path = text_format("%s/%s%s", folders[k], name, ENDING);
    }
    if (access(path, F_OK) != 0) {
        error_set(error,
                  "there is no model named '%s' in %s; those that ship are " DEFAULT_MODEL
                  ", esm2-35m and base",
                  name, folders[0]);
        free(path);
        path = nullptr;
    }
    free(shipped);
    return path;
}

bool model_is_folder(const char *name) {
    struct stat status;
    return is_path(name) && stat(name, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A line of the list: [SLOT=]PATH, where a slot is a word. */
static LoraChoice parse_lora(const char *text, size_t length) {
    size_t word = strspn(text, "abcdefghijklmnopqrstuvwxyz");
    size_t start = word < length && text[word] == '=' ? word + 1 : 0;
    char *given = text_format("%.*s", (int)(length - start), text + start);
    char *whole = text_equal(given, "none") ? nullptr : realpath(given, nullptr);
    LoraChoice choice = {start ? text_format("%.*s", (int)word, text) : nullptr,
                         whole ? whole : text_copy(given)};
    free(given);
    return choice;
}

static void add_loras(Model *model, const char *list) {
    for (list += strspn(list, "\n"); *list; list += strspn(list, "\n")) {
        LoraChoice choice = parse_lora(list, strcspn(list, "\n"));
        *APPEND(model->loras, model->lora_count) = choice;
        char *longer = text_format("%s%s%s%s%s", model->lora_list, *model->lora_list ? "\n" : "",
                                   choice.slot ? choice.slot : "", choice.slot ? "=" : "", choice.path);
        free(model->lora_list);
        model->lora_list = longer;
        list += strcspn(list, "\n");
    }
}

Model *model_create(const Settings *settings, const Record *record, Backend *backend) {
    Model *model = NEW(Model, 1);
    model->name = model_name(settings->model ? settings->model : record_get_or(record, "model", DEFAULT_MODEL));
    model->backend = backend;
    model->lora_list = text_copy("");
    for (int k = 0; k < settings->loras.count; k++)
        add_loras(model, settings->loras.items[k]);
    if (!settings->loras.count && text_equal(model->name, record_get(record, "model")))
        add_loras(model, record_get_or(record, "lora", ""));
    return model;
}

void model_close_file(ModelFile *file) {
    parameters_destroy(&file->parameters);
    record_destroy(&file->record);
    free(file->path);
}

void model_destroy(Model *model) {
    if (!model)
        return;
    if (model->kind)
        model->kind->close(model);
    model_close_file(&model->generator);
    model_close_file(&model->folder);
    for (int k = 0; k < model->lora_count; k++) {
        free(model->loras[k].slot);
        free(model->loras[k].path);
    }
    free(model->loras);
    free(model->lora_list);
    free(model->name);
    free(model);
}

bool model_open_file(const Model *model, ModelFile *file, char *path, Error *error) {
    file->path = path;
    file->parameters = parameters_create(model->backend, &file->record);
    return path && weights_open(path, &file->record, &file->digest, error);
}

bool model_check_file(const ModelFile *file, Error *error) {
    return parameters_check(&file->parameters, error) || error_prefix(error, "cannot load %s", file->path);
}

char *model_folder_path(const char *name, Error *error) {
    char *own = model_is_folder(name) ? text_format("%s/", name) : model_path(name, error);
    Record record = {};
    bool readable = own && (model_is_folder(own) || safetensors_map(own, &record, error));
    bool inside = record_find(&record, FOLDER_TENSOR);
    record_destroy(&record);
    if (readable && inside)
        return own;
    const char *slash = readable ? strrchr(own, '/') : nullptr;
    char *beside = text_format("%.*sfolder%s", slash ? (int)(slash - own) + 1 : 0, slash ? own : "", ENDING);
    free(own);
    if (readable && access(beside, F_OK) == 0)
        return beside;
    free(beside);
    return readable ? model_path("folder", error) : nullptr;
}

static bool load_stage(Model *model, Stage stage, const Settings *settings, Error *error) {
    if (stage < STAGE_SCL) {
        bool opened = model->kind;
        if (!opened)
            model->kind = model_is_folder(model->name) ? &STABLE_GENERATOR : &PAIR_GENERATOR;
        return (opened || model->kind->open(model, error)) && model->kind->load(model, stage, settings, error);
    }
    ModelFile *file = &model->folder;
    if (!file->path && !model_open_file(model, file, model_folder_path(model->name, error), error))
        return false;
    if (stage == STAGE_SCL)
        scl_load(&model->scl, &file->parameters);
    else
        egnn_load(&model->egnn, &file->parameters);
    return model_check_file(file, error);
}

bool model_load(Model **current, const Settings *settings, const Record *record, Backend *backend,
                Error *error) {
    Model *wanted = model_create(settings, record, backend);
    bool same = *current && text_equal((*current)->name, wanted->name) &&
                text_equal((*current)->lora_list, wanted->lora_list);
    model_destroy(same ? wanted : *current);
    Model *model = *current = same ? *current : wanted;
    for (Stage stage = (Stage)kind_of(record); stage <= settings->last; stage++) {
        if (!model->loaded[stage] && !load_stage(model, stage, settings, error)) {
            model_destroy(model);
            *current = nullptr;
            return false;
        }
        model->loaded[stage] = true;
    }
    return true;
}

const ModelFile *model_file(const Model *model, Stage stage) {
    return stage < STAGE_SCL ? &model->generator : &model->folder;
}

const char *model_digest_key(Stage stage) {
    return stage < STAGE_SCL ? "digest" : "folder_digest";
}
