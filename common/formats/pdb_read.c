/* The PDB format: fixed columns, counted from 0 here. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/entry.h"

enum {
    AT_ATOM = 12,
    AT_ALTERNATE = 16,
    AT_RESIDUE = 17,
    AT_CHAIN = 20,
    AT_NUMBER = 22,
    AT_INSERTION = 26,
    AT_X = 30,
    COORDINATE_WIDTH = 8,
    AT_OCCUPANCY = 54,
    AT_B_FACTOR = 60,
    AT_CODE = 62,
    FIELDS_END = 66,
};

#define OUR_REMARK "REMARK  99 "

typedef struct {
    bool ours, in_id; /* TDFold wrote it; the last line was part of the id */
    bool after_break, past_first_model;
} Place;

static void copy_field(char *name, const char *field, int width) {
    for (int k = 0; k < width; k++)
        if (field[k] != ' ')
            *name++ = field[k];
}

/* Past 9999 the numbers go on in base 36, from A000. */
static bool read_residue_number(const char *field, int *number) {
    char text[5] = {}, *end;
    double value = 0;
    if (!isupper((unsigned char)*field)) {
        bool sound = entry_number(field, 4, &value);
        *number = sound ? (int)value : 0;
        return sound;
    }
    *number = (int)strtol(memcpy(text, field, 4), &end, 36) - 10 * 36 * 36 * 36 + 10000;
    return !*end;
}

static bool read_atom(const char *line, size_t length, Site *site, Error *error) {
    if (memchr(line, '\t', MIN(length, AT_OCCUPANCY)))
        return error_set(error, "the atom's line has tabs, and the format's columns need spaces");
    if (length < AT_OCCUPANCY)
        return error_set(error, "the atom's line ends before its coordinates do");
    double xyz[3], b_factor;
    for (int axis = 0; axis < 3; axis++)
        if (!entry_number(line + AT_X + axis * COORDINATE_WIDTH, COORDINATE_WIDTH, &xyz[axis]))
            return error_set(error, "columns 31 to 54 should be three coordinates, but are '%.24s'",
                             line + AT_X);
    if (!read_residue_number(line + AT_NUMBER, &site->number))
        return error_set(error, "columns 23 to 26 should be a residue number, but are '%.4s'",
                         line + AT_NUMBER);
    if (length > AT_B_FACTOR &&
        entry_number(line + AT_B_FACTOR, MIN(length, FIELDS_END) - AT_B_FACTOR, &b_factor))
        site->b_factor = (float)b_factor;
    copy_field(site->atom, line + AT_ATOM, 4);
    copy_field(site->residue, line + AT_RESIDUE, 3);
    copy_field(site->chain, line + AT_CHAIN, 2);
    site->insertion = (char)(line[AT_INSERTION] == ' ' ? 0 : line[AT_INSERTION]);
    site->alternate = line[AT_ALTERNATE] != ' ';
    site->at = vec3((float)xyz[0], (float)xyz[1], (float)xyz[2]);
    return true;
}

static void read_remark(const char *text, Place *place, Entry *entry) {
    place->ours |= text_starts(text, "program: TDFold");
    bool starts_id = place->ours && !entry->id && text_starts(text, "id:");
    place->in_id = starts_id || (place->in_id && *text == ' ');
    const char *word = starts_id ? text + strlen("id:") : text;
    word += strspn(word, " ");
    if (place->in_id)
        entry_extend_id(entry, word, strcspn(word, " "));
    if (place->ours && text_starts(text, "rank: "))
        entry->rank = (int)strtol(text + strlen("rank: "), nullptr, 10);
}

static void read_other(const char *line, size_t length, Place *place, Entry *entry) {
    if (text_starts(line, "TER"))
        place->after_break = true;
    else if (text_starts(line, "ENDMDL") || text_starts(line, "MODEL"))
        place->past_first_model = entry->sites > 0;
    else if (text_starts(line, "EXPDTA"))
        entry_set_method(entry, line);
    else if (text_starts(line, OUR_REMARK))
        read_remark(line + strlen(OUR_REMARK), place, entry);
    else if (text_starts(line, "HEADER") && length >= FIELDS_END && line[AT_CODE] != ' ' && !entry->code)
        entry->code = text_format("%.4s", line + AT_CODE);
}

static bool is_end(const char *line) {
    return text_starts(line, "END") && !isalpha((unsigned char)line[3]);
}

/* Text that was pasted may be indented, and the columns count from the record's name. */
static bool has_line(StructureReader *reader) {
    while (reader->line && isblank((unsigned char)*reader->line))
        reader->line++, reader->length--;
    return reader->line;
}

bool pdb_read(StructureReader *reader, Entry *entry, Error *error) {
    Place place = {};
    for (; has_line(reader) && !is_end(reader->line); entry_next_line(reader)) {
        const char *line = reader->line;
        Site site = {.hetero = text_starts(line, "HETATM")};
        site.after_break = place.after_break && !site.hetero;
        if (!site.hetero && !(text_starts(line, "ATOM") && !isalpha((unsigned char)line[4]))) {
            if (entry->sites && text_starts(line, "HEADER"))
                break;
            read_other(line, reader->length, &place, entry);
        } else if (!place.past_first_model) {
            if (!read_atom(line, reader->length, &site, error) || !entry_add(entry, &site, error))
                return false;
            place.after_break &= site.hetero;
        }
    }
    if (!reader->line || !is_end(reader->line))
        return !place.ours || error_set(error, "the model is cut short: it has no END");
    while (has_line(reader) && is_end(reader->line))
        entry_next_line(reader);
    return true;
}
