#include "formats/pdb_write.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/provenance.h"

enum {
    COLUMNS = 80,
    TITLE_WIDTH = 69,
    TITLE_LINES = 99,
    REMARK_WIDTH = 66,
    SEQRES_NAMES = 13,
    MOST_SSBONDS = 999
};

PRINTF(2) static void line(FILE *file, const char *format, ...) {
    char text[2 * COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(file, "%-*s\n", COLUMNS, text);
}

/* How much of the text goes on one line: whole words where they fit. */
static int piece(const char *text, int width) {
    if ((int)strnlen(text, width + 1) <= width)
        return (int)strlen(text);
    const char *space = memrchr(text + 1, ' ', width);
    return space ? (int)(space - text) : width;
}

static void write_title(FILE *file, const Record *about) {
    char *joined = provenance_title(about), *title = provenance_ascii(joined);
    const char *rest = title;
    for (int number = 1; *rest && number <= TITLE_LINES; number++) {
        int length = piece(rest, TITLE_WIDTH);
        line(file, "TITLE   %2.0d%.*s", number == 1 ? 0 : number, length, rest); /* the first has no number */
        rest += length;
    }
    free(title);
    free(joined);
}

/* Lines after the first are indented; a space starts one where the break fell between words. */
static void write_remark(FILE *file, const char *label, const char *value) {
    char *joined = text_format("%s%s%s", label, *label ? ": " : "", value), *text = provenance_ascii(joined);
    for (const char *rest = text; *rest;) {
        int length = piece(rest, REMARK_WIDTH);
        line(file, "REMARK  99 %s%.*s", rest == text ? "" : "  ", length, rest);
        rest += length;
    }
    free(text);
    free(joined);
}

static void write_header(FILE *file, const Chain *chain, const Record *about) {
    line(file, "HEADER    %-40s%-9s   %s", "PREDICTED PROTEIN STRUCTURE", "01-JAN-00",
         "XXXX"); /* runs repeat */
    write_title(file, about);
    line(file, "EXPDTA    THEORETICAL MODEL");
    line(file, "REMARK  99");
    write_remark(file, "program", "TDFold " TDFOLD_VERSION);
    for (const char *const *key = PROVENANCE_KEYS; *key; key++)
        if (*record_get_or(about, *key, "") && !text_equal(*key, "description"))
            write_remark(file, *key, record_get(about, *key));
    line(file, "REMARK  99 mean pLDDT: %.2f", chain_mean_confidence(chain));
    write_remark(file, "", PROVENANCE_CONFIDENCE);
    for (int first = 0; first < chain->length; first += SEQRES_NAMES) {
        char names[4 * SEQRES_NAMES + 1];
        for (int k = 0; k < SEQRES_NAMES && first + k < chain->length; k++)
            sprintf(names + 4 * k, " %.3s", residue_type(chain->residues[first + k].kind)->name);
        line(file, "SEQRES %3d%2s %4d %s", first / SEQRES_NAMES + 1, chain->name, chain->length, names);
    }
}

static char insertion(const Residue *residue) {
    return (char)(residue->insertion ? residue->insertion : ' ');
}

static void write_disulfides(FILE *file, const Chain *chain) {
    for (int i = 0, count = 0; i < chain->length && count < MOST_SSBONDS; i++) {
        int partner = chain_disulfide_partner(chain, i);
        if (partner < i)
            continue;
        const Residue *a = &chain->residues[i], *b = &chain->residues[partner];
        line(file, "SSBOND %3d CYS%2s %4d%c   CYS%2s %4d%c%23s  1555   1555 %5.2f", ++count, chain->name,
             a->number, insertion(a), chain->name, b->number, insertion(b), "",
             vec3_distance(a->atoms[SLOT_SG], b->atoms[SLOT_SG]));
    }
}

static void write_atom(FILE *file, int serial, const char *name, Vec3 at, const Chain *chain,
                       const Residue *residue) {
    line(file, "ATOM  %5d  %-3s %s%2s%4d%c   %8.3f%8.3f%8.3f%6.2f%6.2f           %c", serial, name,
         residue_type(residue->kind)->name, chain->name, residue->number, insertion(residue), at.x, at.y, at.z,
         1.0, residue->confidence, name[0]);
}

bool pdb_can_hold(const Chain *chain, Error *error) {
    if (strlen(chain->name) > 2)
        return error_set(error, "the chain name %s is too long for the PDB format", chain->name);
    for (const Residue *residue = chain->residues; residue < chain->residues + chain->length; residue++) {
        if (residue->number < -999 || residue->number > 9999)
            return error_set(error, "the residue number %d does not fit the PDB format", residue->number);
        for (int slot = 0; slot < RESIDUE_MOST_ATOMS; slot++) {
            Vec3 at = residue->atoms[slot];
            bool fits = at.x > -995 && at.y > -995 && at.z > -995 && MAX(at.x, MAX(at.y, at.z)) < 9995;
            if (chain_has_atom(residue, slot) && !fits)
                return error_set(error, "the coordinates of residue %d do not fit the PDB format",
                                 residue->number);
        }
    }
    return true;
}

void pdb_write(FILE *file, const Chain *chain, const Record *about) {
    write_header(file, chain, about);
    write_disulfides(file, chain);
    line(file, "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1");
    int serial = 0;
    const Residue *last = &chain->residues[chain->length - 1];
    for (const Residue *residue = chain->residues; residue <= last; residue++) {
        const ResidueType *type = residue_type(residue->kind);
        for (int slot = 0; slot < type->atom_count; slot++)
            if (chain_has_atom(residue, slot))
                write_atom(file, ++serial, residue_atom_name(type->atoms[slot]), residue->atoms[slot], chain,
                           residue);
    }
    if (chain->has_oxt)
        write_atom(file, ++serial, "OXT", chain->oxt, chain, last);
    line(file, "TER   %5d      %s%2s%4d%c", serial + 1, residue_type(last->kind)->name, chain->name,
         last->number, insertion(last));
    line(file, "END");
}
