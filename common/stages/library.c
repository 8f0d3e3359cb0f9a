#include "stages/library.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/chain_record.h"
#include "formats/kinds.h"
#include "stages/source.h"

static bool add(void *state, const Record *record, Error *error) {
    Library *library = state;
    Chain chain;
    if (!chain_record_load(record, &chain, error))
        return false;
    Template template = template_create(record_get(record, "id"), &chain);
    library->residues += template.length;
    if (template.length >= SHORTEST_CHAIN)
        *APPEND(library->templates, library->count) = template;
    else
        template_destroy(&template);
    chain_destroy(&chain);
    return true;
}

static bool read_file(const char *path, ChainTaker *take, void *state, Error *error) {
    Source source = {{&path, 1}, .not_stream = "tdf-chains makes chain records from structure files"};
    bool sound = true;
    for (long number = 1, last = false; sound && !last; number++) {
        Record record = {};
        Arrival arrival = source_read(&source, &record);
        const char *cause = record_get_or(&record, "error", "no cause is given");
        if (kind_of(&record) != KIND_ERROR)
            sound = take(state, &record, error) || error_prefix(error, "%s, record %ld", path, number);
        else if (arrival.upstream)
            sound =
                error_set(error, "%s is incomplete (%s); mend that, or use tdf-chains --skip-bad", path, cause);
        else
            sound = error_set(error, "%s", cause);
        last = arrival.last;
        record_destroy(&record);
    }
    source_close(&source);
    return sound;
}

bool library_read_chains(Texts paths, ChainTaker *take, void *state, Error *error) {
    for (int k = 0; k < MAX(paths.count, 1); k++)
        if (!read_file(paths.count ? paths.items[k] : "-", take, state, error))
            return false;
    return true;
}

bool library_load(Library *library, Texts paths, Error *error) {
    if (paths.count && !library_read_chains(paths, add, library, error))
        return false;
#pragma omp parallel for schedule(dynamic, 64)
    for (int k = 0; k < library->count; k++)
        template_find_states(&library->templates[k]);
    return !paths.count || library->count ||
           error_set(error, "the library has no chain with N, CA and C atoms");
}

void library_destroy(Library *library) {
    for (int k = 0; k < library->count; k++)
        template_destroy(&library->templates[k]);
    free(library->templates);
    *library = (Library){};
}

/* An entry's code comes in either case, but a and A are two chains. */
const Template *library_find(const Library *library, const char *name) {
    size_t code = strcspn(name, "_");
    for (const Template *t = library->templates; t < library->templates + library->count; t++)
        if (strncasecmp(t->id, name, code) == 0 && strcmp(t->id + code, name + code) == 0)
            return t;
    return nullptr;
}
