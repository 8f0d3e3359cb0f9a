#include "targets.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "formats/chain_record.h"
#include "formats/fasta.h"
#include "formats/hhr.h"
#include "formats/images.h"
#include "formats/kinds.h"
#include "formats/listing.h"
#include "formats/lora.h"
#include "formats/msa_read.h"
#include "formats/npz.h"
#include "formats/numbering.h"
#include "formats/planes.h"
#include "formats/stream.h"
#include "formats/structure.h"
#include "protein/template.h"
#include "wrappers.h"

#define PROMISE(condition) ((condition) ? (void)0 : (error_report("not so: %s", #condition), abort()))

typedef struct {
    const char *path;
    Input *input;
    FILE *sink; /* what is written to it is dropped */
    Error error;
} Case;

static bool use_chain_record(Case *c, const Record *record) {
    Chain chain;
    if (!chain_record_load(record, &chain, &c->error))
        return false;
    Template template = template_create("", &chain);
    if (template.length >= SHORTEST_CHAIN)
        template_find_states(&template);
    template_destroy(&template);
    chain_destroy(&chain);
    return true;
}

static bool use_record(Case *c, Record *record) {
    Record copy = {};
    listing_line(c->sink, 1, record);
    listing_metadata(c->sink, 1, record);
    safetensors_write(c->sink, record);
    if (kind_of(record) == KIND_SEQUENCE)
        kind_crop(record, (Range){2, 1 + SHORTEST_CHAIN}, &c->error);
    if (!kind_check(record, &c->error))
        return false;
    Chain chain = chain_create(record_get(record, "sequence"));
    numbering_apply(record, &chain, &c->error);
    chain_destroy(&chain);
    record_copy_metadata(&copy, record);
    if (kind_of(record) == KIND_GEOMETRY)
        PROMISE(planes_copy(&copy, record, &c->error) && kind_check(&copy, &c->error));
    record_destroy(&copy);
    return kind_of(record) != KIND_CHAIN || use_chain_record(c, record);
}

static int read_stream(Case *c) {
    StreamReader reader = {.input = c->input};
    Record record = {};
    int accepted = 0;
    for (; stream_read(&reader, &record, &c->error) == READ_OK; record_destroy(&record))
        accepted += use_record(c, &record);
    record_destroy(&record);
    return accepted;
}

/* The file plays an adapter too, and the weights that it adapts. */
static int read_weights(Case *c) {
    Lora lora;
    Record base = {};
    bool accepted = lora_open(&lora, c->path, &c->error);
    if (accepted) {
        listing_values(c->sink, &lora.record);
        record_add(&base, (Array){"layer.weight", TYPE_F16, 2, {3, 2}, nullptr}, &c->error);
        lora_merge(&lora, &base, "", &c->error);
    }
    record_destroy(&base);
    lora_close(&lora);
    return accepted;
}

static int read_fasta(Case *c) {
    FastaReader reader = {.input = c->input};
    Record record = {};
    int accepted = 0;
    for (; fasta_read(&reader, &record, &c->error) == READ_OK; record_destroy(&record)) {
        const char *sequence = record_get(&record, "sequence");
        PROMISE(*record_get(&record, "id"));
        PROMISE(sequence ? *sequence && !sequence[strspn(sequence, RESIDUE_LETTERS)]
                         : kind_of(&record) == KIND_ERROR);
        accepted += sequence != nullptr;
    }
    record_destroy(&record);
    return accepted;
}

static int read_alignment(Case *c) {
    Msa msa = {};
    Record query = {};
    bool accepted = msa_read(c->input, &msa, &query, &c->error);
    PROMISE(!accepted || (msa.depth && kind_check(&query, &c->error)));
    for (int k = 0; accepted && k < msa.depth * msa.length; k++)
        PROMISE(msa.rows[k] < MSA_STATES);
    record_destroy(&query);
    msa_destroy(&msa);
    return accepted;
}

static int read_report(Case *c) {
    Hhr hhr = {};
    int accepted = hhr_read(c->path, &hhr, &c->error) ? hhr.count : 0;
    for (int k = 0; k < accepted; k++) {
        const HhrHit *hit = &hhr.hits[k];
        PROMISE(hit->first >= 0 && strspn(hit->query, RESIDUE_LETTERS "-") == strlen(hit->query) &&
                strspn(hit->template, RESIDUE_LETTERS "-") == strlen(hit->query));
    }
    hhr_destroy(&hhr);
    return accepted;
}

static void use_chain(Case *c, const char *entry, Chain *chain) {
    Record record = {}, planes = {};
    char *id = chain_record_id(entry, chain->name);
    record_set(&record, "id", "%s", id);
    numbering_store(&record, chain);
    PROMISE(chain_record_fill(&record, chain, &c->error));
    PROMISE(use_chain_record(c, &record) || !kind_check(&record, &c->error));
    if (planes_create(&planes, chain->length, &c->error)) {
        Geometry geometry = kind_geometry(&planes);
        geometry_of_chain(&geometry, chain);
        PROMISE(geometry_check(&geometry, &c->error));
    }
    record_destroy(&planes);
    record_destroy(&record);
    free(id);
}

static int read_structures(Case *c) {
    StructureReader reader = {.input = c->input};
    Structure structure = {};
    int accepted = 0;
    for (; structure_read(&reader, &structure, &c->error) == READ_OK; structure_destroy(&structure)) {
        for (int k = 0; k < structure.count; k++)
            use_chain(c, structure.id, &structure.chains[k]);
        accepted += structure_chain(&structure, nullptr, &c->error) != nullptr;
        structure_chain(&structure, "B", &c->error);
    }
    structure_destroy(&structure);
    return accepted;
}

static int read_maps(Case *c, bool (*read)(const char *, Record *, Error *)) {
    Record record = {};
    bool accepted = read(c->path, &record, &c->error);
    if (accepted) {
        Geometry geometry = kind_geometry(&record);
        PROMISE(geometry_check(&geometry, &c->error));
        record_set(&record, "id", "maps");
        use_record(c, &record);
    }
    record_destroy(&record);
    return accepted;
}

static int read_npz(Case *c) {
    return read_maps(c, npz_read);
}

static int read_png(Case *c) {
    return read_maps(c, images_read);
}

static const struct {
    const char *name;
    int (*read)(Case *);
    Wrapper *wrap;
} TARGETS[] = {
    {"stream", read_stream, wrap_record},     {"weights", read_weights, wrap_record},
    {"fasta", read_fasta, wrap_nothing},      {"alignment", read_alignment, wrap_nothing},
    {"hhr", read_report, wrap_nothing},       {"pdb", read_structures, wrap_nothing},
    {"mmcif", read_structures, wrap_nothing}, {"npz", read_npz, wrap_array},
    {"png", read_png, wrap_checksums},
};

int fuzz_read(const char *target, const uint8_t *bytes, size_t size) {
    int k = 0;
    while (!text_equal(target, TARGETS[k].name))
        PROMISE(++k < COUNT(TARGETS));
    FILE *file = fdopen(memfd_create("case", 0), "w");
    PROMISE(file);
    TARGETS[k].wrap(file, bytes, size);
    fflush(file);
    char *path = text_format("/proc/self/fd/%d", fileno(file));
    Case c = {path, .sink = fopen("/dev/null", "w")};
    c.input = input_open(path, &c.error);
    int accepted = TARGETS[k].read(&c);
    input_close(c.input);
    fclose(c.sink);
    free(path);
    fclose(file);
    return accepted;
}
