/* mmCIF: the atom_site table, and the little else that names an entry. Other tables are skipped by the line. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/entry.h"

/* Of two columns with one role, the author's is used: it is what the PDB format has. */
typedef enum {
    ROLE_NONE,
    ROLE_GROUP,
    ROLE_ATOM,
    ROLE_ALTERNATE,
    ROLE_RESIDUE,
    ROLE_CHAIN,
    ROLE_NUMBER,
    ROLE_PLACE, /* stands in for a number that the author left out */
    ROLE_INSERTION,
    ROLE_X,
    ROLE_Y,
    ROLE_Z,
    ROLE_B_FACTOR,
    ROLE_MODEL,
    ROLES
} Role;

#define ATOM_SITE "_atom_site."

static const struct {
    const char *name, *fallback;
    bool required;
} COLUMNS[ROLES] = {
    [ROLE_GROUP] = {"group_PDB", nullptr, false},
    [ROLE_ATOM] = {"auth_atom_id", "label_atom_id", true},
    [ROLE_ALTERNATE] = {"label_alt_id", nullptr, false},
    [ROLE_RESIDUE] = {"auth_comp_id", "label_comp_id", true},
    [ROLE_CHAIN] = {"auth_asym_id", "label_asym_id", false},
    [ROLE_NUMBER] = {"auth_seq_id", "label_seq_id", true},
    [ROLE_PLACE] = {"label_seq_id", nullptr, false},
    [ROLE_INSERTION] = {"pdbx_PDB_ins_code", nullptr, false},
    [ROLE_X] = {"Cartn_x", nullptr, true},
    [ROLE_Y] = {"Cartn_y", nullptr, true},
    [ROLE_Z] = {"Cartn_z", nullptr, true},
    [ROLE_B_FACTOR] = {"B_iso_or_equiv", nullptr, false},
    [ROLE_MODEL] = {"pdbx_PDB_model_num", nullptr, false},
};

enum { MOST_COLUMNS = 128 };

typedef struct {
    const char *text;
    size_t length;
    bool quoted;
} Token;

typedef struct {
    enum { OUTSIDE, IN_TAGS, IN_ROWS, DONE } state;
    Role roles[MOST_COLUMNS];
    int columns, column;
    int column_of[ROLES]; /* counted from 1; 0 for none */
    Site site;
    bool has_number;
    double model, first_model;
} Table;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* A quote ends its token only before a blank, so "O5'" and 'N,N'-x' are one each. */
static bool next_token(const char **rest, Token *token) {
    const char *c = *rest;
    while (is_blank(*c))
        c++;
    if (!*c || *c == '#')
        return false;
    char quote = (char)(*c == '\'' || *c == '"' ? *c++ : 0);
    const char *start = c;
    if (quote)
        while (*c && !(*c == quote && (!c[1] || is_blank(c[1]))))
            c++;
    else
        for (c++; (unsigned char)*c > ' ';)
            c++;
    *token = (Token){start, c - start, quote};
    *rest = c + (quote && *c);
    return true;
}

static bool starts(Token token, const char *prefix) {
    return !token.quoted && (*token.text | ' ') == (*prefix | ' ') &&
           strncasecmp(token.text, prefix, strlen(prefix)) == 0;
}

static bool is_tag(Token token, const char *category, const char *name) {
    size_t skip = strlen(category);
    return name && token.length == skip + strlen(name) && starts(token, category) &&
           strncasecmp(token.text + skip, name, token.length - skip) == 0;
}

static bool add_column(Table *table, Token tag, Error *error) {
    if (table->columns++ == MOST_COLUMNS)
        return error_set(error, "atom_site has more than %d columns", MOST_COLUMNS);
    for (Role role = ROLE_NONE + 1; role < ROLES; role++)
        if (is_tag(tag, ATOM_SITE, COLUMNS[role].name) ||
            (!table->column_of[role] && is_tag(tag, ATOM_SITE, COLUMNS[role].fallback)))
            table->column_of[role] = table->columns;
    return true;
}

static bool start_rows(Table *table, Error *error) {
    for (Role role = ROLE_NONE + 1; role < ROLES; role++) {
        if (table->column_of[role])
            table->roles[table->column_of[role] - 1] = role;
        else if (COLUMNS[role].required)
            return error_set(error, "atom_site has no column %s", COLUMNS[role].name);
    }
    table->state = IN_ROWS;
    return true;
}

static bool store(Table *table, Role role, Token token, Error *error) {
    Site *site = &table->site;
    bool absent = token.length == 1 && !token.quoted && (*token.text == '.' || *token.text == '?');
    bool numeric = role == ROLE_NUMBER || role == ROLE_PLACE || role >= ROLE_X,
         needed = role >= ROLE_X && role <= ROLE_Z;
    double value = 0;
    if (absent && !needed)
        return true;
    if (numeric && !entry_number(token.text, token.length, &value))
        return error_set(error, "%s should be a number, but is '%.*s'", COLUMNS[role].name,
                         (int)MIN(token.length, 40), token.text);
    size_t length = MIN(token.length, SITE_NAME - 1);
    switch (role) {
    case ROLE_GROUP: site->hetero = *token.text == 'H'; break;
    case ROLE_ATOM: memcpy(site->atom, token.text, length); break;
    case ROLE_ALTERNATE: site->alternate = true; break;
    case ROLE_RESIDUE: memcpy(site->residue, token.text, length); break;
    case ROLE_CHAIN: memcpy(site->chain, token.text, length); break;
    case ROLE_NUMBER: site->number = (int)value, table->has_number = true; break;
    case ROLE_PLACE: site->number = table->has_number ? site->number : (int)value; break;
    case ROLE_INSERTION: site->insertion = (char)(length && *token.text != ' ' ? *token.text : 0); break;
    case ROLE_X: site->at.x = (float)value; break;
    case ROLE_Y: site->at.y = (float)value; break;
    case ROLE_Z: site->at.z = (float)value; break;
    case ROLE_B_FACTOR: site->b_factor = (float)value; break;
    default: table->model = value;
    }
    return true;
}

static bool add_value(Table *table, Token token, Entry *entry, Error *error) {
    Role role = table->roles[table->column];
    if (role && !store(table, role, token, error))
        return false;
    if (++table->column < table->columns)
        return true;
    if (!entry->sites)
        table->first_model = table->model;
    if (table->model != table->first_model)
        table->state = DONE;
    bool sound = table->state == DONE || entry_add(entry, &table->site, error);
    table->column = 0;
    table->site = (Site){};
    table->has_number = false;
    return sound;
}

static bool end_rows(Table *table, Error *error) {
    table->state = DONE;
    return !table->column || error_set(error, "atom_site is cut short, in the middle of a row");
}

/* Takes what a line adds to the table. */
static bool read_atoms(Table *table, const char *rest, Entry *entry, Error *error) {
    for (Token token; table->state != DONE && next_token(&rest, &token);) {
        bool sound = true;
        if (table->state == IN_ROWS) {
            bool ends = starts(token, "_") || starts(token, "loop_");
            sound = ends ? end_rows(table, error) : add_value(table, token, entry, error);
        } else if (starts(token, ATOM_SITE)) {
            table->state = IN_TAGS;
            sound = add_column(table, token, error);
        } else if (table->state == IN_TAGS) {
            sound = start_rows(table, error) && add_value(table, token, entry, error);
        } else if (!starts(token, "loop_")) {
            break;
        }
        if (!sound)
            return false;
    }
    return true;
}

/* Where the lines are in TDFold's own table of keys and values. */
typedef enum { NOT_OURS, AT_KEY, IN_ID } Ours;

static Ours read_ours(Ours place, Token first, const char *rest, Entry *entry) {
    Token value;
    if (starts(first, "_") || starts(first, "loop_"))
        return is_tag(first, "_tdfold_provenance.", "value") ? AT_KEY : NOT_OURS;
    if (place == NOT_OURS)
        return place;
    bool is_id = is_tag(first, "id", ""), has_value = next_token(&rest, &value);
    if (has_value && is_id)
        entry_extend_id(entry, value.text, value.length);
    if (has_value && is_tag(first, "rank", ""))
        entry->rank = (int)strtol(value.text, nullptr, 10);
    return is_id && !has_value ? IN_ID : AT_KEY;
}

bool cif_read(StructureReader *reader, Entry *entry, Error *error) {
    Table table = {};
    Ours ours = NOT_OURS;
    for (bool in_text = false; reader->line; entry_next_line(reader)) {
        const char *rest = reader->line;
        Token first;
        in_text ^= *rest == ';';
        if (in_text && ours == IN_ID && *rest)
            entry_extend_id(entry, rest + 1, reader->length - 1);
        if (in_text || *rest == ';' || !next_token(&rest, &first))
            continue;
        if (starts(first, "data_")) {
            if (entry->sites || table.column)
                break;
            free(entry->code);
            entry->code =
                text_format("%.*s", (int)(first.length - strlen("data_")), first.text + strlen("data_"));
            continue;
        }
        if (is_tag(first, "_exptl.", "method"))
            entry_set_method(entry, rest);
        ours = read_ours(ours, first, rest, entry);
        if (!read_atoms(&table, reader->line, entry, error))
            return false;
    }
    return end_rows(&table, error);
}
