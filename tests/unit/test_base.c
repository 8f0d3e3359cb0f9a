/* Seeded properties of the arena and the random numbers. */
#include "base/arena.h"
#include "base/random.h"
#include "check.h"

static void check_arena() {
    Arena arena = {};
    for (uint64_t step = 0; step < 5000; step++) {
        uint64_t bits = random_bits(5, step);
        if (arena.count && bits % 64 < (uint64_t)arena.count) {
            arena_give_back(&arena, (int)(bits % 64));
            continue;
        }
        size_t bytes = bits >> 48, offset = arena_take(&arena, bytes);
        CHECK(offset % 256 == 0 && offset + bytes <= arena.peak);
        for (int k = 1; k < arena.count; k++)
            CHECK(arena.blocks[k - 1].offset + arena.blocks[k - 1].size <= arena.blocks[k].offset);
    }
    CHECK(arena.peak < 64 << 16); /* gaps are used again */
    arena_destroy(&arena);
}

static void check_normal() {
    enum { DRAWS = 200000 };
    double sum = 0, squares = 0, fourths = 0, with_next = 0, with_other_key = 0;
    for (uint64_t k = 0; k < DRAWS; k++) {
        double x = random_normal(1, k);
        sum += x;
        squares += x * x;
        fourths += x * x * x * x;
        with_next += x * random_normal(1, k + 1);
        with_other_key += x * random_normal(2, k);
    }
    CHECK(fabs(sum / DRAWS) < 0.01 && fabs(squares / DRAWS - 1) < 0.015 && fabs(fourths / DRAWS - 3) < 0.1);
    CHECK(fabs(with_next / DRAWS) < 0.01 && fabs(with_other_key / DRAWS) < 0.01);
}

int main() {
    check_arena();
    check_normal();
    return EXIT_SUCCESS;
}
