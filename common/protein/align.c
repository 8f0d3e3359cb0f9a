#include "protein/align.h"

#include <parasail.h>
#include <parasail/matrices/blosum62.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { LONGEST_PADDING = 60 };
enum { PRICE_OF_ENDS = 20 }; /* the score that a local alignment may lose by going on to the chains' ends */

static const double KARLIN_LAMBDA = 0.267, KARLIN_K = 0.041; /* BLAST's, for this matrix and these gaps */
static const double MOST_EXPECTED = 1e-3;
static const float LONGEST_STEP = 4.5f;

/* A chain's letters, with an X for each residue that seems to be missing from it. */
typedef struct {
    char *letters;
    int *residues; /* of each letter; -1 for padding */
    int length;
} Padded;

bool align_chain_breaks(const Chain *chain, int i) {
    const Residue *residue = &chain->residues[i];
    return i + 1 < chain->length && chain_has_atom(residue, SLOT_CA) && chain_has_atom(residue + 1, SLOT_CA) &&
           vec3_distance(residue[0].atoms[SLOT_CA], residue[1].atoms[SLOT_CA]) > LONGEST_STEP;
}

static void pad_with(Padded *padded, int kind, int residue) {
    padded->residues[padded->length] = residue;
    padded->letters[padded->length++] = RESIDUE_LETTERS[kind];
}

static int missing_after(const Chain *chain, int i) {
    int missing =
        align_chain_breaks(chain, i) ? chain->residues[i + 1].number - chain->residues[i].number - 1 : 0;
    return missing > 0 && missing <= LONGEST_PADDING ? missing : 0;
}

static Padded pad(const Chain *chain) {
    int length = chain->length;
    for (int i = 0; i < chain->length; i++)
        length += missing_after(chain, i);
    Padded padded = {NEW(char, length + 1), NEW(int, length), 0};
    for (int i = 0; i < chain->length; i++) {
        pad_with(&padded, chain->residues[i].kind, i);
        for (int k = missing_after(chain, i); k > 0; k--)
            pad_with(&padded, RESIDUE_UNKNOWN, -1);
    }
    return padded;
}

int align_similarity(int kind, int other) {
    const parasail_matrix_t *matrix = &parasail_blosum62;
    return matrix->matrix[matrix->mapper[(int)RESIDUE_LETTERS[kind]] * matrix->size +
                          matrix->mapper[(int)RESIDUE_LETTERS[other]]];
}

/* X scores nothing against anything, so that padding costs nothing. */
static parasail_matrix_t *create_matrix() {
    parasail_matrix_t *matrix = parasail_matrix_copy(&parasail_blosum62);
    for (int k = 0; k < matrix->size; k++) {
        parasail_matrix_set_value(matrix, matrix->mapper['X'], k, 0);
        parasail_matrix_set_value(matrix, k, matrix->mapper['X'], 0);
    }
    return matrix;
}

static void pair(const Padded *a, int i, const Padded *b, int j, int *partner) {
    if (a->residues[i] >= 0)
        partner[a->residues[i]] = b->residues[j];
}

static void unpair(const Padded *a, int *partner) {
    for (int i = 0; i < a->length; i++)
        if (a->residues[i] >= 0)
            partner[a->residues[i]] = -1;
}

/* The usual case needs no search: `a` is `b`, or lies within it at one place only. */
static bool pair_as_part(const Padded *a, const Padded *b, int *partner) {
    int found = 0, place = 0;
    for (int first = 0; first + a->length <= b->length; first++) {
        int i = 0;
        while (i < a->length && (a->letters[i] == b->letters[first + i] || a->residues[i] < 0))
            i++;
        if (i == a->length)
            found++, place = first;
    }
    for (int i = 0; found == 1 && i < a->length; i++)
        pair(a, i, b, place + i, partner);
    return found == 1;
}

/* Gives the score. */
static int pair_by(parasail_function_t *method, const Padded *a, const Padded *b, int *partner) {
    parasail_matrix_t *matrix = create_matrix();
    parasail_result_t *result =
        method(a->letters, a->length, b->letters, b->length, ALIGN_GAP_OPEN, ALIGN_GAP_EXTEND, matrix);
    parasail_cigar_t *cigar =
        parasail_result_get_cigar(result, a->letters, a->length, b->letters, b->length, matrix);
    unpair(a, partner);
    for (int k = 0, i = cigar->beg_query, j = cigar->beg_ref; k < cigar->len; k++) {
        char step = parasail_cigar_decode_op(cigar->seq[k]);
        for (uint32_t left = parasail_cigar_decode_len(cigar->seq[k]); left; left--) {
            if (step != 'I' && step != 'D' && i < a->length && j < b->length)
                pair(a, i, b, j, partner);
            i += step != 'D';
            j += step != 'I';
        }
    }
    int score = parasail_result_get_score(result);
    parasail_cigar_free(cigar);
    parasail_result_free(result);
    parasail_matrix_free(matrix);
    return score;
}

/* Where letters repeat, a gap fits at several places. This moves one that follows residue i of `a` to a place
 * nearby where `a` is broken, by pairing the residues in between with the same letters across the gap. */
static void slide_gap(const Chain *a, const Chain *b, int *partner, int i, int direction) {
    int shift = -direction * (partner[i + 1] - partner[i] - 1), first = direction > 0 ? i + 1 : i;
    for (int k = first; k > 0 && k + 1 < a->length && partner[k] == partner[first] + k - first;
         k += direction) {
        if (b->residues[partner[k] + shift].kind != a->residues[k].kind)
            return;
        if (align_chain_breaks(a, direction > 0 ? k : k - 1)) {
            for (; k != first - direction; k -= direction)
                partner[k] += shift;
            return;
        }
    }
}

static void move_gaps_to_breaks(const Chain *a, const Chain *b, int *partner) {
    for (int i = 0; i + 1 < a->length; i++)
        for (int direction = -1; direction <= 1; direction += 2)
            if (partner[i] >= 0 && partner[i + 1] > partner[i] + 1 && !align_chain_breaks(a, i))
                slide_gap(a, b, partner, i, direction);
}

void align_invert(const int *from, int from_count, int *to, int to_count) {
    memset(to, -1, to_count * sizeof *to);
    for (int i = 0; i < from_count; i++)
        if (from[i] >= 0)
            to[from[i]] = i;
}

Alignment align_count(const Chain *a, const Chain *b, const int *partner) {
    Alignment alignment = {};
    for (int i = 0; i < a->length; i++) {
        if (partner[i] < 0)
            continue;
        int kind = a->residues[i].kind, other = b->residues[partner[i]].kind;
        alignment.paired++;
        alignment.identical += kind == other;
        alignment.different += kind != other && kind != RESIDUE_UNKNOWN && other != RESIDUE_UNKNOWN;
    }
    return alignment;
}

double align_expect(double score, double length, double other_length) {
    return KARLIN_K * length * other_length * exp(-KARLIN_LAMBDA * score);
}

/* Gives the expected number of such alignments. */
static double search(const Chain *a, const Chain *b, const Padded padded[2], int *partner, int *inverse) {
    int score = pair_by(parasail_sw_trace_scan_32, &padded[0], &padded[1], partner);
    int *whole = NEW(int, a->length);
    if (pair_by(parasail_sg_trace_scan_32, &padded[0], &padded[1], whole) >=
        MAX(score - PRICE_OF_ENDS, score / 2))
        memcpy(partner, whole, a->length * sizeof *whole);
    free(whole);
    move_gaps_to_breaks(a, b, partner);
    align_invert(partner, a->length, inverse, b->length);
    move_gaps_to_breaks(b, a, inverse);
    align_invert(inverse, b->length, partner, a->length);
    return align_expect(score, a->length, b->length);
}

Alignment align_chains(const Chain *a, const Chain *b, int *partner) {
    Padded padded[2] = {pad(a), pad(b)};
    int *inverse = NEW(int, b->length);
    double expect = 0;
    if (pair_as_part(&padded[1], &padded[0], inverse))
        align_invert(inverse, b->length, partner, a->length);
    else if (!pair_as_part(&padded[0], &padded[1], partner))
        expect = search(a, b, padded, partner, inverse);
    for (int k = 0; k < 2; k++) {
        free(padded[k].letters);
        free(padded[k].residues);
    }
    free(inverse);
    Alignment alignment = align_count(a, b, partner);
    alignment.expect = expect;
    return alignment;
}

bool align_is_significant(Alignment alignment) {
    return alignment.paired && alignment.expect <= MOST_EXPECTED;
}
