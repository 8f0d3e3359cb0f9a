/* Protein sequences from FASTA, as people save and type it. tdf-encode(1) lists what is accepted. */
#pragma once

#include "formats/input.h"
#include "formats/record.h"

typedef struct {
    Input *input;
    long line, count; /* lines and records read */
    bool at_header;   /* the next record's '>' has been taken */
    bool ended;
} FastaReader;

/* Gives a record of kind `sequence` or, for a bad one, of kind `error`; reading can go on after that.
 * READ_ERROR means that the file as a whole is unreadable, empty or not FASTA. */
ReadResult fasta_read(FastaReader *reader, Record *record, Error *error);
