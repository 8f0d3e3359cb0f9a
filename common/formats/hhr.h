/* The report of HHsearch, HHblits or HHpred: its query and the alignment of each hit. */
#pragma once

#include "formats/input.h"

typedef struct {
    char *name;
    double probability;     /* percent */
    int first;              /* the query's first aligned residue, from 0 */
    char *query, *template; /* the two rows, of one length, in RESIDUE_LETTERS and '-' */
} HhrHit;

typedef struct {
    int length; /* of the query */
    HhrHit *hits;
    int count;
} Hhr;

/* `hhr` starts empty, and is the caller's to destroy whatever the result. */
bool hhr_read(const char *path, Hhr *hhr, Error *error);
void hhr_destroy(Hhr *hhr);
