#include "formats/entry.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const float LONGEST_PEPTIDE_BOND = 2, LONGEST_CA_STEP = 4.3f;
static const double LARGEST_NUMBER = 1e9;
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
    for (int k = entry->count - 1; k >= 0; k--) {
        const Chain *chain = &entry->drafts[k].chain;
        if (strcmp(chain->name, site->chain) != 0)
            continue;
        if (site->after_break && site->number < chain->residues[chain->length - 1].number)
            break;
        return &entry->drafts[k];
    }
    Draft *draft = APPEND(entry->drafts, entry->count);
    *draft = (Draft){0};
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
        return NULL;
    int count = draft->chain.length;
    *APPEND(draft->claims, count) = entry->claim;
    Residue *residue = APPEND(draft->chain.residues, draft->chain.length);
    *residue = (Residue){.kind = entry->kind, .number = site->number, .insertion = site->insertion};
    return residue;
}

void entry_add(Entry *entry, const Site *site) {
    const Site *first = &entry->first;
    bool same_place = entry->sites++ && site->number == first->number && site->insertion == first->insertion &&
                      same_name(site->chain, first->chain) && !site->after_break;
    bool same_residue = same_place && same_name(site->residue, first->residue);
    if ((same_place && !same_residue && site->alternate) || strcmp(site->residue, "HOH") == 0)
        return;
    if (!same_residue) {
        entry->first = *site;
        entry->claim = identify(site, &entry->kind);
        entry->residue = NULL;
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
            if (belongs(draft, i, kept ? &residues[kept - 1] : NULL))
                residues[kept++] = residues[i];
        draft->chain.length = kept;
        if (kept)
            *APPEND(structure->chains, structure->count) = draft->chain;
        else
            chain_destroy(&draft->chain);
        free(draft->claims);
    }
    free(entry->drafts);
    free(entry->id);
    free(entry->code);
    *entry = (Entry){0};
}

void entry_extend_id(Entry *entry, const char *piece, size_t length) {
    char *longer = text_format("%.*s%.*s", LONGEST_ID, entry->id ? entry->id : "", (int)length, piece);
    free(entry->id);
    entry->id = longer;
}

void entry_set_method(Entry *entry, const char *line) {
    entry->measured = !strcasestr(line, "model") && !strcasestr(line, "predict");
}

void entry_next_line(StructureReader *reader) {
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    reader->line = input_line(reader->input, &reader->length);
    reader->line_number += reader->line != NULL;
    if (reader->line && *reader->line == *BYTE_ORDER_MARK && text_starts(reader->line, BYTE_ORDER_MARK)) {
        reader->line += strlen(BYTE_ORDER_MARK);
        reader->length -= strlen(BYTE_ORDER_MARK);
    }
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
