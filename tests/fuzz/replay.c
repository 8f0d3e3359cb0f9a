/* replay TARGET MUTATIONS FILE...: the fuzzer's targets without libFuzzer. For each file it prints how much of
 * it the reader accepts, and then gives the reader that many seeded mutations of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "targets.h"

enum { LARGEST_CASE = 1 << 16, LONGEST_PIECE = 80, MOST_EDITS = 4 };

/* Changes a byte, copies a piece over another, drops a piece, or cuts the end off. Gives the new size. */
static size_t edit(uint8_t *bytes, size_t size, uint64_t seed) {
    static const char TELLING[] = "0199-.e,:;\"' \n>#\xff";
    size_t at = random_bits(seed, 0) % size, from = random_bits(seed, 1) % size;
    size_t count = random_bits(seed, 2) % MIN(size - MAX(at, from), LONGEST_PIECE);
    switch (random_bits(seed, 3) % 8) {
    case 0: return at + 1;
    case 1: memmove(bytes + at, bytes + at + count, size - at - count); return size - count;
    case 2: memmove(bytes + at, bytes + from, count); return size;
    default: bytes[at] = TELLING[from % sizeof TELLING]; return size;
    }
}

int main(int argc, char **argv) {
    static uint8_t whole[LARGEST_CASE], bytes[LARGEST_CASE];
    for (int k = 3; k < argc; k++) {
        FILE *file = fopen(argv[k], "rb");
        if (!file)
            return perror(argv[k]), EXIT_FAILURE;
        size_t size = fread(whole, 1, sizeof whole, file);
        fclose(file);
        printf("%d\t%s\n", fuzz_read(argv[1], whole, size), argv[k]);
        for (long round = strtol(argv[2], nullptr, 10); size && round > 0; round--) {
            size_t left = size;
            memcpy(bytes, whole, size);
            for (int n = 0; left && n <= round % MOST_EDITS; n++)
                left = edit(bytes, left, round * MOST_EDITS + n);
            fuzz_read(argv[1], bytes, left);
        }
    }
    return EXIT_SUCCESS;
}
