#include "formats/structure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/entry.h"

const char *const STRUCTURE_ENDINGS[] = {".pdb", ".cif", ".ent", ".mmcif", nullptr};

void structure_destroy(Structure *structure) {
    for (int k = 0; k < structure->count; k++)
        chain_destroy(&structure->chains[k]);
    free(structure->chains);
    free(structure->id);
    *structure = (Structure){};
}

static const char *first_word(const StructureReader *reader) {
    return reader->line + strspn(reader->line, " \t");
}

static void skip_comments(StructureReader *reader) {
    while (reader->line && (!*first_word(reader) || *first_word(reader) == '#'))
        entry_next_line(reader);
}

static bool is_cif(const char *word) {
    return strncasecmp(word, "data_", strlen("data_")) == 0 || text_starts(word, "loop_") || *word == '_';
}

/* Undoes the writers' %C3%A9. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *c = text; *c; c++) {
        bool coded = c[0] == '%' && c[1] && strchr("89ABCDEF", c[1]) && isxdigit((unsigned char)c[2]);
        *to++ = (char)(coded ? strtol((char[]){c[1], c[2], 0}, nullptr, 16) : *c);
        c += 2 * coded;
    }
    *to = '\0';
    return text;
}

static char *choose_id(const StructureReader *reader, const Entry *entry) {
    bool lone = !reader->count && !reader->line && !text_equal(input_name(reader->input), "stdin");
    if (entry->id && *entry->id)
        return unescape(text_copy(entry->id));
    return entry->code && *entry->code && !lone ? text_copy(entry->code) : input_stem(reader->input);
}

static bool nothing_found(const StructureReader *reader, Error *error) {
    return reader->line_number
               ? error_set(error, "%s has no atoms in PDB or mmCIF format", input_name(reader->input))
               : input_found_empty(reader->input, error);
}

ReadResult structure_read(StructureReader *reader, Structure *structure, Error *error) {
    if (!reader->line_number && !input_check_is_text(reader->input, "binary, and not PDB or mmCIF", error))
        return READ_ERROR;
    if (!reader->line_number)
        entry_next_line(reader);
    skip_comments(reader);
    Entry entry = {};
    bool sound = true;
    while (sound && reader->line && !entry.sites) {
        entry_finish(&entry, structure);
        sound = (is_cif(first_word(reader)) ? cif_read : pdb_read)(reader, &entry, error) ||
                error_prefix(error, "%s, line %ld", input_name(reader->input), reader->line_number);
        skip_comments(reader);
    }
    bool found = entry.sites;
    structure->id = choose_id(reader, &entry);
    structure->rank = entry.rank;
    structure->measured = entry.measured;
    entry_finish(&entry, structure);
    if (input_failed(reader->input, error) || !sound ||
        (!found && !reader->count && !nothing_found(reader, error)))
        return READ_ERROR;
    reader->count += found;
    return found ? READ_OK : READ_END;
}

const Chain *structure_chain(const Structure *structure, const char *name, Error *error) {
    for (const Chain *chain = structure->chains; chain < structure->chains + structure->count; chain++)
        if (name ? text_equal(chain->name, name) : chain->length >= SHORTEST_CHAIN)
            return chain;
    if (!name || !structure->count) {
        error_set(error, "it has no protein chain of %d residues or more, so no usable backbone",
                  SHORTEST_CHAIN);
        return nullptr;
    }
    error_set(error, "it has no protein chain '%.20s', only", name);
    for (int k = 0; k < structure->count; k++) {
        Error before = *error;
        error_set(error, "%s%s '%s'", before.message, k ? "," : "", structure->chains[k].name);
    }
    return nullptr;
}

bool structure_is_file_name(const char *name) {
    return input_has_ending(name, STRUCTURE_ENDINGS);
}
