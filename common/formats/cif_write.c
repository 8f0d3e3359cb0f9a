#include "formats/cif_write.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/provenance.h"

enum { LONGEST_NAME = 60, LONGEST_LINE = 1000 };

/* A name ends with a space in `items`. */
static void write_loop(FILE *file, const char *category, const char *items) {
    fputs("#\nloop_\n", file);
    for (const char *end; (end = strchr(items, ' ')); items = end + 1)
        fprintf(file, "_%s.%.*s\n", category, (int)(end - items), items);
}

/* A user's text as one value, which ends its line: quoted where it can be, else a text field. */
static void write_text(FILE *file, const char *value) {
    char *text = provenance_ascii(value);
    if (!strchr(text, '"') && strlen(text) <= LONGEST_LINE) {
        fprintf(file, "\"%s\"\n", text);
    } else {
        fputs("\n;", file);
        for (const char *rest = text; *rest; rest += strnlen(rest, LONGEST_LINE))
            fprintf(file, "%s%.*s\n", rest == text ? "" : " ", LONGEST_LINE, rest);
        fputs(";\n", file);
    }
    free(text);
}

/* No two blocks of a file should have one name, so all but the best of a sequence's carry their rank. */
static char *block_name(const Record *about) {
    const char *id = record_get_or(about, "id", "");
    int64_t rank = record_integer(about, "rank", 1);
    char *name = rank > 1 ? text_format("%.*s.rank%d", LONGEST_NAME, id, (int)rank)
                          : text_format("%.*s", LONGEST_NAME, *id ? id : "model");
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) || strchr(".-", *c) ? *c : '_');
    return name;
}

static void write_header(FILE *file, const Record *about) {
    char *name = block_name(about), *title = provenance_title(about);
    fprintf(file, "data_%s\n#\n_entry.id \"%s\"\n#\n_struct.entry_id \"%s\"\n_struct.title ", name, name, name);
    write_text(file, title);
    fputs("_struct.pdbx_structure_determination_methodology computational\n", file);
    write_loop(file, "audit_conform", "dict_name ");
    fputs("mmcif_ma.dic\n", file);
    write_loop(file, "software", "pdbx_ordinal name version type classification ");
    fputs("1 TDFold " TDFOLD_VERSION " program \"model building\"\n", file);
    write_loop(file, "tdfold_provenance", "key value ");
    for (const char *const *key = PROVENANCE_KEYS; *key; key++)
        if (*record_get_or(about, *key, "")) {
            fprintf(file, "%s ", *key);
            write_text(file, record_get(about, *key));
        }
    fputs("b_factors ", file);
    write_text(file, PROVENANCE_CONFIDENCE);
    free(title);
    free(name);
}

/* What the tables say of a residue. The chain's label is always A; its author's name may be another. */
typedef struct {
    const char *name;
    int place, number;
    char insertion[4];
} Label;

static Label label_of(const Chain *chain, int i) {
    const Residue *residue = &chain->residues[i];
    Label label = {residue_type(residue->kind)->name, i + 1, residue->number, "?"};
    if (residue->insertion)
        snprintf(label.insertion, sizeof label.insertion, isalnum(residue->insertion) ? "%c" : "\"%c\"",
                 residue->insertion);
    return label;
}

static void write_polymer(FILE *file, const Chain *chain, const char *author) {
    write_loop(file, "entity", "id type src_method ");
    fputs("1 polymer syn\n", file);
    write_loop(file, "entity_poly", "entity_id type pdbx_strand_id pdbx_seq_one_letter_code_can ");
    fprintf(file, "1 polypeptide(L) %s\n;", author);
    for (int i = 0; i < chain->length; i++)
        fprintf(file, "%s%c", i && i % 80 == 0 ? "\n" : "", RESIDUE_LETTERS[chain->residues[i].kind]);
    fputs("\n;\n", file);
    write_loop(file, "struct_asym", "id entity_id ");
    fputs("A 1\n", file);
    write_loop(file, "chem_comp", "id type ");
    bool listed[RESIDUE_KINDS] = {};
    for (const Residue *residue = chain->residues; residue < chain->residues + chain->length; residue++) {
        if (!listed[residue->kind])
            fprintf(file, "%s \"%speptide linking\"\n", residue_type(residue->kind)->name,
                    RESIDUE_LETTERS[residue->kind] == 'G' ? "" : "L-");
        listed[residue->kind] = true;
    }
    write_loop(file, "entity_poly_seq", "entity_id num mon_id hetero ");
    for (int i = 0; i < chain->length; i++)
        fprintf(file, "1 %d %s n\n", i + 1, label_of(chain, i).name);
    write_loop(file, "pdbx_poly_seq_scheme",
               "asym_id entity_id seq_id mon_id pdb_seq_num pdb_strand_id pdb_ins_code ");
    for (int i = 0; i < chain->length; i++) {
        Label l = label_of(chain, i);
        fprintf(file, "A 1 %d %s %d %s %s\n", l.place, l.name, l.number, author, l.insertion);
    }
}

static void write_disulfides(FILE *file, const Chain *chain, const char *author) {
    for (int i = 0, count = 0; i < chain->length; i++) {
        int partner = chain_disulfide_partner(chain, i);
        if (partner < i)
            continue;
        if (!count)
            write_loop(file, "struct_conn",
                       "id conn_type_id ptnr1_label_asym_id ptnr1_label_comp_id ptnr1_label_seq_id "
                       "ptnr1_label_atom_id "
                       "ptnr1_auth_asym_id ptnr1_auth_seq_id pdbx_ptnr1_PDB_ins_code ptnr2_label_asym_id "
                       "ptnr2_label_comp_id ptnr2_label_seq_id ptnr2_label_atom_id ptnr2_auth_asym_id "
                       "ptnr2_auth_seq_id pdbx_ptnr2_PDB_ins_code ");
        fprintf(file, "disulf%d disulf", ++count);
        for (int end = 0; end < 2; end++) {
            Label l = label_of(chain, end ? partner : i);
            fprintf(file, " A %s %d SG %s %d %s", l.name, l.place, author, l.number, l.insertion);
        }
        fputc('\n', file);
    }
}

static void write_confidence(FILE *file, const Chain *chain, const Record *about) {
    write_loop(file, "ma_model_list", "ordinal_id model_id model_group_id model_type ");
    fputs("1 1 1 \"Ab initio model\"\n", file);
    write_loop(file, "ma_qa_metric", "id name type mode ");
    fputs("1 pLDDT pLDDT global\n2 pLDDT pLDDT local\n3 pTM pTM global\n", file);
    write_loop(file, "ma_qa_metric_global", "ordinal_id model_id metric_id metric_value ");
    fprintf(file, "1 1 1 %.2f\n2 1 3 %s\n", chain_mean_confidence(chain), record_get_or(about, "ptm", "?"));
    write_loop(file, "ma_qa_metric_local",
               "ordinal_id model_id label_asym_id label_seq_id label_comp_id metric_id metric_value ");
    for (int i = 0; i < chain->length; i++)
        fprintf(file, "%d 1 A %d %s 2 %.2f\n", i + 1, i + 1, label_of(chain, i).name,
                chain->residues[i].confidence);
}

static void write_atoms(FILE *file, const Chain *chain, const char *author) {
    write_loop(
        file, "atom_site",
        "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id "
        "label_seq_id pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id "
        "auth_asym_id pdbx_PDB_model_num ");
    for (int i = 0, serial = 0; i < chain->length; i++) {
        const Residue *residue = &chain->residues[i];
        const ResidueType *type = residue_type(residue->kind);
        Label l = label_of(chain, i);
        for (int slot = 0; slot <= type->atom_count; slot++) {
            bool oxt = slot == type->atom_count;
            if (oxt ? !chain->has_oxt || i < chain->length - 1 : !chain_has_atom(residue, slot))
                continue;
            const char *name = oxt ? "OXT" : residue_atom_name(type->atoms[slot]);
            Vec3 at = oxt ? chain->oxt : residue->atoms[slot];
            fprintf(file, "ATOM %-5d %c %-3s . %s A 1 %-4d %s %8.3f %8.3f %8.3f 1.00 %6.2f %-4d %s 1\n",
                    ++serial, *name, name, l.name, l.place, l.insertion, at.x, at.y, at.z, residue->confidence,
                    l.number, author);
        }
    }
    fputs("#\n", file);
}

void cif_write(FILE *file, const Chain *chain, const Record *about) {
    bool plain = *chain->name;
    for (const char *c = chain->name; *c; c++)
        plain = plain && isalnum((unsigned char)*c);
    const char *author = plain ? chain->name : "A";
    write_header(file, about);
    write_polymer(file, chain, author);
    write_disulfides(file, chain, author);
    write_confidence(file, chain, about);
    write_atoms(file, chain, author);
}
