#include "stages/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/output.h"
#include "stages/download.h"
#include "stages/language.h"
#include "stages/model.h"

typedef struct {
    const Fetch *options;
    LanguageFiles language;
    Progress progress;
} Fetcher;

#define SAY(fetcher, ...) ((fetcher)->options->quiet ? (void)0 : error_report(__VA_ARGS__))

static bool has_checksum(const char *path, const LanguageFile *wanted) {
    enum { CHUNK = 1 << 20 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    unsigned char *chunk = NEW(unsigned char, CHUNK), digest[SHA256_HEX / 2] = {};
    EVP_DigestInit_ex(state, EVP_sha256(), nullptr);
    while (!feof(file) && !ferror(file))
        EVP_DigestUpdate(state, chunk, fread(chunk, 1, CHUNK, file));
    EVP_DigestFinal_ex(state, digest, nullptr);
    char hex[SHA256_HEX + 1];
    for (int k = 0; k < COUNT(digest); k++)
        sprintf(hex + 2 * k, "%02x", digest[k]);
    EVP_MD_CTX_free(state);
    free(chunk);
    fclose(file);
    return text_equal(hex, wanted->sha256);
}

/* A hard link outlives the original; between file systems a symbolic one must do. */
static bool adopt(const char *found, const char *path, Error *error) {
    char *whole = realpath(found, nullptr);
    unlink(path);
    bool linked = (whole && (link(whole, path) == 0 || symlink(whole, path) == 0)) ||
                  error_set(error, "cannot link %s to %s: %s", path, found, strerror(errno));
    free(whole);
    return linked;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

/* By the rules of the huggingface_hub library. */
static char *hub_cache() {
    static const char *const PLACES[][2] = {{"HF_HUB_CACHE", ""},
                                            {"HUGGINGFACE_HUB_CACHE", ""},
                                            {"HF_HOME", "/hub"},
                                            {"XDG_CACHE_HOME", "/huggingface/hub"},
                                            {"HOME", "/.cache/huggingface/hub"}};
    for (int k = 0; k < COUNT(PLACES); k++)
        if (variable(PLACES[k][0]))
            return text_format("%s%s", variable(PLACES[k][0]), PLACES[k][1]);
    return nullptr;
}

/* Any snapshot will do, since the checksum decides. For free(); nullptr if there is none. */
static char *find_in_hub_cache(const LanguageFiles *language, const LanguageFile *file) {
    char *root = hub_cache(), *found = nullptr;
    const char *slash = strchr(language->repository, '/');
    char *pattern =
        text_format("%s/models--%.*s--%s/snapshots/*/%s", root ? root : "", (int)(slash - language->repository),
                    language->repository, slash + 1, file->name);
    glob_t matches = {};
    if (root && glob(pattern, 0, nullptr, &matches) == 0)
        for (size_t k = 0; !found && k < matches.gl_pathc; k++)
            found = has_checksum(matches.gl_pathv[k], file) ? text_copy(matches.gl_pathv[k]) : nullptr;
    globfree(&matches);
    free(pattern);
    free(root);
    return found;
}

static bool download(Fetcher *fetcher, const LanguageFile *file, const char *path, Error *error) {
    const LanguageFiles *language = &fetcher->language;
    const char *endpoint = variable("HF_ENDPOINT") ? variable("HF_ENDPOINT") : "https://huggingface.co";
    char *url = text_format("%s%s%s/resolve/%s/%s", endpoint, text_ends(endpoint, "/") ? "" : "/",
                            language->repository, language->revision, file->name);
    char *partial = text_format("%s.part", path);
    SAY(fetcher, "downloading %s of %s", file->name, language->repository);
    progress_subject(&fetcher->progress, "%s", file->name);
    bool whole = false, arrived = true;
    for (int tries = access(partial, F_OK) == 0 ? 2 : 1; arrived && !whole && tries > 0;
         tries--) { /* an old part may be bad */
        arrived = download_resume(url, partial, &fetcher->progress, error);
        whole = arrived && has_checksum(partial, file);
        if (arrived && !whole)
            unlink(partial);
    }
    if (arrived && !whole)
        error_set(error, "what the server sent does not have the checksum that the model names");
    bool done =
        whole && (rename(partial, path) == 0 || error_set(error, "cannot write %s: %s", path, strerror(errno)));
    free(partial);
    free(url);
    return done || error_prefix(error, "%s of %s", file->name, language->repository);
}

static bool obtain(Fetcher *fetcher, const LanguageFile *file, const char *path, Error *error) {
    const char *from = fetcher->options->from;
    if (has_checksum(path, file))
        return true;
    char *found = from ? text_format("%s/%s", from, file->name) : find_in_hub_cache(&fetcher->language, file);
    bool done;
    if (!found) {
        done = download(fetcher, file, path, error);
    } else if (from && access(found, R_OK) != 0) {
        done = error_set(error, "cannot read %s: %s", found, strerror(errno));
    } else if (from && !has_checksum(found, file)) {
        done = error_set(error, "%s is damaged, or is not that of %s: its checksum differs", found,
                         fetcher->language.repository);
    } else {
        SAY(fetcher, "using %s", found);
        done = adopt(found, path, error);
    }
    free(found);
    return done;
}

static bool is_ready(const LanguageFiles *language) {
    Record prepared = {}, original = {};
    Error error;
    bool ready = language_open(language, true, true, &prepared, &error) &&
                 language_open(language, false, true, &original, &error);
    record_destroy(&prepared);
    record_destroy(&original);
    return ready;
}

static bool obtain_all(Fetcher *fetcher, Error *error) {
    const LanguageFiles *language = &fetcher->language;
    if (!output_make_folder(language->folder, error))
        return false;
    int lock = open(language->folder, O_RDONLY | O_CLOEXEC); /* array jobs may all start with this tool */
    flock(lock, LOCK_EX);
    bool ready = is_ready(language), done = true;
    for (int k = 0; !ready && done && k < language->count; k++) {
        char *path = text_format("%s/%s", language->folder, language->files[k].name);
        done = obtain(fetcher, &language->files[k], path, error);
        free(path);
    }
    done = done && (ready || language_prepare(language, error));
    close(lock);
    if (done)
        SAY(fetcher, "%s is ready in %s", language->repository, language->folder);
    return done;
}

bool fetch_language(const char *model, const Fetch *fetch, Error *error) {
    Fetcher fetcher = {fetch, .progress = progress_start(fetch->quiet)};
    Record weights = {};
    Digest digest;
    char *path = model_path(model, error);
    bool done = path && weights_open(path, &weights, &digest, error);
    if (done && !adapter_exists(&weights) && !record_get(&weights, "language"))
        SAY(&fetcher, "the model %s needs no language model", model);
    else if (done)
        done = (language_locate(&fetcher.language, &weights, fetch->cache, error) ||
                error_prefix(error, "%s", path)) &&
               obtain_all(&fetcher, error);
    language_destroy(&fetcher.language);
    record_destroy(&weights);
    free(path);
    return done;
}
