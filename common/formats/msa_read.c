#include "formats/msa_read.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/fasta.h"
#include "formats/kinds.h"
#include "formats/rows.h"

const char *const MSA_ENDINGS[] = {".a3m", ".a2m", ".sto", ".stockholm", ".afa", nullptr};

bool msa_is_file_name(const char *name) {
    return input_has_ending(name, MSA_ENDINGS);
}

/* HH-suite's rows of secondary structure and of consensus. */
static bool is_annotation(const char *header) {
    static const char *const NAMES[] = {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred"};
    static const char CONSENSUS[] = "_consensus";
    size_t length = strcspn(header, " \t"), tail = strlen(CONSENSUS);
    bool found = length >= tail && text_starts(header + length - tail, CONSENSUS);
    for (int k = 0; k < COUNT(NAMES); k++)
        found = found || (length == strlen(NAMES[k]) && text_starts(header, NAMES[k]));
    return found;
}

/* ColabFold starts a file with "#LENGTHS<tab>COPIES". */
static bool is_complex(const char *line) {
    size_t lengths = strspn(line + 1, "0123456789,");
    return lengths && line[1 + lengths] == '\t' && memchr(line + 1, ',', lengths);
}

static bool read_fasta(Rows *r, Msa *msa, Error *error) {
    long start = 0; /* the line of the header whose row is in hand; 0 for none */
    for (bool headed = false;; rows_next_line(r)) {
        const char *line = r->line;
        if (!line || *line == '>') {
            if (start && !(rows_add(r, msa, error) && rows_check_length(msa->length, error)))
                return r->number = start, false;
            if (!line)
                return msa->depth || error_set(error, "the file ends before any sequence");
            headed = true;
            start = is_annotation(line + 1) ? 0 : r->number;
            r->width = 0;
            r->header = r->header || !start ? r->header : text_copy(line + 1);
        } else if (*line == '#' || *line == ';' || !*line) {
            if (!headed && *line && is_complex(line))
                return error_set(error, "this aligns several chains, and complexes are not supported");
        } else if (!headed) {
            return error_set(error, "this is not A3M, aligned FASTA or Stockholm: it has no '>' header");
        } else if (start && !rows_extend(r, line, error)) {
            return false;
        }
    }
}

/* A Stockholm file comes in blocks, each with a part of every row. */
typedef struct {
    Msa block;  /* the one in hand */
    Msa *parts; /* the earlier ones that hold some of the query */
    int count;
    uint32_t *names; /* checksums of the names in the first */
    int named;
} Blocks;

/* `msa` has no rows yet, only their number and their length so far. */
static bool end_block(Blocks *blocks, Msa *msa, Error *error) {
    Msa *block = &blocks->block;
    if (!block->depth)
        return true;
    if (msa->depth && block->depth != msa->depth)
        return error_set(error, "the block before has %d rows, and the first had %d", block->depth, msa->depth);
    msa->depth = block->depth;
    msa->length += block->length;
    if (block->length)
        *APPEND(blocks->parts, blocks->count) = *block;
    else
        msa_destroy(block);
    *block = (Msa){};
    return msa->length <= LONGEST_CHAIN || rows_check_length(msa->length, error);
}

static bool add_part(Rows *r, Blocks *blocks, bool first_block, Error *error) {
    size_t length = strcspn(r->line, " \t");
    uint32_t name = crc32(0, (const Bytef *)r->line, length);
    int row = blocks->block.depth;
    r->width = 0;
    if (!rows_extend(r, r->line + length, error))
        return false;
    r->header = r->header ? r->header : text_format("%.*s", (int)length, r->line);
    if (row && r->width != r->query_width)
        return error_set(error, "the row has %d columns and the query %d", r->width, r->query_width);
    if (row == ROWS_MOST_READ)
        return true;
    if (first_block)
        *APPEND(blocks->names, blocks->named) = name;
    if (row >= blocks->named || name != blocks->names[row])
        return error_set(error, "the rows of this block are not those of the first");
    return rows_add(r, &blocks->block, error);
}

static bool join_blocks(const Blocks *blocks, Msa *msa, Error *error) {
    if (!rows_check_length(msa->length, error) || !rows_reserve(msa, msa->depth, error))
        return false;
    uint8_t *to = msa->rows;
    for (int row = 0; row < msa->depth; row++)
        for (int k = 0; k < blocks->count; k++)
            to = mempcpy(to, msa_row(&blocks->parts[k], row), blocks->parts[k].length);
    return true;
}

static bool read_stockholm(Rows *r, Msa *msa, Error *error) {
    Blocks blocks = {};
    bool sound = true, closed = false;
    while (sound && rows_next_line(r)) {
        const char *line = r->line;
        if (closed)
            sound = !*line || error_set(error, "a second alignment starts here; give each its own file");
        else if (!*line || (closed = text_equal(line, "//")))
            sound = end_block(&blocks, msa, error);
        else if (*line != '#')
            sound = add_part(r, &blocks, !msa->depth, error);
    }
    sound = sound && (closed || error_set(error, "the file is cut short: it does not end with '//'")) &&
            join_blocks(&blocks, msa, error);
    while (blocks.count)
        msa_destroy(&blocks.parts[--blocks.count]);
    msa_destroy(&blocks.block);
    free(blocks.parts);
    free(blocks.names);
    return sound;
}

/* ColabFold calls every query 101, which is no name. */
static bool describe_query(const Rows *r, const Msa *msa, Record *query, Error *error) {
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

static bool read_rows(Rows *r, Msa *msa, Error *error) {
    while (rows_next_line(r) && !*r->line)
        continue;
    if (!r->line)
        return input_found_empty(r->input, error);
    return (text_starts(r->line, "# STOCKHOLM") ? read_stockholm : read_fasta)(r, msa, error) ||
           error_prefix(error, "%s, line %ld", input_name(r->input), r->number);
}

bool msa_read(Input *input, Msa *msa, Record *query, Error *error) {
    const uint8_t *start; /* MMseqs2 leaves NUL bytes between the parts of an A3M */
    bool headed = input_peek(input, 1, &start) && (*start == '>' || *start == '#');
    if (!headed && !input_check_is_text(input, "binary, and not an alignment", error))
        return false;
    Rows *rows = rows_create(input);
    bool sound = read_rows(rows, msa, error);
    sound = !input_failed(input, error) && sound &&
            (describe_query(rows, msa, query, error) || error_prefix(error, "%s", input_name(input)));
    rows_destroy(rows);
    return sound;
}
