#include "training/example.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "networks/unet.h"
#include "protein/align.h"
#include "protein/match.h"

/* Chances. */
static const float TEMPLATED = 0.3f, UNRELATED_TEMPLATE = 0.1f, OWN_TEMPLATE = 0.06f, RECYCLED = 0.45f,
                   NATIVE = 0.12f, MOST_MUTATED = 0.15f;

typedef struct {
    uint64_t key, count;
} Dice;

static uint64_t new_key(Dice *dice) {
    return random_bits(dice->key, dice->count++);
}

static float uniform(Dice *dice, float low, float high) {
    return low + (high - low) * random_fraction(new_key(dice));
}

static bool happens(Dice *dice, float chance) {
    return uniform(dice, 0, 1) < chance;
}

static int below(Dice *dice, int count) {
    return (int)(new_key(dice) % MAX(count, 1));
}

Example example_plain(const Sample *sample, int crop, uint64_t key) {
    int length = MIN(sample->length, crop), spare = sample->length - length;
    int first = key ? (int)(random_bits(key, 0) % (spare + 1)) : spare / 2;
    Example e = {dataset_chain(sample, first, length),
                 text_format("%.*s", length, sample->sequence + first),
                 sample->sites + first,
                 !spare,
                 {.length = length},
                 .signal = UNET_LEAST_SIGNAL};
    e.mutated = text_copy(e.sequence);
    for (Plane plane = 0; plane < PLANES; plane++)
        e.geometry.planes[plane] = NEW(uint8_t, (size_t)length *length);
    geometry_of_chain(&e.geometry, &e.chain);
    return e;
}

void example_destroy(Example *e) {
    chain_destroy(&e->chain);
    for (Plane plane = 0; plane < PLANES; plane++)
        free(e->geometry.planes[plane]);
    free(e->sequence);
    free(e->mutated);
    free(e->contacts);
    free(e->templates);
    free(e->match);
}

/* Takes the other chain over. */
static void add_template(Example *e, Chain other, const int *partner) {
    int length = e->chain.length, n = e->template_count++;
    match_template(&e->chain, &other, partner, e->templates + (size_t)n * length * 9,
                   e->match + (size_t)n * length * MATCH_CHANNELS);
    chain_destroy(&other);
}

/* Some of the chain's own cluster; at times an unrelated chain, so that a wrong hit is doubted; and at times
 * the chain itself with a stretch left out. */
static void add_templates(Example *e, const Dataset *data, const Sample *sample, Dice *dice) {
    int length = e->chain.length, *partner = NEW(int, length);
    e->templates = NEW(float, (size_t)EXAMPLE_TEMPLATES * length * 9);
    e->match = NEW(float, (size_t)EXAMPLE_TEMPLATES * length * MATCH_CHANNELS);
    if (happens(dice, OWN_TEMPLATE)) {
        int first = below(dice, length), end = first + below(dice, length / 2);
        for (int i = 0; i < length; i++)
            partner[i] = i >= first && i < end ? -1 : i;
        add_template(e, chain_copy(&e->chain), partner);
    }
    if (happens(dice, UNRELATED_TEMPLATE)) {
        const Sample *other = dataset_draw(data, new_key(dice));
        int shift = below(dice, (length + other->length) / 2) - length / 2;
        for (int i = 0; i < length; i++)
            partner[i] = i + shift >= 0 && i + shift < other->length ? i + shift : -1;
        add_template(e, dataset_chain(other, 0, other->length), partner);
    }
    Samples relatives = dataset_relatives(data, sample);
    int more = 1 + below(dice, EXAMPLE_TEMPLATES), wanted = MIN(e->template_count + more, EXAMPLE_TEMPLATES);
    for (int k = 0, start = below(dice, relatives.count); k < relatives.count && e->template_count < wanted;
         k++) {
        const Sample *other = &relatives.items[(start + k) % relatives.count];
        if (other == sample)
            continue;
        Chain chain = dataset_chain(other, 0, other->length);
        align_chains(&e->chain, &chain, partner);
        add_template(e, chain, partner);
    }
    free(partner);
}

/* Symmetric noise that is smooth over length / side residues. */
typedef struct {
    float *grid;
    int side, length;
} Field;

static Field field_create(int side, int length, Dice *dice) {
    Field f = {NEW(float, (size_t)MAX(side * side, 1)), MAX(side, 1), length};
    uint64_t key = new_key(dice);
    for (int i = 0; i < f.side; i++)
        for (int j = 0; j <= i; j++)
            f.grid[i * f.side + j] = f.grid[j * f.side + i] =
                (i == j ? 1.7f : 1.2f) * random_normal(key, i * f.side + j);
    return f;
}

static float field_at(const Field *f, int i, int j) {
    float place[2] = {(float)i, (float)j}, along[2];
    int low[2], high[2];
    for (int k = 0; k < 2; k++) {
        float x = MAX((place[k] + 0.5f) * (float)f->side / (float)f->length - 0.5f, 0);
        low[k] = (int)x;
        high[k] = MIN(low[k] + 1, f->side - 1);
        along[k] = x - (float)low[k];
    }
    const float *top = f->grid + low[0] * f->side, *bottom = f->grid + high[0] * f->side;
    return (1 - along[0]) * ((1 - along[1]) * top[low[1]] + along[1] * top[high[1]]) +
           along[0] * ((1 - along[1]) * bottom[low[1]] + along[1] * bottom[high[1]]);
}

static float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

static float nearness(const Geometry *geometry, int i, int j) {
    int bin = MAX(i, j) < geometry->length ? geometry->planes[PLANE_DIST][i * geometry->length + j] : BIN_FAR;
    return sigmoid((CONTACT_BINS - 0.5f - (float)bin) / 2);
}

/* Patchy true contacts, another chain's, and noise. */
static void add_hints(Example *e, const Dataset *data, Dice *dice) {
    int length = e->chain.length;
    Example other = example_plain(dataset_draw(data, new_key(dice)), length, 0);
    float truth = uniform(dice, 0, 6.5f), falsehood = uniform(dice, -3, 2), grain = uniform(dice, 0.7f, 1.5f);
    const int sides[] = {length / 16, length / 16, length, length / 6};
    Field fields[COUNT(sides)];
    for (int k = 0; k < COUNT(sides); k++)
        fields[k] = field_create(sides[k], length, dice);
    float *hints = e->contacts = NEW(float, (size_t)length *length);
    for (int i = 0; i < length; i++)
        for (int j = 0; j <= i; j++)
            hints[i * length + j] = hints[j * length + i] =
                sigmoid(fmaxf(truth + 2 * field_at(&fields[0], i, j), 0) * nearness(&e->geometry, i, j) +
                        fmaxf(falsehood + 2 * field_at(&fields[1], i, j), 0) * nearness(&other.geometry, i, j) +
                        grain * field_at(&fields[2], i, j) + 0.7f * field_at(&fields[3], i, j) - 5.5f);
    for (int k = 0; k < COUNT(sides); k++)
        free(fields[k].grid);
    example_destroy(&other);
}

void example_vary(Example *e, const Dataset *data, const Sample *sample, bool has_language, uint64_t key) {
    Dice dice = {key, 0};
    bool templated = happens(&dice, TEMPLATED);
    if (templated)
        add_templates(e, data, sample, &dice);
    if (happens(&dice, has_language ? 0.06f : templated ? 0.25f : 0.6f))
        add_hints(e, data, &dice);
    float share = uniform(&dice, 0, MOST_MUTATED);
    for (char *letter = e->mutated; *letter; letter++)
        if (happens(&dice, share))
            *letter = RESIDUE_LETTERS[below(&dice, RESIDUE_KINDS)];

    /* Mostly the noiseless sampler's own steps, which keeps the default calibrated. */
    e->recycled = happens(&dice, RECYCLED);
    e->own_state = happens(&dice, e->recycled ? 0.75f : 0.95f);
    e->signal = UNET_LEAST_SIGNAL * pow(!e->own_state ? 30 : e->recycled ? 5 : 1, uniform(&dice, 0, 1));
    e->native = happens(&dice, NATIVE);
    e->noise_key = new_key(&dice);
    e->choice_key = new_key(&dice);
}
