#include "protein/edits.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Lengths are counted in steps of the distance bins, from zero. Two of them add up within a byte. */
enum { FIRST_BIN_STEPS = 5, FAR_STEPS = BIN_FAR + FIRST_BIN_STEPS };

/* Extends the paths in `reach` by one that is `before` steps long and then takes a pair of that row. */
static void extend(uint8_t *restrict reach, uint8_t before, const uint8_t *restrict row, int length) {
    for (int j = 0; j < length; j++)
        reach[j] = (uint8_t)MIN(reach[j], (uint8_t)(before + row[j]));
}

/* The shortest paths that take one of `reach` and then a pair of `steps`. Rows that are not `used` are skipped.
 */
static void go_on(uint8_t *further, const uint8_t *reach, const uint8_t *steps, const bool *used, int length) {
    memset(further, FAR_STEPS, length);
    for (int i = 0; i < length; i++)
        if (reach[i] < FAR_STEPS && (!used || used[i]))
            extend(further, reach[i], steps + i * length, length);
}

void edits_open_intervals(Geometry *geometry) {
    int length = geometry->length, pairs = length * length;
    uint8_t *dist = geometry->planes[PLANE_DIST], *low = geometry->planes[PLANE_DIST_LOW];
    uint8_t *kept = NEW(uint8_t, 2 * pairs + 2 * length), *painted = kept + pairs, *across = painted + pairs,
            *beyond = across + length;
    bool *has_paint = NEW(bool, length);
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++) {
            int pair = i * length + j, bin = MIN(dist[pair], dist[j * length + i]);
            bool is_painted = i != j && bin < low[pair];
            has_paint[i] |= is_painted;
            painted[pair] = (uint8_t)(is_painted ? bin + FIRST_BIN_STEPS : FAR_STEPS);
            kept[pair] = (uint8_t)(i == j ? 0 : is_painted ? FAR_STEPS : bin + FIRST_BIN_STEPS);
        }
    for (int i = 0; i < length; i++) {
        go_on(across, kept + i * length, painted, has_paint, length);
        go_on(beyond, across, kept, nullptr, length);
        for (int j = 0, pair = i * length; j < length; j++, pair++)
            if (beyond[j] < FAR_STEPS && kept[pair] == FAR_STEPS && painted[pair] == FAR_STEPS)
                low[pair] = MIN(low[pair], 1); /* 0 is for unknown pairs */
    }
    free(has_paint);
    free(kept);
}
