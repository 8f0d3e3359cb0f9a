#include "formats/entry.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const float LONGEST_PEPTIDE_BOND = 2, LONGEST_CA_STEP = 4.3f;
static const double LARGEST_NUMBER = 1e9;
static const float FURTHEST = 1e5f; /* Å. Floats are 0.01 Å apart there */
enum { MOST_RESIDUES = 1000000, MOST_CHAINS = 100000 };
enum { LONGEST_ID = 1 << 16, LONGEST_ALTERNATE = 1000 /* residues */ };

/* The commonest modified residues, and force fields' names for protonation states, by their parent. */
static const char *const RELATIVES[RESIDUE_KINDS] = {
    "AIB ABA DAL MAA AYA",
    "DAR AGM CIR 2MR",
    "MEN DSG",
    "DAS IAS BHD ASH",
    "CSO CSD CME OCS CSS CSX CAS CAF SMC YCM SNC SCH DCY SEC CYX CYM",
    "DGN MEQ",
    "PCA CGU DGL GLH",
    "SAR GL3",
    "HIC NEP MHS DHI HID HIE HIP HSD HSE HSP",
    "DIL",
    "NLE MLE DLE",
    "MLY M3L MLZ KCX LLP ALY DLY PYL LYN",
    "MSE FME SME CXM MHO MED",
    "DPN PHI MEA",
    "HYP DPR",
    "SEP DSN SAC",
    "TPO DTH BMT",
    "DTR TRQ",
    "PTR TYS TPQ DTY IYR NIY",
    "MVA DVA",
    "ASX GLX",
};

/* Other names for atoms that a residue has: selenium, and force fields' spellings. */
static const struct {
    const char *name;
    AtomName atom;
} ALIASES[] = {{"SE", ATOM_SD}, {"SE", ATOM_SG}, {"OT1", ATOM_O}, {"OC1", ATOM_O}, {"O1", ATOM_O}};

static bool same_name(const char *a, const char *b) {
    return memcmp(a, b, SITE_NAME) == 0;
}

static Claim identify(const Site *site, int *kind) {
    for (*kind = 0; *kind < RESIDUE_KINDS; ++*kind)
        if (strcmp(site->residue, residue_type(*kind)->name) == 0)
            return site->hetero ? CLAIM_NONE : CLAIM_AMINO_ACID;
    for (*kind = 0; strlen(site->residue) == 3 && *kind < RESIDUE_KINDS; ++*kind)
        if (strstr(RELATIVES[*kind], site->residue))
            return site->hetero ? CLAIM_MODIFIED : CLAIM_AMINO_ACID;
    *kind = RESIDUE_UNKNOWN;
    return site->hetero ? CLAIM_NONE : CLAIM_UNLISTED;
}

/* -1 if the residue has no such atom. Files keep to the slots' order, so the search starts after the last. */
static int slot_of(const char *name, int kind, int last) {
    const ResidueType *type = residue_type(kind);
    for (int k = 0, slot = last; *name != 'H' && k < type->atom_count; k++) {
        slot = slot + 1 < type->atom_count ? slot + 1 : 0;
        if (strcmp(name, residue_atom_name(type->atoms[slot])) == 0)
            return slot;
    }
    for (int k = 0; k < COUNT(ALIASES); k++)
        for (int slot = 0; strcmp(name, ALIASES[k].name) == 0 && slot < type->atom_count; slot++)
            if (type->atoms[slot] == ALIASES[k].atom)
                return slot;
    return RESIDUE_LETTERS[kind] == 'I' && strcmp(name, "CD") == 0 ? type->atom_count - 1 : -1;
}

/* Chains without names, as simulations write them, differ only in that their numbers start again. */
static Draft *draft_for(Entry *entry, const Site *site) {
    json_t *place = json_object_get(entry->latest, site->chain);
    Draft *last = place ? &entry->drafts[json_integer_value(place)] : nullptr;
    if (last && !(site->after_break && site->number < last->chain.residues[last->chain.length - 1].number))
        return last;
    entry->latest = entry->latest ? entry->latest : json_object();
    json_object_set_new_nocheck(entry->latest, site->chain, json_integer(entry->count));
    Draft *draft = APPEND(entry->drafts, entry->count);
    *draft = (Draft){};
    memcpy(draft->chain.name, site->chain, MIN(SITE_NAME, sizeof draft->chain.name));
    return draft;
}

/* Some files give a whole stretch in one location, and then again in the next. */
static bool is_repeat(const Chain *chain, const Site *site) {
    for (int i = chain->length - 1; site->alternate && i >= MAX(chain->length - LONGEST_ALTERNATE, 0); i--)
        if (chain->residues[i].number == site->number && chain->residues[i].insertion == site->insertion)
            return true;
    return false;
}

static Residue *start_residue(Entry *entry) {
    const Site *site = &entry->first;
    Draft *draft = draft_for(entry, site);
    if (is_repeat(&draft->chain, site))
        return nullptr;
    int count = draft->chain.length;
    entry->residues++;
    *APPEND(draft->claims, count) = entry->claim;
    Residue *residue = APPEND(draft->chain.residues, draft->chain.length);
    *residue = (Residue){.kind = entry->kind, .number = site->number, .insertion = site->insertion};
    return residue;
}

static void place_atom(Entry *entry, const Site *site) {
    const Site *first = &entry->first;
    bool same_place = entry->sites++ && site->number == first->number && site->insertion == first->insertion &&
                      same_name(site->chain, first->chain) && !site->after_break;
    bool same_residue = same_place && same_name(site->residue, first->residue);
    if ((same_place && !same_residue && site->alternate) || strcmp(site->residue, "HOH") == 0)
        return;
    if (!same_residue) {
        entry->first = *site;
        entry->claim = identify(site, &entry->kind);
        entry->residue = nullptr;
        entry->slot = -1;
    }
    int slot = slot_of(site->atom, entry->kind, entry->slot);
    if (slot < 0)
        return;
    entry->slot = slot;
    if (!entry->residue)
        entry->residue = start_residue(entry);
    if (!entry->residue || chain_has_atom(entry->residue, slot))
        return; /* the first of the alternate locations counts */
    chain_set_atom(entry->residue, slot, site->at);
    if (slot == SLOT_CA)
        entry->residue->confidence = site->b_factor;
}

bool entry_add(Entry *entry, const Site *site, Error *error) {
    if (fabsf(site->at.x) > FURTHEST || fabsf(site->at.y) > FURTHEST || fabsf(site->at.z) > FURTHEST)
        return error_set(error, "the atom has a coordinate beyond %.0f angstroms", FURTHEST);
    place_atom(entry, site);
    return (entry->residues <= MOST_RESIDUES && entry->count <= MOST_CHAINS) ||
           error_set(error, "the entry has more than %d residues or %d chains; cut out the chain that you need",
                     MOST_RESIDUES, MOST_CHAINS);
}

static bool within(const Residue *a, int slot, const Residue *b, int other, float limit) {
    return chain_has_atom(a, slot) && chain_has_atom(b, other) &&
           vec3_distance(a->atoms[slot], b->atoms[other]) < limit;
}

static bool linked(const Residue *a, const Residue *b, Claim claim) {
    return within(a, SLOT_C, b, SLOT_N, LONGEST_PEPTIDE_BOND) ||
           (claim == CLAIM_MODIFIED && within(a, SLOT_CA, b, SLOT_CA, LONGEST_CA_STEP));
}

/* Ligands and ions can have a residue's name or a CA. The bonds tell, and tell the same in both formats. */
static bool belongs(const Draft *draft, int i, const Residue *before) {
    const Residue *residue = &draft->chain.residues[i];
    Claim claim = draft->claims[i];
    bool last = i + 1 == draft->chain.length;
    if (!chain_has_atom(residue, SLOT_CA))
        return false;
    return claim == CLAIM_AMINO_ACID ||
           (claim == CLAIM_UNLISTED && chain_has_atom(residue, SLOT_N) && chain_has_atom(residue, SLOT_C)) ||
           (claim == CLAIM_MODIFIED && !last && draft->claims[i + 1] == CLAIM_AMINO_ACID) ||
           (before && linked(before, residue, claim)) || (!last && linked(residue, residue + 1, claim));
}

void entry_finish(Entry *entry, Structure *structure) {
    for (Draft *draft = entry->drafts; draft < entry->drafts + entry->count; draft++) {
        Residue *residues = draft->chain.residues;
        int kept = 0;
        for (int i = 0; i < draft->chain.length; i++)
            if (belongs(draft, i, kept ? &residues[kept - 1] : nullptr))
                residues[kept++] = residues[i];
        draft->chain.length = kept;
        if (kept)
            *APPEND(structure->chains, structure->count) = draft->chain;
        else
            chain_destroy(&draft->chain);
        free(draft->claims);
    }
    json_decref(entry->latest);
    free(entry->drafts);
    free(entry->id);
    free(entry->code);
    *entry = (Entry){};
}

void entry_extend_id(Entry *entry, const char *piece, size_t length) {
    size_t taken = MIN(length, LONGEST_ID - entry->id_length);
    entry->id = memory_resize(entry->id, entry->id_length + taken + 1, 1);
    *(char *)mempcpy(entry->id + entry->id_length, piece, taken) = '\0';
    entry->id_length += taken;
}

void entry_set_method(Entry *entry, const char *line) {
    entry->measured = !strcasestr(line, "model") && !strcasestr(line, "predict");
}

void entry_next_line(StructureReader *reader) {
    reader->line = input_line(reader->input, &reader->length);
    reader->line_number += reader->line != nullptr;
}

static bool any_number(const char *text, size_t length, double *value) {
    char *copy = text_format("%.*s", (int)length, text);
    bool sound = text_to_real(copy, value);
    free(copy);
    return sound;
}

/* Plain decimals, which is nearly all, skip strtod: it would take most of the time to read a file. */
bool entry_number(const char *text, size_t length, double *value) {
    const char *end = text + length;
    while (text < end && *text == ' ')
        text++;
    while (text < end && end[-1] == ' ')
        end--;
    bool negative = text < end && *text == '-';
    const char *c = text + negative, *digits = c;
    uint64_t whole = 0, scale = 1;
    for (; c < end && (unsigned)(*c - '0') < 10; c++)
        whole = 10 * whole + (*c - '0');
    bool plain = c > digits && end - digits < 16;
    for (c += c < end && *c == '.'; c < end && (unsigned)(*c - '0') < 10; c++, scale *= 10)
        whole = 10 * whole + (*c - '0');
    if (plain && c == end)
        *value = (negative ? -1 : 1) * (double)whole / (double)scale;
    else if (!any_number(text, end - text, value))
        return false;
    return fabs(*value) < LARGEST_NUMBER;
}
