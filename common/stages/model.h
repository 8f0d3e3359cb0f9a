/* A model's files and networks. Each part is loaded when a stage first needs it. */
#pragma once

#include "formats/lora.h"
#include "networks/diffusion.h"
#include "networks/egnn.h"
#include "networks/fusion.h"
#include "stages/generator.h"

#define DEFAULT_MODEL "esm2-650m"

typedef struct {
    char *path; /* nullptr until it is open */
    Record record;
    Digest digest;
    Parameters parameters;
} ModelFile;

typedef struct {
    char *slot; /* which of Stable Diffusion's five it is, or nullptr */
    char *path; /* or "none" */
} LoraChoice;

struct Model {
    char *name; /* a shipped model's name, or a whole path */
    LoraChoice *loras;
    int lora_count;
    char *lora_list; /* the same, as records hold it: a line for each */
    Backend *backend;
    bool loaded[STAGES];
    const Generator *kind; /* nullptr until one of its stages is loaded */
    ModelFile generator, folder;
    Scl scl;
    Egnn egnn;

    struct Stable *stable; /* Stable Diffusion's networks; the rest is our own generator's */
    ModelFile language;
    Lora *text_loras; /* every LoRA, kept for its part in the language model */
    int text_lora_count;
    Record adapted_language;
    bool has_language;
    int steps, noisy_steps; /* the defaults */
    Esm esm;
    Adapter adapter;
    ModelFile fusion_file; /* empty unless it was fitted for this generator */
    Fusion fusion;
    Encoder encoder;
    UNet unet;
    Decoder decoder;
};

/* The file that a user's NAME|PATH means, for free(). */
char *model_path(const char *name, Error *error);
bool model_is_folder(const char *name); /* of Stable Diffusion */

/* The file with a model's folder network: its own, else folder.safetensors beside it, else the one that ships.
 */
char *model_folder_path(const char *name, Error *error);

/* The model that the settings or else the record name, with nothing open yet. */
Model *model_create(const Settings *settings, const Record *record, Backend *backend);

/* Makes `*current`, which may be nullptr, the model that the settings or else the record name, with every stage
 * loaded that the record has still to pass. After a failure it is nullptr. */
bool model_load(Model **current, const Settings *settings, const Record *record, Backend *backend,
                Error *error);
void model_destroy(Model *model);

/* For the generators. The first takes `path` over, and fails if it is nullptr. */
bool model_open_file(const Model *model, ModelFile *file, char *path, Error *error);
bool model_check_file(const ModelFile *file, Error *error); /* after loading from it */
void model_close_file(ModelFile *file);

/* The weights that a loaded stage uses, and the metadata that holds their digest in its records. */
const ModelFile *model_file(const Model *model, Stage stage);
const char *model_digest_key(Stage stage);
