/* A tool's input: the records of its operands, or of stdin, one after another. Whatever goes wrong becomes an
 * error record in its place, so that the rest is still read and later tools hear of it. */
#pragma once

#include "base/options.h"
#include "formats/fasta.h"
#include "formats/stream.h"

typedef struct {
    Texts paths;
    const char *not_stream; /* if FASTA is not wanted: the advice for a file that is no stream */

    int next_path;
    Input *input;
    bool is_stream;
    StreamReader stream;
    FastaReader fasta;
} Source;

typedef struct {
    bool last;     /* nothing follows */
    bool upstream; /* it is an earlier tool's error record */
} Arrival;

/* Gives at least one record. Call it again until one is the last. */
Arrival source_read(Source *source, Record *record);
void source_close(Source *source);
