#include "formats/rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/fasta.h"

Rows *rows_create(Input *input) {
    Rows *rows = NEW(Rows, 1);
    rows->input = input;
    memset(rows->kinds, MSA_STATES, sizeof rows->kinds);
    for (int letter = 'A'; letter <= 'Z'; letter++)
        rows->kinds[letter] = rows->kinds[tolower(letter)] = residue_kind(fasta_standard_letter(letter));
    rows->kinds['-'] = rows->kinds['.'] = rows->kinds['~'] = MSA_GAP;
    return rows;
}

void rows_destroy(Rows *rows) {
    free(rows->header);
    free(rows->row);
    free(rows);
}

bool rows_next_line(Rows *rows) {
    size_t length;
    rows->number++;
    if (!(rows->line = input_line(rows->input, &length)))
        return false;
    while (length && isspace((unsigned char)rows->line[length - 1]))
        rows->line[--length] = '\0';
    for (rows->indent = 0; isspace((unsigned char)*rows->line); rows->line++)
        rows->indent++;
    return true;
}

static bool stray(Rows *rows, const char *at, Error *error) {
    int character = (unsigned char)*at;
    size_t column = rows->indent + (at - rows->line) + 1;
    if (character == ':' || character == '/')
        return error_set(error, "'%c' in column %zu joins chains, and complexes are not supported", character,
                         column);
    return error_set(error,
                     isgraph(character) ? "'%c' is neither an amino acid nor a gap (column %zu)"
                                        : "the byte 0x%02x is neither an amino acid nor a gap (column %zu)",
                     character, column);
}

bool rows_extend(Rows *rows, const char *part, Error *error) {
    int needed = rows->width + (int)strlen(part) + 1;
    if (needed > rows->room)
        rows->row = memory_resize(rows->row, rows->room = 2 * needed, 1);
    char *end = rows->row + rows->width;
    for (const char *c = part; *c; c++) {
        if (rows->kinds[(uint8_t)*c] < MSA_STATES)
            *end++ = *c;
        else if (!isspace((unsigned char)*c) && !(*c == '*' && !c[1]))
            return stray(rows, c, error);
    }
    rows->width = (int)(end - rows->row);
    return rows->width <= INPUT_LONGEST_LINE ||
           error_set(error, "the row is longer than %d columns", INPUT_LONGEST_LINE);
}

/* In A3M, small letters and dots are insertions. */
static bool is_match(char character) {
    return (character >= 'A' && character <= 'Z') || character == '-';
}

bool rows_check_length(int length, Error *error) {
    return (length >= SHORTEST_CHAIN && length <= LONGEST_CHAIN) ||
           error_set(error, "the query has %d residues, and TDFold takes %d to %d", length, SHORTEST_CHAIN,
                     LONGEST_CHAIN);
}

static bool take_as_query(Rows *rows, Msa *msa, Error *error) {
    rows->query_width = rows->width;
    rows->query_matches = msa->length = 0;
    for (int k = 0; k < rows->width; k++) {
        int match = is_match(rows->row[k]) ? rows->query_matches++ : -1;
        if (isalpha(rows->row[k]) && msa->length++ < LONGEST_CHAIN)
            rows->columns[msa->length - 1] = (Column){k, match};
    }
    return msa->length <= LONGEST_CHAIN || rows_check_length(msa->length, error);
}

/* Leaves the row in hand its match columns alone, and gives their number. */
static int drop_insertions(Rows *rows) {
    char *row = rows->row;
    int matches = 0;
    for (int k = 0, width = rows->width; k < width; k++) {
        row[matches] = row[k];
        matches += is_match(row[k]);
    }
    return matches;
}

/* Rows of one width match by place, and others by match columns. */
static bool project(Rows *rows, int length, uint8_t *out, Error *error) {
    bool by_place = rows->width == rows->query_width;
    int matches = by_place ? 0 : drop_insertions(rows);
    if (!by_place && (matches != rows->query_matches || !matches))
        return error_set(error, "the row has %d columns and the query %d, so it is cut or not aligned to it",
                         matches, rows->query_matches);
    const uint8_t *row = (const uint8_t *)rows->row;
    for (int i = 0; i < length; i++) {
        int at = by_place ? rows->columns[i].place : rows->columns[i].match;
        out[i] = at < 0 ? MSA_GAP : rows->kinds[row[at]];
    }
    return true;
}

bool rows_reserve(Msa *msa, int depth, Error *error) {
    uint8_t *larger = realloc(msa->rows, (size_t)depth * msa->length + 1);
    msa->rows = larger ? larger : msa->rows;
    return larger || error_set(error, "no memory for %d rows of %d residues", depth, msa->length);
}

bool rows_add(Rows *rows, Msa *msa, Error *error) {
    if (msa->depth == ROWS_MOST_READ)
        return true;
    bool full = (msa->depth & (msa->depth - 1)) == 0;
    if ((!msa->depth && !take_as_query(rows, msa, error)) ||
        (full && !rows_reserve(msa, CLAMP(2 * msa->depth, 1, ROWS_MOST_READ), error)))
        return false;
    return project(rows, msa->length, msa_row(msa, msa->depth++), error);
}
