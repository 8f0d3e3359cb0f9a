#include "stages/evidence.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/names.h"
#include "stages/settings.h"

const Option EVIDENCE_TOOL_OPTIONS[] = {
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, SETTING(output), .letter = 'o'},
    {"threads", "N", "CPU threads (default: all)", OPTION_INTEGER, SETTING(threads), .least = 1, .most = 1024},
    {"quiet", nullptr, "say nothing but what went wrong", OPTION_FLAG, SETTING(quiet), .letter = 'q'},
    {},
};

void evidence_destroy(EvidenceSettings *settings) {
    free(settings->libraries.items);
    free(settings->templates.items);
}

char *evidence_path(const char *given, const Record *record, const char *const *endings) {
    struct stat status;
    if (stat(given, &status) != 0 || !S_ISDIR(status.st_mode))
        return text_copy(given);
    Names names = {};
    char *stem = names_claim(&names, record_get(record, "id"), ""), *path = nullptr;
    for (int k = 0; !path && endings[k / 2]; k++) {
        path = text_format("%s/%s%s%s", given, stem, endings[k / 2], k % 2 ? ".gz" : "");
        if (access(path, F_OK) != 0) {
            free(path);
            path = nullptr;
        }
    }
    free(stem);
    names_destroy(&names);
    return path;
}

void evidence_tell_missing(const char *folder, const Record *record) {
    const char *id = record_get(record, "id");
    error_report("%.*s: %s has no file for it, so it goes without", (int)text_fit(id, 80), id, folder);
}
