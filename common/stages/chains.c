#include "stages/chains.h"

#include <errno.h>
#include <fts.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "base/text.h"
#include "formats/chain_record.h"
#include "formats/kinds.h"
#include "formats/structure.h"
#include "stages/sink.h"

typedef struct {
    const ChainSettings *settings;
    Sink sink;
    Progress progress;
    Record held;  /* the last record, until it is known whether another follows */
    json_t *seen; /* sequences, for --unique */
    long count;
} Collector;

/* These give false when the output is lost. */

static bool release(Collector *c, bool last, Error *error) {
    bool written = !c->held.metadata ||
                   (kind_of(&c->held) == KIND_ERROR ? sink_fail(&c->sink, &c->held, false, last, error)
                                                    : sink_put(&c->sink, &c->held, last, error));
    record_destroy(&c->held);
    return written;
}

static bool fail(Collector *c, Error cause, Error *error) {
    if (c->settings->skip_bad) {
        error_report("skipped: %s", cause.message);
        return true;
    }
    bool written = release(c, false, error);
    kind_make_error(&c->held, cause.message);
    return written;
}

static bool is_new(Collector *c, const char *sequence) {
    bool known = json_object_get(c->seen, sequence);
    json_object_set_new(c->seen, sequence, json_null());
    return !known;
}

static bool take_chain(Collector *c, const char *entry, const Chain *chain, Error *error) {
    const ChainSettings *settings = c->settings;
    if (chain->length < settings->shortest || (settings->chain && !text_equal(settings->chain, chain->name)))
        return true;
    if (chain->length > LONGEST_CHAIN) {
        error_report("skipped: chain %s of %s has more than %d residues", chain->name, entry, LONGEST_CHAIN);
        return true;
    }
    Record record = {};
    char *id = chain_record_id(entry, chain->name);
    record_set(&record, "id", "%s", id);
    free(id);
    bool going = chain_record_fill(&record, chain, error);
    if (going && (!settings->unique || is_new(c, record_get(&record, "sequence")))) {
        going = release(c, false, error);
        c->held = record;
        c->count++;
    } else {
        record_destroy(&record);
    }
    return going;
}

static bool take_file(Collector *c, const char *path, Error *error) {
    progress_subject(&c->progress, "%ld chains", c->count);
    progress_detail(&c->progress, "%s", path);
    Error cause;
    StructureReader reader = {.input = input_open(path, &cause)};
    ReadResult result = reader.input ? READ_OK : READ_ERROR;
    bool going = true;
    while (going && result == READ_OK) {
        Structure structure = {};
        result = structure_read(&reader, &structure, &cause);
        for (int k = 0; going && result == READ_OK && k < structure.count; k++)
            going = take_chain(c, structure.id, &structure.chains[k], error);
        structure_destroy(&structure);
    }
    input_close(reader.input);
    return going && (result != READ_ERROR || fail(c, cause, error));
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A file, or the structure files in and below a folder, in the order of their names. */
static bool take_operand(Collector *c, const char *path, Error *error) {
    FTS *walk = fts_open((char *[]){(char *)path, nullptr}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return take_file(c, path, error);
    bool going = true;
    for (FTSENT *entry; going && (entry = fts_read(walk));) {
        bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC;
        Error cause;
        if (entry->fts_info == FTS_DNR) {
            error_set(&cause, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
            going = fail(c, cause, error);
        } else if (!is_folder && (entry->fts_level == FTS_ROOTLEVEL ||
                                  (entry->fts_name[0] != '.' && structure_is_file_name(entry->fts_name)))) {
            going = take_file(c, entry->fts_path, error);
        }
    }
    fts_close(walk);
    return going;
}

int chains_run(const ChainSettings *settings) {
    Collector c = {settings, .progress = progress_start(settings->quiet), .seen = json_object()};
    Error error;
    bool going = sink_open(&c.sink, settings->output, true, &error);
    for (int k = 0; going && k < MAX(settings->inputs.count, 1); k++) {
        const char *path = settings->inputs.count ? settings->inputs.items[k] : "-";
        going = text_equal(path, "-") ? take_file(&c, path, &error) : take_operand(&c, path, &error);
    }
    progress_erase(&c.progress);
    if (going && !c.held.metadata) {
        error_set(&error, "found no protein chain%s%s of %d residues or more", settings->chain ? " " : "",
                  settings->chain ? settings->chain : "", settings->shortest);
        kind_make_error(&c.held, error.message);
    }
    going = going && release(&c, true, &error);
    record_destroy(&c.held);
    json_decref(c.seen);
    return sink_close(&c.sink, going ? nullptr : &error);
}
