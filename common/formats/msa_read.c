#include "formats/msa_read.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/fasta.h"
#include "formats/kinds.h"

enum { LONGEST_LINE = 1 << 22, MOST_ROWS_READ = 5 * MSA_MOST_ROWS };

const char *const MSA_ENDINGS[] = {".a3m", ".a2m", ".sto", ".stockholm", ".afa", NULL};

bool msa_is_file_name(const char *name) {
    char *plain = text_format("%.*s", (int)(strlen(name) - (text_ends(name, ".gz") ? strlen(".gz") : 0)), name);
    const char *const *ending = MSA_ENDINGS;
    while (*ending && !text_ends(plain, *ending))
        ending++;
    free(plain);
    return *ending;
}

typedef struct {
    char *text;
    int length;
} Text;

typedef struct {
    Input *input;
    long number; /* of the line in hand */
    Text line;
    Text query, row; /* as they stand in the file; for Stockholm, the query's part in this block */
    char *header;    /* the query's */
    uint8_t kinds[UINT8_MAX + 1];
} Reader;

/* Without the spaces around it. MMseqs2 leaves NUL bytes between the parts of an A3M. */
static ReadResult next_line(Reader *r, Error *error) {
    int character, length = 0;
    r->number++;
    while ((character = fasta_character(r->input)) != EOF && character != '\n') {
        if (length == LONGEST_LINE)
            return error_set(error, "it is longer than %d characters", LONGEST_LINE), READ_ERROR;
        if (character && (length || !isspace(character)))
            r->line.text[length++] = (char)character;
    }
    while (length && isspace((unsigned char)r->line.text[length - 1]))
        length--;
    r->line.text[r->line.length = length] = '\0';
    return character != EOF || length ? READ_OK : input_failed(r->input, error) ? READ_ERROR : READ_END;
}

static bool append(Text *row, const char *part, Error *error) {
    for (const unsigned char *c = (const unsigned char *)part; *c; c++) {
        if (row->length == LONGEST_LINE)
            return error_set(error, "the row is longer than %d columns", LONGEST_LINE);
        if (isalpha(*c) || *c == '-' || *c == '.' || *c == '~')
            row->text[row->length++] = (char)*c;
        else if (*c == ':' || *c == '/')
            return error_set(error, "'%c' joins chains, and complexes are not supported", *c);
        else if (!isspace(*c) && !(*c == '*' && !c[1]))
            return error_set(error,
                             isgraph(*c) ? "'%c' is neither an amino acid nor a gap"
                                         : "the byte 0x%02x is neither an amino acid nor a gap",
                             *c);
    }
    return true;
}

static int count_letters(Text row) {
    int count = 0;
    for (int k = 0; k < row.length; k++)
        count += isalpha(row.text[k]) != 0;
    return count;
}

/* In A3M, small letters and dots are insertions. */
static bool is_match(char character) {
    return isupper(character) || character == '-';
}

static int count_matches(Text row) {
    int count = 0;
    for (int k = 0; k < row.length; k++)
        count += is_match(row.text[k]);
    return count;
}

/* The row in hand, at the query's residues. Rows of one width match by place, and others by match columns. */
static bool project(const Reader *r, uint8_t *out, Error *error) {
    bool by_place = r->row.length == r->query.length;
    if (!by_place && (count_matches(r->row) != count_matches(r->query) || !count_matches(r->row)))
        return error_set(error, "the row has %d columns and the query %d, so it is cut or not aligned to it",
                         count_matches(r->row), count_matches(r->query));
    const char *next = r->row.text;
    for (int k = 0; k < r->query.length; k++) {
        bool paired = by_place || is_match(r->query.text[k]);
        while (paired && !by_place && !is_match(*next))
            next++;
        uint8_t kind = paired ? r->kinds[(uint8_t)*next++] : MSA_GAP;
        if (isalpha(r->query.text[k]))
            *out++ = kind;
    }
    return true;
}

static bool check_length(int length, Error *error) {
    return (length >= SHORTEST_CHAIN && length <= LONGEST_CHAIN) ||
           error_set(error, "the query has %d residues, and TDFold takes %d to %d", length, SHORTEST_CHAIN,
                     LONGEST_CHAIN);
}

static void take_as_query(Reader *r) {
    memcpy(r->query.text, r->row.text, r->query.length = r->row.length);
}

static bool add_row(Reader *r, Msa *msa, Error *error) {
    if (!msa->depth) {
        take_as_query(r);
        msa->length = count_letters(r->query);
        if (!check_length(msa->length, error))
            return false;
    }
    if (msa->depth == MOST_ROWS_READ)
        return true;
    msa->rows = memory_grow(msa->rows, msa->depth, msa->length);
    return project(r, msa_row(msa, msa->depth++), error);
}

/* HH-suite's rows of secondary structure and of consensus. */
static bool is_annotation(const char *header) {
    static const char *const NAMES[] = {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred"};
    char *name = text_format("%.*s", (int)strcspn(header, " \t"), header);
    bool found = text_ends(name, "_consensus");
    for (int k = 0; k < COUNT(NAMES); k++)
        found = found || text_equal(name, NAMES[k]);
    free(name);
    return found;
}

/* ColabFold starts a file with "#LENGTHS<tab>COPIES". */
static bool is_complex(const char *line) {
    size_t lengths = strspn(line + 1, "0123456789,");
    return lengths && line[1 + lengths] == '\t' && memchr(line + 1, ',', lengths);
}

static bool read_fasta(Reader *r, Msa *msa, Error *error) {
    long start = 0; /* the line of the header whose row is in hand; 0 for none */
    bool headed = false;
    for (ReadResult result = READ_OK; result != READ_ERROR; result = next_line(r, error)) {
        const char *line = r->line.text;
        if (result == READ_END || *line == '>') {
            if (start && !add_row(r, msa, error))
                return r->number = start, false;
            if (result == READ_END)
                return msa->depth || error_set(error, "the file ends before any sequence");
            headed = true;
            start = is_annotation(line + 1) ? 0 : r->number;
            r->row.length = 0;
            r->header = r->header || !start ? r->header : text_copy(line + 1);
        } else if (*line == '#' || *line == ';' || !*line) {
            if (!headed && *line && is_complex(line))
                return error_set(error, "this aligns several chains, and complexes are not supported");
        } else if (!headed) {
            return error_set(error, "this is not A3M, aligned FASTA or Stockholm: it has no '>' header");
        } else if (start && !append(&r->row, line, error)) {
            return false;
        }
    }
    return false;
}

/* A Stockholm file comes in blocks, each with a part of every row. */
typedef struct {
    Msa part;     /* the block in hand */
    int rows;     /* its rows so far, with those past the limit */
    char **names; /* of the first block's rows */
    int named;
} Block;

static bool end_block(Block *block, Msa *msa, Error *error) {
    Msa *part = &block->part;
    if (!block->rows)
        return true;
    if (msa->depth && part->depth != msa->depth)
        return error_set(error, "the block before has %d rows, and the first had %d", part->depth, msa->depth);
    int length = msa->length + part->length;
    if (length > LONGEST_CHAIN)
        return check_length(length, error);
    msa->rows = memory_resize(msa->rows, part->depth, MAX(length, 1));
    for (int row = part->depth - 1; row >= 0; row--) {
        uint8_t *whole = memmove(msa->rows + (size_t)row * length, msa_row(msa, row), msa->length);
        memcpy(whole + msa->length, msa_row(part, row), part->length);
    }
    *msa = (Msa){length, part->depth, .rows = msa->rows};
    msa_destroy(part);
    block->rows = 0;
    return true;
}

static bool add_part(Reader *r, Block *block, bool first_block, Error *error) {
    Msa *part = &block->part;
    char *name = r->line.text, *rest = name + strcspn(name, " \t");
    r->row.length = 0;
    if (!append(&r->row, rest, error))
        return false;
    *rest = '\0';
    if (!block->rows++) {
        take_as_query(r);
        part->length = count_letters(r->query);
        r->header = r->header ? r->header : text_copy(name);
    }
    if (part->length > LONGEST_CHAIN)
        return check_length(part->length, error);
    if (r->row.length != r->query.length)
        return error_set(error, "the row has %d columns and the query %d", r->row.length, r->query.length);
    if (part->depth == MOST_ROWS_READ)
        return true;
    if (first_block)
        *APPEND(block->names, block->named) = text_copy(name);
    if (part->depth >= block->named || !text_equal(name, block->names[part->depth]))
        return error_set(error, "the rows of this block are not those of the first");
    part->rows = memory_grow(part->rows, part->depth, MAX(part->length, 1));
    return project(r, msa_row(part, part->depth++), error);
}

static bool read_stockholm(Reader *r, Msa *msa, Error *error) {
    Block block = {0};
    bool sound = true, closed = false;
    ReadResult result = READ_OK;
    while (sound && (result = next_line(r, error)) == READ_OK) {
        const char *line = r->line.text;
        if (closed)
            sound = !*line || error_set(error, "a second alignment starts here; give each its own file");
        else if (!*line || (closed = text_equal(line, "//")))
            sound = end_block(&block, msa, error);
        else if (*line != '#')
            sound = add_part(r, &block, !msa->depth, error);
    }
    while (block.named)
        free(block.names[--block.named]);
    free(block.names);
    msa_destroy(&block.part);
    return sound && result == READ_END &&
           (closed || error_set(error, "the file is cut short: it does not end with '//'")) &&
           check_length(msa->length, error);
}

/* ColabFold calls every query 101, which is no name. */
static bool describe_query(const Reader *r, const Msa *msa, Record *query, Error *error) {
    char *letters = NEW(char, msa->length + 1);
    for (int i = 0; i < msa->length; i++)
        letters[i] = RESIDUE_LETTERS[msa->rows[i]];
    kind_set(query, KIND_SEQUENCE);
    record_set(query, "sequence", "%s", letters);
    bool nucleic = fasta_is_nucleic(letters);
    free(letters);
    if (!fasta_take_header(query, r->header))
        return error_set(error, "the query's header is not UTF-8 text; save the file as UTF-8");
    if (!record_get(query, "id") || text_equal(record_get(query, "id"), "101"))
        fasta_name_after_file(r->input, 1, query);
    return !nucleic || error_set(error, "the query is DNA or RNA");
}

bool msa_read(Input *input, Msa *msa, Record *query, Error *error) {
    const uint8_t *start;
    bool headed = input_peek(input, 1, &start) && (*start == '>' || *start == '#');
    if (!headed && !fasta_check_is_text(input, "binary, and not an alignment", error))
        return false;
    Reader r = {.input = input};
    Text *texts[] = {&r.line, &r.query, &r.row};
    for (int k = 0; k < COUNT(texts); k++)
        texts[k]->text = NEW(char, LONGEST_LINE + 1);
    for (int character = 0; character <= UINT8_MAX; character++)
        r.kinds[character] = isalpha(character) ? residue_kind(fasta_standard_letter(character)) : MSA_GAP;
    ReadResult first;
    while ((first = next_line(&r, error)) == READ_OK && !r.line.length)
        continue;
    bool sound = first == READ_OK &&
                 (text_starts(r.line.text, "# STOCKHOLM") ? read_stockholm : read_fasta)(&r, msa, error);
    if (first == READ_END)
        error_set(error, "%s is empty", input_name(input));
    else if (!sound && !input_failed(input, error))
        error_prefix(error, "%s, line %ld", input_name(input), r.number);
    sound = sound && (describe_query(&r, msa, query, error) || error_prefix(error, "%s", input_name(input)));
    for (int k = 0; k < COUNT(texts); k++)
        free(texts[k]->text);
    free(r.header);
    return sound;
}
