#include "formats/lora.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

/* The endings of a LoRA's two factors: [rank, inputs] and [outputs, rank]. */
static const char *const ENDINGS[][2] = {{".lora_A.weight", ".lora_B.weight"},
                                         {".lora.down.weight", ".lora.up.weight"}};

const char *lora_bare_name(const char *name) {
    static const char *const PREFIXES[] = {"base_model.model.", "unet.", "text_encoder.", "text_model.",
                                           "esm."};
    for (int k = 0; k < COUNT(PREFIXES); k++)
        name += text_starts(name, PREFIXES[k]) ? strlen(PREFIXES[k]) : 0;
    return name;
}

/* peft's options, whose keys diffusers prefixes. */
static bool read_options(Lora *lora, json_t *options, Error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(options, key, value) {
        const char *name = lora_bare_name(key);
        if (text_equal(name, "lora_alpha"))
            lora->alpha = json_number_value(value);
        if (text_equal(name, "lora_alpha") && !json_is_number(value))
            return error_set(error, "the lora_alpha of %s is not a number", lora->path);
        lora->by_root = lora->by_root || (text_equal(name, "use_rslora") && json_is_true(value));
        if (text_equal(name, "alpha_pattern") && json_object_size(value))
            return error_set(error, "%s has an alpha for each layer, which is not supported", lora->path);
    }
    return json_is_object(options) || error_set(error, "cannot read the configuration of %s", lora->path);
}

bool lora_open(Lora *lora, const char *path, Error *error) {
    struct stat status;
    bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *adapter = text_format("%s/adapter_model.safetensors", path);
    *lora =
        (Lora){.path = !folder                      ? text_copy(path)
                       : access(adapter, F_OK) == 0 ? text_copy(adapter)
                                                    : text_format("%s/pytorch_lora_weights.safetensors", path)};
    free(adapter);
    if (!weights_open(lora->path, &lora->record, &lora->digest, error))
        return false;
    bool peft = text_ends(lora->path, "adapter_model.safetensors");
    char *beside = text_format("%.*sconfig.json",
                               peft ? (int)(strlen(lora->path) - strlen("model.safetensors")) : 0, lora->path);
    json_t *options = peft
                          ? json_load_file(beside, 0, nullptr)
                          : json_loads(record_get_or(&lora->record, "lora_adapter_metadata", "{}"), 0, nullptr);
    bool done = read_options(lora, options, error);
    char *scaling = text_format("%g %d", lora->alpha, lora->by_root);
    lora->digest = weights_join_digests(lora->digest.hex, scaling);
    free(scaling);
    free(beside);
    json_decref(options);
    return done;
}

void lora_close(Lora *lora) {
    record_destroy(&lora->record);
    free(lora->path);
    *lora = (Lora){};
}

static bool add_product(const Lora *lora, Record *weights, Array base, const Array *down, const Array *up,
                        Error *error) {
    size_t rank = down->rank ? down->shape[0] : 0, outputs = base.rank ? base.shape[0] : 0;
    size_t inputs = outputs ? array_count(&base) / outputs : 0;
    if (!rank || !inputs || array_count(down) != rank * inputs || up->rank < 2 ||
        (size_t)up->shape[0] != outputs || array_count(up) != outputs * rank)
        return error_set(error, "%s was made for a '%s' of another size", lora->path, base.name);
    Array sum = base;
    sum.type = TYPE_F32;
    float *values = record_add(weights, sum, error);
    if (!values)
        return false;
    float *factor = NEW(float, rank *inputs);
    array_to_floats(down, 0, rank * inputs, factor);
    double scale = lora->alpha == 0 ? 1 : lora->alpha / (lora->by_root ? sqrt((double)rank) : (double)rank);
#pragma omp parallel for
    for (size_t output = 0; output < outputs; output++) {
        float *row = values + output * inputs;
        array_to_floats(&base, output * inputs, inputs, row);
        for (size_t r = 0; r < rank; r++) {
            float weight = (float)(scale * array_value(up, output * rank + r));
            for (size_t k = 0; k < inputs; k++)
                row[k] += weight * factor[r * inputs + k];
        }
    }
    free(factor);
    return true;
}

/* Merges the pair that `part` is the first factor of, and passes over the second. */
static bool merge_part(const Lora *lora, const Array *part, Record *weights, const char *only, Error *error) {
    for (int k = 0; k < 2 * COUNT(ENDINGS); k++) {
        if (!text_ends(part->name, ENDINGS[k / 2][k % 2]))
            continue;
        int length = (int)(strlen(part->name) - strlen(ENDINGS[k / 2][k % 2]));
        char *other = text_format("%.*s%s", length, part->name, ENDINGS[k / 2][!(k % 2)]),
             *target = text_format("%.*s.weight", length, part->name);
        const Array *partner = record_find(&lora->record, other),
                    *base = record_find(weights, lora_bare_name(target));
        bool done = partner && base && strstr(target, only)
                        ? k % 2 || add_product(lora, weights, *base, part, partner, error)
                        : error_set(error, "%s: '%s' %s", lora->path, part->name,
                                    !partner ? "lacks its other factor"
                                             : "is for a layer that this model has not, or cannot adapt");
        free(target);
        free(other);
        return done;
    }
    return error_set(error, "%s: '%s' is not a factor of a plain LoRA", lora->path, part->name);
}

bool lora_merge(const Lora *lora, Record *weights, const char *only, Error *error) {
    int used = 0;
    for (const Array *part = lora->record.arrays; part < lora->record.arrays + lora->record.count; part++) {
        const char *name = lora_bare_name(part->name);
        if (text_starts(name, "vision_model.") || text_starts(name, "visual_projection.") ||
            text_starts(name, "text_projection."))
            continue;
        if (!merge_part(lora, part, weights, only, error))
            return false;
        used++;
    }
    return used || error_set(error, "%s adapts nothing in this model", lora->path);
}

Lora lora_part(const Lora *lora, const char *start, bool matching) {
    Lora part = *lora;
    part.record = (Record){};
    for (int k = 0; k < lora->record.count; k++)
        if (text_starts(lora_bare_name(lora->record.arrays[k].name), start) == matching)
            record_borrow(&part.record, lora->record.arrays[k]);
    return part;
}

bool lora_adapts(const Lora *lora, const char *array_name) {
    size_t stem = strlen(array_name) - strlen("weight");
    for (int k = 0; text_ends(array_name, ".weight") && k < lora->record.count; k++)
        if (strncmp(lora_bare_name(lora->record.arrays[k].name), array_name, stem) == 0)
            return true;
    return false;
}
