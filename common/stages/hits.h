/* The templates that were chosen for a sequence: as tensors, as a table and as an alignment. */
#pragma once

#include <stdio.h>

#include "formats/record.h"
#include "protein/search.h"

#define HITS_HEADER "id\trank\ttemplate\tidentity\tcoverage\tscore\tagreement\tevalue\tfirst\tlast\n"

/* Adds `template` and `match`, if there is a hit, and names the hits in `templates`. */
bool hits_to_record(const Hits *hits, const Query *query, Record *record, Error *error);

void hits_write_table(FILE *file, const Hits *hits, const Query *query, const char *id);
void hits_tell(const Hits *hits, const Query *query, const char *id); /* on stderr */

/* A3M, with the headers that hmmsearch gives hits in the PDB's sequences. */
void hits_write_a3m(FILE *file, const Hits *hits, const Query *query, const char *id);
