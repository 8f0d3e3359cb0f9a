/* Places blocks in one range of addresses, lowest gap first. It deals in offsets and touches no memory, so it
 * serves any device, and a rehearsal of the same requests gives the exact size that they need. */
#pragma once

#include "base/common.h"

typedef struct {
    size_t offset, size;
    uint64_t serial; /* the order of taking */
} ArenaBlock;

typedef struct {
    ArenaBlock *blocks; /* by offset */
    int count, capacity;
    uint64_t next_serial;
    size_t peak;
} Arena;

size_t arena_take(Arena *arena, size_t bytes);
void arena_give_back(Arena *arena, int block);
void arena_clear(Arena *arena);
void arena_destroy(Arena *arena);
