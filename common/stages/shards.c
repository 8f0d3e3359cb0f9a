#include "stages/shards.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/residues.h"

enum {
    OVERHEAD = 30,     /* residues: the language model and the relaxation are about linear */
    CUBIC_FROM = 1500, /* the length at which the triangle updates cost as much as all the rest */
};

int64_t shards_cost(int length) {
    int64_t side = OVERHEAD + (length <= LONGEST_CHAIN ? length : 0); /* a longer one is refused at once */
    return side * side * (CUBIC_FROM + side) / CUBIC_FROM;
}

static int give_to_lightest(Shards *shards, int64_t cost) {
    int lightest = 0;
    for (int k = 1; k < shards->count; k++)
        if (shards->loads[k] < shards->loads[lightest])
            lightest = k;
    shards->loads[lightest] += cost;
    return lightest;
}

static int dearest_first(const void *first, const void *second) {
    const int64_t *a = *(const int64_t *const *)first, *b = *(const int64_t *const *)second;
    return *a != *b ? (*a < *b) - (*a > *b) : (a > b) - (a < b);
}

Shards shards_create(int count, const int64_t *costs, int64_t known) {
    Shards shards = {count, NEW(int64_t, count), NEW(int, known), known};
    const int64_t **order = NEW(const int64_t *, known);
    for (int64_t k = 0; k < known; k++)
        order[k] = &costs[k];
    qsort(order, known, sizeof *order, dearest_first);
    for (int64_t k = 0; k < known; k++)
        shards.planned[order[k] - costs] = give_to_lightest(&shards, *order[k]);
    free(order);
    return shards;
}

void shards_destroy(Shards *shards) {
    free(shards->loads);
    free(shards->planned);
    *shards = (Shards){};
}

int shards_assign(Shards *shards, int64_t sequence, int64_t cost) {
    return sequence < shards->planned_count ? shards->planned[sequence] : give_to_lightest(shards, cost);
}
