/* Splits an input's sequences among shards by their cost. Each shard works out the same split by itself. */
#pragma once

#include "base/common.h"

enum { MOST_SHARDS = 100000 };

typedef struct {
    int count;
    int64_t *loads;
    int *planned; /* the shard of each sequence, if the input could be read ahead */
    int64_t planned_count;
} Shards;

/* In proportion to the time of a prediction, within about a third. A whole number, so that machines agree. */
int64_t shards_cost(int length);

/* Deals out the sequences whose costs are known, the dearest first, each to the shard with the least. */
Shards shards_create(int count, const int64_t *costs, int64_t known);
void shards_destroy(Shards *shards);

/* A sequence's shard, from 0. Ask once for each, in order: one beyond the plan goes to the shard with least. */
int shards_assign(Shards *shards, int64_t sequence, int64_t cost);
