/* Gathers each sequence's results, ranks its models, and writes them. */
#pragma once

#include "stages/intake.h"
#include "stages/outdir.h"

typedef void ModelWriter(FILE *file, const Chain *chain, const Record *about);

ModelWriter *results_writer(ModelFormat format);

/* Set the first two, and open the third if there is to be a folder. */
typedef struct {
    ModelFormat format;
    Output *output; /* where models go otherwise */
    Outdir outdir;

    int64_t sequence; /* the one in hand, or 0 */
    Row row;
    Result *held;
    int count;
} Results;

/* False from these means that a write failed. */

/* Ends the sequence in hand unless it is the piece's. The caller then adds to the row, and holds its results.
 */
bool results_turn_to(Results *results, const Piece *piece, Error *error);
void results_hold(Results *results, Result finished); /* takes it over */
bool results_end_sequence(Results *results, Error *error);

/* Ranks and writes all the results of a row's sequence. Into a folder, any thread may at any time. */
bool results_write(const Results *results, Row *row, Result *finished, int count, Error *error);

void results_destroy(Results *results);
