#include "formats/structure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/entry.h"

void structure_destroy(Structure *structure) {
    for (int k = 0; k < structure->count; k++)
        chain_destroy(&structure->chains[k]);
    free(structure->chains);
    free(structure->id);
    *structure = (Structure){0};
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
        *to++ = (char)(coded ? strtol((char[]){c[1], c[2], 0}, NULL, 16) : *c);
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

static bool nothing_found(const StructureReader *reader, bool is_utf16, Error *error) {
    const char *name = input_name(reader->input);
    if (is_utf16)
        return error_set(error, "%s is UTF-16 text; save it as UTF-8 or ASCII", name);
    return error_set(error, reader->line_number ? "%s has no atoms in PDB or mmCIF format" : "%s is empty",
                     name);
}

ReadResult structure_read(StructureReader *reader, Structure *structure, Error *error) {
    if (!reader->line_number)
        entry_next_line(reader);
    skip_comments(reader);
    bool is_utf16 =
        reader->line && (text_starts(reader->line, "\xff\xfe") || text_starts(reader->line, "\xfe\xff"));
    Entry entry = {0};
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
        (!found && !reader->count && !nothing_found(reader, is_utf16, error)))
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
        return NULL;
    }
    error_set(error, "it has no protein chain '%.20s', only", name);
    for (int k = 0; k < structure->count; k++) {
        Error before = *error;
        error_set(error, "%s%s '%s'", before.message, k ? "," : "", structure->chains[k].name);
    }
    return NULL;
}

bool structure_load_chain(const char *path, const char *name, Chain *chain, Error *error) {
    StructureReader reader = {.input = input_open(path, error)};
    Structure structure = {0};
    Chain *found = NULL;
    if (reader.input && structure_read(&reader, &structure, error) == READ_OK) {
        found = (Chain *)structure_chain(&structure, name, error);
        if (found) {
            *chain = *found;
            *found = (Chain){0};
        } else {
            error_prefix(error, "%s", input_name(reader.input));
        }
    }
    structure_destroy(&structure);
    input_close(reader.input);
    return found;
}

bool structure_is_file_name(const char *name) {
    static const char *const ENDINGS[] = {".pdb", ".ent", ".cif", ".mmcif"};
    size_t length = strlen(name);
    if (length > 3 && strcasecmp(name + length - 3, ".gz") == 0)
        length -= 3;
    for (int k = 0; k < COUNT(ENDINGS); k++) {
        size_t tail = strlen(ENDINGS[k]);
        if (length > tail && strncasecmp(name + length - tail, ENDINGS[k], tail) == 0)
            return true;
    }
    return false;
}
