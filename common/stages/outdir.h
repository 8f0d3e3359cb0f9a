/* The folder of --outdir: each sequence's models, the stamps that tell a rerun what is finished, and the table.
 */
#pragma once

#include "formats/output.h"
#include "formats/weights.h"
#include "stages/modelling.h"
#include "stages/settings.h"

/* What became of one sequence. */
typedef struct {
    char *id, *name, *error; /* each may be nullptr */
    int length, models;
    double plddt, seconds; /* the best model's mean; all the work's */
    Digest request;        /* empty if a rerun must do it again */
} Row;

typedef struct {
    const char *path;
    ModelFormat format;
    Output table;
} Outdir;

bool outdir_open(Outdir *outdir, const Settings *settings, Error *error);
void outdir_destroy(Outdir *outdir);

/* Whether the row's name has its files from the same request. If so, fills in the rest of the row. */
bool outdir_has(const Outdir *outdir, Row *row);

/* The row's models, the best first, in place of any that its name had. */
bool outdir_write(const Outdir *outdir, const Row *row, Candidate *const *models, Error *error);

/* A line of the table, which outdir_close puts in place. */
bool outdir_list(Outdir *outdir, const Row *row, Error *error);
bool outdir_close(Outdir *outdir, Error *error);
char *outdir_table_path(const Settings *settings); /* for free() */
