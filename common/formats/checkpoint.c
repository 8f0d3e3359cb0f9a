#include "formats/checkpoint.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/lora.h"

static bool open_weights(CheckpointPart *part, const char *folder, const char *name, Error *error) {
    char *whole = text_format("%s/%s.safetensors", folder, name),
         *half = text_format("%s/%s.fp16.safetensors", folder, name);
    bool done = weights_open(access(whole, F_OK) != 0 && access(half, F_OK) == 0 ? half : whole, &part->file,
                             &part->digest, error);
    for (int k = 0; done && k < part->file.count; k++) {
        Array array = part->file.arrays[k];
        array.name = lora_bare_name(array.name);
        record_borrow(&part->weights, array);
    }
    free(half);
    free(whole);
    return done;
}

bool checkpoint_open(CheckpointPart *part, const char *folder, const char *config, const char *weights,
                     Error *error) {
    *part = (CheckpointPart){.path = text_format("%s/%s", folder, config)};
    json_error_t cause;
    struct stat status;
    if (stat(part->path, &status) == 0 && !S_ISREG(status.st_mode)) /* a record may name any folder */
        return error_set(error, "cannot read %s: it is not a regular file", part->path);
    part->config = json_load_file(part->path, 0, &cause);
    if (!part->config && cause.line > 0)
        return error_set(error, "cannot read %s, line %d: %s", part->path, cause.line, cause.text);
    if (!json_is_object(part->config))
        return error_set(error, "cannot read %s: %s", part->path,
                         part->config ? "it is no JSON object" : cause.text);
    if (weights && !open_weights(part, folder, weights, error))
        return false;
    char *text = json_dumps(part->config, JSON_SORT_KEYS);
    part->digest = weights_join_digests(part->digest.hex, text);
    free(text);
    return true;
}

void checkpoint_close(CheckpointPart *part) {
    record_destroy(&part->weights);
    record_destroy(&part->file);
    json_decref(part->config);
    free(part->path);
    *part = (CheckpointPart){};
}

double checkpoint_number(const CheckpointPart *part, const char *key, int n, double otherwise) {
    json_t *value = json_object_get(part->config, key);
    value = json_is_array(value) ? json_array_get(value, n) : value;
    double number = json_is_boolean(value) ? json_is_true(value) : json_number_value(value);
    if (json_is_number(value) || json_is_boolean(value) ||
        (json_is_string(value) && text_to_real(json_string_value(value), &number)))
        return number;
    if (value && !json_is_null(value))
        error_report("%s: '%s' is not a number, so it is taken as %g", part->path, key, otherwise);
    return otherwise;
}

const char *checkpoint_text(const CheckpointPart *part, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(part->config, key));
    return text ? text : otherwise;
}

bool checkpoint_expect(const CheckpointPart *part, const char *expected, Error *error) {
    json_t *all = json_loads(expected, 0, nullptr), *wanted;
    const char *key;
    bool fits = true;
    json_object_foreach(all, key, wanted) {
        json_t *value = json_object_get(part->config, key);
        bool numbers = json_is_number(value) && json_is_number(wanted);
        if (value &&
            !(numbers ? json_number_value(value) == json_number_value(wanted) : json_equal(value, wanted)))
            fits = error_set(error, "%s: its '%s' is not that of Stable Diffusion 1.x", part->path, key);
    }
    json_decref(all);
    return fits;
}
