#include "stages/language.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/stream.h"
#include "formats/weights.h"
#include "networks/esm.h"
#include "tensor/bytes.h"

static const char PREPARED[] = "prepared-1.safetensors"; /* the number is that of bytes.h's layout */
static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

/* A model file is anyone's, and these become parts of paths and addresses. */
static bool is_plain_name(const char *name, size_t length) {
    return length > 0 && length < 128 && *name != '.' && strspn(name, NAME_CHARACTERS) >= length;
}

static bool parse_files(LanguageFiles *language, const char *list) {
    for (list += strspn(list, " "); *list; list += strspn(list, " ")) {
        size_t length = strcspn(list, "=");
        if (!is_plain_name(list, length) || !list[length] ||
            strspn(list + length + 1, "0123456789abcdef") != SHA256_HEX)
            return false;
        LanguageFile *file = APPEND(language->files, language->count);
        *file = (LanguageFile){.name = text_format("%.*s", (int)length, list)};
        memcpy(file->sha256, list + length + 1, SHA256_HEX);
        list += length + 1 + SHA256_HEX;
    }
    return language->count > 0;
}

static char *cache_folder(const char *given) {
    const char *own = given ? given : getenv("TDFOLD_CACHE"), *shared = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    if (own && *own)
        return text_copy(own);
    if (shared && *shared)
        return text_format("%s/tdfold", shared);
    return home && *home ? text_format("%s/.cache/tdfold", home) : nullptr;
}

bool language_locate(LanguageFiles *language, const Record *model, const char *cache, Error *error) {
    *language = (LanguageFiles){record_get_or(model, "language", ""),
                                .revision = record_get_or(model, "language_revision", "main")};
    const char *list = record_get_or(model, "language_files", ""), *slash = strchr(language->repository, '/');
    if (!slash || !is_plain_name(language->repository, slash - language->repository) ||
        !is_plain_name(slash + 1, strlen(slash + 1)) ||
        !is_plain_name(language->revision, strlen(language->revision)) || !parse_files(language, list))
        return error_set(error, "its metadata lacks a valid 'language' and 'language_files' (see tdf(5))");
    char *root = cache_folder(cache);
    if (!root)
        return error_set(error, "there is no folder for its language model: set TDFOLD_CACHE or HOME");
    language->folder =
        text_format("%s/%s-%.8s", root, slash + 1, weights_join_digests(language->repository, list).hex);
    free(root);
    return true;
}

void language_destroy(LanguageFiles *language) {
    for (int k = 0; k < language->count; k++)
        free(language->files[k].name);
    free(language->files);
    free(language->folder);
    *language = (LanguageFiles){};
}

/* Joins the original files of weights in one record, whose `stamps` lists their sizes and times. */
static bool map_originals(const LanguageFiles *language, Record *weights, Error *error) {
    bool done = true;
    for (int k = 0; done && k < language->count; k++) {
        if (!text_ends(language->files[k].name, ".safetensors"))
            continue;
        char *path = text_format("%s/%s", language->folder, language->files[k].name);
        Record shard = {};
        struct stat status = {};
        stat(path, &status);
        record_set(weights, "stamps", "%s%lld@%lld.%09ld ", record_get_or(weights, "stamps", ""),
                   (long long)status.st_size, (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        done = safetensors_map(path, &shard, error);
        for (int n = 0; done && n < shard.count; n++) {
            Array array = shard.arrays[n];
            array.name += text_starts(array.name, "esm.") ? strlen("esm.") : 0;
            if (!text_starts(array.name, "lm_head.") && !strstr(array.name, "position_"))
                record_borrow(weights, array);
        }
        while (shard.storage_count)
            record_own(weights, shard.storage[--shard.storage_count]);
        record_destroy(&shard);
        free(path);
    }
    return done;
}

/* ESM-1b and ESM-1v have the same shapes, and other mathematics. */
static bool read_heads(const LanguageFiles *language, int *heads, Error *error) {
    char *path = text_format("%s/config.json", language->folder);
    json_t *config = json_load_file(path, 0, nullptr);
    const char *positions = nullptr;
    int dropout = 0, norm_before = json_is_true(json_object_get(config, "emb_layer_norm_before"));
    json_unpack(config, "{s:i, s:s, s:b}", "num_attention_heads", heads, "position_embedding_type", &positions,
                "token_dropout", &dropout);
    bool valid = (text_equal(positions, "rotary") && dropout && !norm_before) ||
                 error_set(error, "%s does not describe an ESM-2 model", path);
    json_decref(config);
    free(path);
    return valid;
}

static void *add_part(Record *prepared, const Array *matrix, const char *suffix, Array part, Error *error) {
    char *name = text_format("%.*s.%s", (int)(strlen(matrix->name) - strlen(".weight")), matrix->name, suffix);
    part.name = name;
    void *data = record_add(prepared, part, error);
    free(name);
    return data;
}

static bool add_rounded(Record *prepared, const Array *array, Error *error) {
    int64_t outputs = array->shape[0], inputs = array->shape[1];
    if (array->rank != 2 || !text_starts(array->name, ESM_LAYERS) || !text_ends(array->name, ".weight") ||
        !bytes_can_hold(outputs, inputs)) {
        record_borrow(prepared, *array);
        return true;
    }
    int8_t *values = add_part(prepared, array, "bytes", bytes_layout(outputs, inputs), error);
    float *scales =
        add_part(prepared, array, "scales", (Array){.type = TYPE_F32, .rank = 1, .shape = {outputs}}, error);
    int32_t *sums =
        add_part(prepared, array, "sums", (Array){.type = TYPE_I32, .rank = 1, .shape = {outputs}}, error);
    if (values && scales && sums)
        bytes_round(array, values, scales, sums);
    return values && scales && sums;
}

/* The file's time is set to the one in its header, so any later write shows without reading the file through.
 */
static bool write_prepared(const char *path, Record *prepared, Error *error) {
    struct timespec written = {.tv_sec = time(nullptr) - 2}; /* a write within this second must differ too */
    record_set(prepared, "written", "%lld", (long long)written.tv_sec);
    weights_seal(prepared);
    if (!stream_save(prepared, path, error))
        return false;
    utimensat(AT_FDCWD, path, (struct timespec[]){written, written}, 0);
    return true;
}

bool language_prepare(const LanguageFiles *language, Error *error) {
    Record original = {}, prepared = {};
    int heads = 0;
    bool done = read_heads(language, &heads, error) && map_originals(language, &original, error);
    for (int k = 0; done && k < original.count; k++)
        done = add_rounded(&prepared, &original.arrays[k], error);
    if (done) {
        record_set(&prepared, "heads", "%d", heads);
        record_set(&prepared, "stamps", "%s", record_get_or(&original, "stamps", ""));
        record_set(&prepared, "original_digest", "%s", weights_digest(&original).hex);
        char *path = text_format("%s/%s", language->folder, PREPARED);
        done = write_prepared(path, &prepared, error);
        free(path);
    }
    record_destroy(&prepared);
    record_destroy(&original);
    return done;
}

static bool is_untouched(const char *path, const Record *prepared) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_mtim.tv_sec == record_integer(prepared, "written", -1) &&
           !status.st_mtim.tv_nsec;
}

static bool open_originals(const LanguageFiles *language, const Record *prepared, bool thorough,
                           Record *weights, Error *error) {
    if (!map_originals(language, weights, error))
        return false;
    record_set(weights, "heads", "%s", record_get_or(prepared, "heads", ""));
    return (!thorough && text_equal(record_get(weights, "stamps"), record_get(prepared, "stamps"))) ||
           text_equal(weights_digest(weights).hex, record_get(prepared, "original_digest")) ||
           error_set(error, "the weights in %s are damaged", language->folder);
}

bool language_open(const LanguageFiles *language, bool prepared, bool thorough, Record *weights, Error *error) {
    char *path = text_format("%s/%s", language->folder, PREPARED);
    Record own = {};
    bool done = safetensors_map(path, prepared ? weights : &own, error);
    if (done && !prepared)
        done = open_originals(language, &own, thorough, weights, error);
    else if (done && (thorough || !is_untouched(path, weights)))
        done = text_equal(weights_digest(weights).hex, record_get(weights, "digest")) ||
               error_set(error, "%s is damaged", path);
    record_destroy(&own);
    free(path);
    return done;
}

bool language_load(const char *name, const Record *model, const char *cache, bool prepared, Record *weights,
                   char **folder, Error *error) {
    LanguageFiles files;
    bool done = language_locate(&files, model, cache, error) && files.folder;
    if (!done)
        error_prefix(error, "%s", name);
    if (done && !language_open(&files, prepared, false, weights, error)) {
        Error cause = *error;
        bool fetched = access(files.folder, F_OK) == 0;
        done = error_set(error, "the model %s needs %s, %s%s. Run: tdf-fetch %s%s%s%s", name, files.repository,
                         fetched ? "but " : "which has not been fetched", fetched ? cause.message : "",
                         cache ? "--cache " : "", cache ? cache : "", cache ? " " : "", name);
    }
    if (done && folder)
        *folder = text_copy(files.folder);
    language_destroy(&files);
    return done;
}
