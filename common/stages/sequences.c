#include "stages/sequences.h"

#include "base/memory.h"
#include "formats/kinds.h"
#include "stages/source.h"

static bool check(const char *path, Record *record, Error *error) {
    if (kind_of(record) == KIND_ERROR)
        return record_get(record, "id") || error_set(error, "%s", record_get_or(record, "error", path));
    if (kind_of(record) != KIND_SEQUENCE || !record_get(record, "id"))
        return error_set(error, "--sequence takes a FASTA file, and %s is not one", path);
    if (!kind_check(record, error))
        kind_make_error(record, error->message);
    return true;
}

bool sequences_read(const char *path, Record **records, int *count, Error *error) {
    Source source = {.paths = {&path, 1}};
    bool sound = true;
    for (bool last = false; sound && !last;) {
        Record *record = APPEND(*records, *count);
        *record = (Record){};
        last = source_read(&source, record).last;
        sound = check(path, record, error);
    }
    source_close(&source);
    return sound;
}
