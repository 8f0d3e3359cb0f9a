#include "stages/request.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "stages/passes.h"

/* Any other option counts, so a new one can only cause too much work, never too little. The model's name is
 * taken from the loaded model, and a GPU's results differ only by rounding. */
static const char IDLE_OPTIONS[] = "outdir|overwrite|shard|threads|quiet|device|cache|model";
static const char IDLE_METADATA[] = "index|last|version";

static bool is_among(const char *choices, const char *word) {
    int place;
    return options_parse_choice(choices, word, &place);
}

static void add_text(Digest *digest, const char *text) {
    if (*digest->hex)
        *digest = weights_join_digests(digest->hex, text);
}

static void add_metadata(Digest *digest, const Record *record) {
    for (const char *key = nullptr; (key = record_next_key(record, key));)
        if (!is_among(IDLE_METADATA, key)) {
            add_text(digest, key);
            add_text(digest, record_get(record, key));
        }
}

/* By its bytes, not its time: a job that copies its inputs to a node must still find its work done. */
static void add_file(Digest *digest, const char *path) {
    struct stat status = {};
    bool regular = !text_equal(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int descriptor = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    void *bytes =
        descriptor < 0 ? MAP_FAILED : mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (descriptor >= 0)
        close(descriptor);
    if (bytes == MAP_FAILED) {
        *digest = (Digest){};
        return;
    }
    Record file = {};
    record_own(&file, (Storage){bytes, status.st_size});
    record_borrow(&file, (Array){"bytes", TYPE_U8, 1, {status.st_size}, bytes});
    add_text(digest, weights_digest(&file).hex);
    record_destroy(&file);
}

Digest request_of_run(const Command *command, const Settings *settings) {
    Digest digest = weights_join_digests("TDFold", TDFOLD_VERSION);
    Settings defaults = settings_default(settings->first, settings->last);
    for (int table = 0; table < OPTION_TABLES && command->tables[table]; table++)
        for (const Option *option = command->tables[table]; option->name; option++) {
            char *value = options_value(option, settings), *usual = options_value(option, &defaults);
            if (!is_among(IDLE_OPTIONS, option->name) && !text_equal(value, usual)) {
                add_text(&digest, option->name);
                add_text(&digest, value);
            }
            free(usual);
            free(value);
        }
    Texts libraries = settings->encode.evidence.libraries;
    for (int k = 0; k < libraries.count; k++)
        add_file(&digest, libraries.items[k]);
    if (settings->diffuse.noise)
        add_file(&digest, settings->diffuse.noise);
    return digest;
}

Digest request_of_record(Digest digest, const Settings *settings, const Record *record, const Model *model,
                         Stage first) {
    add_metadata(&digest, record);
    add_text(&digest, weights_digest(record).hex);
    add_text(&digest, model->name);
    for (Stage stage = first; stage < STAGES; stage++) {
        add_text(&digest, model_file(model, stage)->digest.hex);
        add_metadata(&digest, &model_file(model, stage)->record);
    }
    if (model->fusion_file.path && (settings->encode.evidence.msa || record_get(record, "hints_from")))
        add_text(&digest, model->fusion_file.digest.hex);
    int count = 0;
    char **paths =
        settings->passes ? settings->passes->files(&settings->encode.evidence, record, &count) : nullptr;
    for (int k = 0; k < count; k++) {
        if (paths[k])
            add_file(&digest, paths[k]);
        else
            add_text(&digest, "none");
        free(paths[k]);
    }
    free(paths);
    return digest;
}
