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

/* The rules that alignments share with FASTA. */

char fasta_standard_letter(int letter); /* one of RESIDUE_LETTERS, for any letter of either case */
bool fasta_is_nucleic(const char *letters);

/* Sets the id, which is the first word, and the description. False if the header is not UTF-8. */
bool fasta_take_header(Record *record, char *header);

/* A record without a name takes its file's, and its place there if it is not the first. */
void fasta_name_after_file(const Input *input, long place, Record *record);
