/* Threading's own dynamic programming against parasail's, and the rows' fast comparison against a plain one. */
#include <parasail.h>
#include <parasail/matrices/blosum62.h>

#include "base/random.h"
#include "check.h"
#include "protein/align.h"
#include "protein/msa.h"
#include "protein/threading.h"

enum { TRIALS = 300, LONGEST = 120, LONGEST_ROW = 1200 };

/* A relative of `from`, with changes, insertions and deletions. */
static int mutate(const char *from, char *to, uint64_t key) {
    int length = 0;
    for (uint64_t step = 0; *from && length < LONGEST; step++) {
        float chance = random_uniform(key, 2 * step);
        if (chance > 0.08f)
            to[length++] =
                chance > 0.5f ? *from : RESIDUE_LETTERS[random_bits(key, 2 * step + 1) % AMINO_ACIDS];
        from += chance < 0.08f || chance > 0.16f;
    }
    to[length] = '\0';
    return length;
}

static void check_alignment(uint64_t key) {
    char first[LONGEST + 1] = {}, second[LONGEST + 1];
    int length = 20 + (int)(random_bits(key, 0) % (LONGEST - 20));
    for (int i = 0; i < length; i++)
        first[i] = RESIDUE_LETTERS[random_bits(key, i + 1) % AMINO_ACIDS];
    int other_length = mutate(first, second, random_bits(key, LONGEST + 1));
    Chain chain = chain_create(second);
    for (int i = 0; i < chain.length; i++)
        for (int slot = SLOT_N; slot <= SLOT_C; slot++)
            chain_set_atom(&chain.residues[i], slot, vec3(0, 0, 0));
    Template template = template_create("t", &chain);
    Query query = query_create(first, nullptr, nullptr);
    Threading threading = threading_by_profile(&query, &template);
    parasail_result_t *result =
        parasail_sw(first, length, second, other_length, ALIGN_GAP_OPEN, ALIGN_GAP_EXTEND, &parasail_blosum62);
    CHECK(threading.score == (float)parasail_result_get_score(result));
    parasail_result_free(result);
    free(threading.partner);
    query_destroy(&query);
    template_destroy(&template);
    chain_destroy(&chain);
}

static void check_agreement(uint64_t key) {
    uint8_t rows[2 * LONGEST_ROW];
    Msa msa = {1 + (int)(random_bits(key, 0) % LONGEST_ROW), 2, rows, nullptr};
    int same = 0, states = 1 + (int)(key % 3);
    for (int i = 0; i < msa.length; i++) {
        rows[i] = random_bits(key, 2 * i + 1) % states;
        rows[msa.length + i] = random_bits(key, 2 * i + 2) % states;
        same += rows[i] == rows[msa.length + i];
    }
    CHECK(msa_agreement(&msa, 0, 1) == same);
}

int main() {
    for (uint64_t key = 0; key < TRIALS; key++) {
        check_alignment(key);
        check_agreement(key);
    }
    return EXIT_SUCCESS;
}
