/* A model's files and networks. Each part is loaded when a stage first needs it. */
#pragma once

#include "formats/weights.h"
#include "networks/diffusion.h"
#include "networks/egnn.h"
#include "stages/settings.h"

#define DEFAULT_MODEL "esm2-650m"

typedef struct {
    char *path; /* NULL until it is open */
    Record record;
    Digest digest;
    Parameters parameters;
} ModelFile;

typedef struct {
    char *name; /* a shipped model's name, or a whole path */
    Backend *backend;
    ModelFile generator, folder, language;
    bool loaded[STAGES];

    bool has_language;
    int steps, noisy_steps; /* the defaults */
    Esm esm;
    Adapter adapter;
    Encoder encoder;
    UNet unet;
    Decoder decoder;
    Scl scl;
    Egnn egnn;
} Model;

/* What records call the model that a user's NAME|PATH means, and the file that holds it. Both are for free().
 */
char *model_name(const char *given);
char *model_path(const char *name, Error *error);

Model *model_create(const char *name, Backend *backend);
void model_destroy(Model *model);

/* `cache` is where language models are, or NULL for the default. After a failure, destroy the model. */
bool model_load(Model *model, Stage stage, const char *cache, Error *error);

/* The weights that a loaded stage uses, and the metadata that holds their digest in its records. */
const ModelFile *model_file(const Model *model, Stage stage);
const char *model_digest_key(Stage stage);
