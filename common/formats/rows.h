/* What the readers of alignments share: lines, and rows that are put on the query's residues. */
#pragma once

#include "formats/input.h"
#include "protein/msa.h"

enum { ROWS_MOST_READ = 5 * MSA_MOST_ROWS };

/* Where one of the query's residues stands in its row. */
typedef struct {
    int place; /* among all characters */
    int match; /* among the match columns; -1 if it is an insertion */
} Column;

typedef struct {
    Input *input;
    long number;   /* of the line in hand */
    char *line;    /* without the spaces around it; nullptr at the end */
    size_t indent; /* those before it */
    char *header;  /* the query's */

    char *row; /* as it stands in the file; for Stockholm, its part in this block */
    int width, room;

    int query_width, query_matches;
    Column columns[LONGEST_CHAIN];
    uint8_t kinds[UINT8_MAX + 1]; /* of each character of a row; MSA_STATES for any other */
} Rows;

Rows *rows_create(Input *input);
void rows_destroy(Rows *rows);

bool rows_next_line(Rows *rows); /* false at the end, and after a failure of the input */

/* Adds the rest of the line, from `part` on, to the row in hand. */
bool rows_extend(Rows *rows, const char *part, Error *error);

/* Adds the row in hand to the alignment, whose first is the query. Those past ROWS_MOST_READ are dropped. */
bool rows_add(Rows *rows, Msa *msa, Error *error);

/* Gives the alignment room for that many rows of its length. */
bool rows_reserve(Msa *msa, int depth, Error *error);

bool rows_check_length(int length, Error *error); /* of the query */
