#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { ALIGNMENT = 256 }; /* what cuBLAS wants */

size_t arena_take(Arena *arena, size_t bytes) {
    size_t size = ROUND_UP(bytes + 1, ALIGNMENT), offset = 0; /* the spare byte lets ASan see an overrun */
    int place = 0;
    for (; place < arena->count && offset + size > arena->blocks[place].offset; place++)
        offset = arena->blocks[place].offset + arena->blocks[place].size;
    if (arena->count == arena->capacity) {
        arena->capacity = 2 * arena->capacity + 16;
        arena->blocks = memory_resize(arena->blocks, arena->capacity, sizeof(ArenaBlock));
    }
    memmove(arena->blocks + place + 1, arena->blocks + place, (arena->count++ - place) * sizeof(ArenaBlock));
    arena->blocks[place] = (ArenaBlock){offset, size, arena->next_serial++};
    arena->peak = MAX(arena->peak, offset + size);
    return offset;
}

void arena_give_back(Arena *arena, int block) {
    memmove(arena->blocks + block, arena->blocks + block + 1, (--arena->count - block) * sizeof(ArenaBlock));
}

void arena_clear(Arena *arena) {
    arena->count = 0;
    arena->peak = 0;
}

void arena_destroy(Arena *arena) {
    free(arena->blocks);
    *arena = (Arena){};
}
