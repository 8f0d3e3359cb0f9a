#include "stages/named.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/chain_record.h"
#include "formats/hhr.h"
#include "formats/numbering.h"
#include "formats/structure.h"
#include "protein/align.h"
#include "stages/convert.h"
#include "stages/evidence.h"
#include "stages/library.h"

static const char *const REPORT_ENDINGS[] = {".hhr", nullptr};

static const float CLOSE_IDENTITY = 0.5f; /* above it, sequences alone align best */
static const float SAME_PROTEIN = 0.9f;
static const double LEAST_PROBABILITY = 50; /* percent */

/* Where the chain's name starts in FILE:CHAIN, or nullptr. */
static const char *chain_name(const char *given) {
    const char *colon = access(given, F_OK) == 0 ? nullptr : strrchr(given, ':');
    return colon ? colon + 1 : nullptr;
}

char *named_structure_path(const char *given, const Record *record) {
    const char *name = chain_name(given);
    char *place = name ? text_format("%.*s", (int)(name - 1 - given), given) : text_copy(given);
    char *path = evidence_path(place, record, STRUCTURE_ENDINGS);
    free(place);
    return path;
}

char *named_report_path(const char *given, const Record *record) {
    return evidence_path(given, record, REPORT_ENDINGS);
}

/* `*chain` is one of the structure's, or nullptr if a folder has no file for the record. */
static bool load(const char *given, const Record *record, const Chain *query, Structure *structure,
                 Chain **chain, Error *error) {
    char *path = named_structure_path(given, record);
    StructureReader reader = {.input = path ? input_open(path, error) : nullptr};
    int *partner = NEW(int, query->length);
    Alignment alignment;
    *chain = nullptr;
    if (reader.input && structure_read(&reader, structure, error) == READ_OK) {
        *chain = (Chain *)convert_best_chain(structure, chain_name(given), query, partner, &alignment, error);
        if (!*chain)
            error_prefix(error, "%s", path);
    }
    bool sound = *chain || !path;
    input_close(reader.input);
    free(partner);
    free(path);
    return sound;
}

static bool is_close(Alignment plain, const Chain *query, const Chain *chain) {
    return align_is_significant(plain) && plain.identical >= CLOSE_IDENTITY * plain.paired &&
           2 * plain.paired >= MIN(chain->length, query->length);
}

static bool is_pipe(const char *given, const Record *record) {
    char *path = named_structure_path(given, record);
    bool found = path && input_is_pipe(path);
    free(path);
    return found;
}

bool named_is_remote(const char *given, const Record *record) {
    if (is_pipe(given, record)) /* a look would use it up */
        return true;
    Structure structure = {};
    Chain query = chain_create(record_get(record, "sequence")), *chain;
    int *partner = NEW(int, query.length);
    Error later; /* named_template reports it */
    bool remote = load(given, record, &query, &structure, &chain, &later) && chain &&
                  !is_close(align_chains(&query, chain, partner), &query, chain);
    free(partner);
    chain_destroy(&query);
    structure_destroy(&structure);
    return remote;
}

static Hit align_named(const Query *query, const Template *template, const Chain *chain) {
    int *partner = NEW(int, query->chain.length);
    Alignment plain = align_chains(&query->chain, chain, partner);
    if (is_close(plain, &query->chain, chain)) {
        Hit hit = search_hit(query, template, threading_adopt(query, template, partner), template->length);
        hit.expect = MIN(hit.expect, plain.expect);
        return hit;
    }
    free(partner);
    return search_hit(query, template, threading_align(query, template, THREADING_ROUNDS), template->length);
}

bool named_template(const char *given, const Record *record, const Query *query, const Chain *native,
                    Template *template, Hit *hit, Error *error) {
    Structure structure = {};
    Chain *chain;
    bool sound = load(given, record, &query->chain, &structure, &chain, error);
    if (!chain && sound)
        evidence_tell_missing(given, record);
    if (chain) {
        char *id = chain_record_id(structure.id, chain->name);
        *template = template_create(id, chain);
        free(id);
        template_find_states(template);
        sound = template->length >= SHORTEST_CHAIN ||
                error_set(error, "%s: a template needs the N, CA and C atoms of its residues", given);
    }
    if (chain && sound)
        *hit = native ? search_hit_by_native(query, template, native, template->length)
                      : align_named(query, template, chain);
    structure_destroy(&structure);
    return sound;
}

bool named_native(const char *given, const Record *record, Chain *native, Error *error) {
    Structure structure = {};
    Chain *chain;
    *native = chain_create(record_get(record, "sequence"));
    bool sound = load(given, record, native, &structure, &chain, error);
    int *partner = NEW(int, native->length);
    Alignment alignment = chain ? align_chains(native, chain, partner) : (Alignment){};
    if (chain && !(align_is_significant(alignment) && alignment.identical >= SAME_PROTEIN * alignment.paired &&
                   alignment.paired >= SHORTEST_CHAIN))
        sound = error_set(error, "%s is not this sequence's structure: %d of its %d residues match", given,
                          alignment.identical, chain->length);
    for (int i = 0; chain && i < native->length; i++)
        for (int slot = SLOT_N; partner[i] >= 0 && slot <= SLOT_C; slot++)
            if (chain_has_atom(&chain->residues[partner[i]], slot))
                chain_set_atom(&native->residues[i], slot, chain->residues[partner[i]].atoms[slot]);
    if (!chain && sound)
        sound = error_set(error, "%s has no structure of this sequence", given);
    free(partner);
    structure_destroy(&structure);
    return sound;
}

/* The report may be of the whole sequence that the record was cut from; `*cut` is the residues before it. */
static bool check_report(const Hhr *hhr, const Record *record, int *cut, Error *error) {
    const char *sequence = record_get(record, "sequence");
    int length = (int)strlen(sequence);
    *cut = hhr->length == length ? 0 : numbering_first(record) - 1;
    if (hhr->length != length && (!record_get(record, "range") || hhr->length < *cut + length))
        return error_set(error, "it reports on another sequence, of %d residues and not %d", hhr->length,
                         length);
    for (const HhrHit *hit = hhr->hits; hit < hhr->hits + hhr->count; hit++) {
        int i = hit->first - *cut;
        for (const char *letter = hit->query; *letter; i += *letter++ != '-')
            if (*letter != '-' && *letter != 'X' && i >= 0 && i < length && *letter != sequence[i])
                return error_set(error, "it reports on another sequence: its residue %d is %c, not %c",
                                 *cut + i + 1, *letter, sequence[i]);
    }
    return true;
}

/* A report counts a template's unresolved residues too, so its row is found in the chain by sequence. Gives the
 * partners, or nullptr if the chain is another protein. */
static int *follow(const HhrHit *hit, const Template *template, int cut, int length) {
    char *letters = NEW(char, strlen(hit->template) + 1), *end = letters;
    for (const char *letter = hit->template; *letter; letter++)
        if (*letter != '-')
            *end++ = *letter;
    Chain row = chain_create(letters), chain = template_chain(template);
    int *in_chain = NEW(int, row.length), *partner = nullptr;
    Alignment alignment =
        row.length && row.length <= LONGEST_CHAIN ? align_chains(&row, &chain, in_chain) : (Alignment){};
    if (align_is_significant(alignment) && alignment.identical >= SAME_PROTEIN * alignment.paired)
        partner = memset(NEW(int, length), -1, length * sizeof(int));
    for (int k = 0, i = hit->first - cut, a = 0; partner && hit->query[k]; k++) {
        if (hit->query[k] != '-' && hit->template[k] != '-' && i >= 0 && i < length)
            partner[i] = in_chain[a];
        i += hit->query[k] != '-';
        a += hit->template[k] != '-';
    }
    free(in_chain);
    chain_destroy(&chain);
    chain_destroy(&row);
    free(letters);
    return partner;
}

static bool take_hits(const Hhr *hhr, int cut, const Query *query, const Library *library, const Search *search,
                      Hits *hits, Error *error) {
    int found = 0, absent = 0;
    const char *example = nullptr;
    for (const HhrHit *h = hhr->hits; h < hhr->hits + hhr->count && hits->count < search->most_hits; h++) {
        if (h->probability < LEAST_PROBABILITY)
            continue;
        const Template *template = library_find(library, h->name);
        int *partner = template ? follow(h, template, cut, query->chain.length) : nullptr;
        if (!partner) {
            example = absent++ ? example : h->name;
            continue;
        }
        found++;
        Hit hit = search->native ? search_hit_by_native(query, template, search->native, library->residues)
                                 : search_hit(query, template, threading_adopt(query, template, partner),
                                              library->residues);
        if (search->native)
            free(partner);
        if (hit.paired >= SHORTEST_CHAIN && !search_is_too_alike(search, &hit))
            *APPEND(hits->items, hits->count) = hit;
        else
            free(hit.threading.partner);
    }
    if (absent && found)
        error_report("the library lacks %d of the report's best hits, such as %s", absent, example);
    return found || !absent ||
           error_set(error, "the library has none of its %d likely hits, such as %.80s", absent, example);
}

bool named_by_report(const char *given, const Record *record, const Query *query, const Library *library,
                     const Search *search, Hits *hits, Error *error) {
    char *path = named_report_path(given, record);
    Hhr hhr = {};
    int cut;
    bool sound =
        !path || (hhr_read(path, &hhr, error) && ((check_report(&hhr, record, &cut, error) &&
                                                   take_hits(&hhr, cut, query, library, search, hits, error)) ||
                                                  error_prefix(error, "%s", path)));
    if (!path)
        evidence_tell_missing(given, record);
    hhr_destroy(&hhr);
    free(path);
    return sound;
}
