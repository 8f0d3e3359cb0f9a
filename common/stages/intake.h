/* A pipeline tool's share of its input: the records of its shard, each with its sequence's file name. */
#pragma once

#include "stages/settings.h"
#include "stages/shards.h"
#include "stages/source.h"

/* One record, and what is known of its sequence. The samples of a sequence may come as a record each. */
typedef struct {
    Record record;
    Arrival arrival;
    int64_t sequence; /* its place in the whole input, from 1 */
    bool completes;   /* no later record belongs to it */
    bool is_whole;    /* nor did an earlier one */
    char *name;       /* nullptr if no files are wanted, or it has no id */
    int length;       /* 0 if that is not known */
    int64_t cost;
} Piece;

typedef struct {
    const Settings *settings;
    int64_t total, total_cost; /* of this shard's sequences; 0 if the input could not be read ahead */

    char *advice;
    Source source;
    bool ended;
    Record previous; /* the metadata of a sequence that may have more samples */
    int64_t sequence;
    Shards shards;
    bool is_ours;
    Names names;
    char *name;
    Piece ahead;
} Intake;

Intake intake_open(const Settings *settings);
void intake_close(Intake *intake);

/* False at the end, which only an empty shard reaches without a piece that is marked as the last. */
bool intake_read(Intake *intake, Piece *piece);

Piece piece_describe(const Piece *piece); /* a copy without the tensors */
void piece_destroy(Piece *piece);
