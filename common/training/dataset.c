#include "training/dataset.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/chain_record.h"
#include "formats/kinds.h"
#include "protein/align.h"
#include "protein/geometry.h"
#include "stages/library.h"
#include "stages/sequences.h"
#include "tensor/parameters.h"
#include "training/kinship.h"

enum { LONGEST_GAP = 30, MOST_HELD_OUT = 32, CHI_STEPS = 72 };

static const double PREDICTED_WEIGHT = 0.7;

static void measure_chi(const Residue *residue, const Shape *shape, uint8_t *chi) {
    const ResidueType *type = residue_type(residue->kind);
    for (int k = 0; k < shape->chi_count; k++) {
        int c = (uint8_t)shape->pivot[k], b = (uint8_t)type->parent[c], a = (uint8_t)type->parent[b], d = c + 1;
        while (type->parent[d] != c)
            d++;
        unsigned needed = 1u << a | 1u << b | 1u << c | 1u << d;
        float turns =
            vec3_dihedral(residue->atoms[a], residue->atoms[b], residue->atoms[c], residue->atoms[d]) /
            (2 * PI);
        if ((residue->present & needed) == needed)
            chi[k] = (uint8_t)((int)((turns + 1) * CHI_STEPS) % CHI_STEPS);
    }
}

/* A structure's record has only the residues that were seen. Unknown ones must stand where it breaks, or the
 * networks would learn that a bond can be any length. */
static int gap_after(const Chain *chain, int i) {
    return i + 1 < chain->length && align_chain_breaks(chain, i)
               ? CLAMP(chain->residues[i + 1].number - chain->residues[i].number - 1, 1, LONGEST_GAP)
               : 0;
}

static Sample sample_of(const Record *record, const Chain *chain, const Shape *shapes) {
    const Array *stored = record_find(record, "chi");
    bool has_chi = stored && stored->type == TYPE_U8 && array_count(stored) == (size_t)chain->length * MOST_CHI;
    Sample sample = {.length = chain->length,
                     .cluster = MAX(record_integer(record, "cluster", -1), -1),
                     .predicted = text_equal(record_get(record, "predicted"), "true")};
    for (int i = 0; i < chain->length; i++)
        sample.length += gap_after(chain, i);
    sample.sequence = memset(NEW(char, sample.length + 1), 'X', sample.length);
    sample.sites = NEW(Site, sample.length);
    for (int i = 0, place = 0; i < chain->length; place += 1 + gap_after(chain, i), i++) {
        const Residue *residue = &chain->residues[i];
        Site *site = &sample.sites[place];
        sample.sequence[place] = RESIDUE_LETTERS[residue->kind];
        site->known = geometry_can_measure(residue);
        memcpy(site->backbone, residue->atoms, site->known ? sizeof site->backbone : 0);
        memset(site->chi, NO_CHI, MOST_CHI);
        if (has_chi)
            memcpy(site->chi, (const uint8_t *)stored->data + i * MOST_CHI, MOST_CHI);
        else
            measure_chi(residue, &shapes[residue->kind], site->chi);
    }
    return sample;
}

static void sample_destroy(Sample *sample) {
    free(sample->sequence);
    free(sample->sites);
}

static bool can_teach(const Sample *sample) {
    int known = 0;
    for (int i = 0; i < sample->length; i++)
        known += sample->sites[i].known;
    return known >= SHORTEST_CHAIN;
}

typedef struct {
    Samples *samples;
    Shape shapes[RESIDUE_KINDS];
    Digest *digest;
} Loader;

static bool take(void *state, const Record *record, Error *error) {
    Loader *loader = state;
    Chain chain;
    if (!chain_record_load(record, &chain, error))
        return false;
    Sample sample = sample_of(record, &chain, loader->shapes);
    *loader->digest = weights_join_digests(
        weights_join_digests(loader->digest->hex, weights_digest(record).hex).hex, sample.sequence);
    if (can_teach(&sample))
        *APPEND(loader->samples->items, loader->samples->count) = sample;
    else
        sample_destroy(&sample);
    chain_destroy(&chain);
    return true;
}

static bool load(Samples *samples, Texts paths, Digest *digest, Error *error) {
    Loader loader = {samples, .digest = digest};
    for (int kind = 0; kind < RESIDUE_KINDS; kind++)
        loader.shapes[kind] = shape_create(kind, false);
    return library_read_chains(paths, take, &loader, error) &&
           (samples->count ||
            error_set(error, "%s has no chain with N, CA and C atoms", paths.count ? paths.items[0] : "stdin"));
}

/* Removes the marked samples. */
static int drop(Samples *samples, const bool *marked) {
    int kept = 0, before = samples->count;
    for (int k = 0; k < before; k++)
        if (marked[k])
            sample_destroy(&samples->items[k]);
        else
            samples->items[kept++] = samples->items[k];
    samples->count = kept;
    return before - kept;
}

static bool exclude(Dataset *data, const char *path, Error *error) {
    Record *tests = nullptr;
    int count = 0;
    bool done = sequences_read(path, &tests, &count, error), *alike = NEW(bool, data->training.count);
    for (int k = 0; k < count; k++) {
        done = done && (kind_of(&tests[k]) != KIND_ERROR ||
                        error_set(error, "%s", record_get_or(&tests[k], "error", path)));
        if (done)
            kinship_mark(record_get(&tests[k], "sequence"), data->training, alike);
        data->digest = weights_join_digests(data->digest.hex, record_get_or(&tests[k], "sequence", ""));
        record_destroy(&tests[k]);
    }
    data->excluded = drop(&data->training, alike);
    free(alike);
    free(tests);
    return done && (data->training.count || error_set(error, "every chain resembles a sequence of %s", path));
}

/* Clusters come in an order of their own, which no seed changes, so that runs validate alike. */
static int by_cluster(const void *a, const void *b) {
    const Sample *x = a, *y = b;
    uint64_t first = random_bits(0, x->cluster), second = random_bits(0, y->cluster);
    return first != second ? (first > second) - (first < second) : strcmp(x->sequence, y->sequence);
}

static bool is_wanted(const Sample *sample, Range lengths) {
    return !lengths.last || (sample->length >= lengths.first && sample->length <= lengths.last);
}

/* Takes the first clusters away from training, and one chain of each for validation. */
static void hold_out(Dataset *data, int clusters, Range lengths) {
    Samples *all = &data->training;
    bool *held = NEW(bool, all->count);
    for (int first = 0, end; data->validation.count < clusters && first < all->count; first = end) {
        int chosen = end = first + dataset_relatives(data, &all->items[first]).count;
        for (int k = end - 1; k >= first; k--)
            chosen = is_wanted(&all->items[k], lengths) ? k : chosen;
        if (chosen == end)
            continue;
        memset(held + first, true, end - first);
        *APPEND(data->validation.items, data->validation.count) = all->items[chosen];
        all->items[chosen].sequence = nullptr;
        all->items[chosen].sites = nullptr;
    }
    drop(all, held);
    free(held);
}

/* Gives the number of clusters that can be drawn from. */
static int weigh(Dataset *data, Range lengths) {
    free(data->reach);
    data->reach = NEW(double, data->training.count + 1);
    double sum = 0;
    int clusters = 0;
    for (int first = 0, size; first < data->training.count; first += size) {
        size = dataset_relatives(data, &data->training.items[first]).count;
        double before = sum;
        for (int k = first; k < first + size; k++) {
            const Sample *sample = &data->training.items[k];
            sum += is_wanted(sample, lengths) * (sample->predicted ? PREDICTED_WEIGHT : 1) / sqrt(size);
            data->reach[k] = sum;
        }
        clusters += sum > before;
    }
    return clusters;
}

bool dataset_load(Dataset *data, const TrainSettings *s, Error *error) {
    *data = (Dataset){};
    if (!load(&data->training, s->inputs, &data->digest, error) ||
        (s->exclude && !exclude(data, s->exclude, error)) ||
        (s->validate &&
         !load(&data->validation, (Texts){(const char *[]){s->validate}, 1}, &data->digest, error)))
        return false;
    kinship_cluster(data->training);
    qsort(data->training.items, data->training.count, sizeof(Sample), by_cluster);
    int clusters = weigh(data, s->lengths);
    if (!clusters)
        return error_set(error, "no chain has from %d to %d residues", s->lengths.first, s->lengths.last);
    if (s->hold_out >= clusters)
        return error_set(error, "the chains are of %d clusters, too few to hold out %d", clusters, s->hold_out);
    if (!s->validate)
        hold_out(data, s->hold_out >= 0 ? s->hold_out : MIN(clusters / 10, MOST_HELD_OUT), s->lengths);
    data->clusters = weigh(data, s->lengths);
    data->digest = weights_join_digests(data->digest.hex, NUMBERED("held", data->validation.count));
    return true;
}

static void samples_destroy(Samples *samples) {
    for (int k = 0; k < samples->count; k++)
        sample_destroy(&samples->items[k]);
    free(samples->items);
}

void dataset_destroy(Dataset *data) {
    samples_destroy(&data->training);
    samples_destroy(&data->validation);
    free(data->reach);
}

const Sample *dataset_draw(const Dataset *data, uint64_t key) {
    int low = 0, high = data->training.count - 1;
    double wanted = data->reach[high] * ((double)(random_bits(key, 0) >> 11) / 0x1p53);
    while (low < high) {
        int middle = (low + high) / 2;
        if (data->reach[middle] > wanted)
            high = middle;
        else
            low = middle + 1;
    }
    return &data->training.items[low];
}

Samples dataset_relatives(const Dataset *data, const Sample *sample) {
    Sample *all = data->training.items;
    int first = (int)(sample - all), end = first;
    while (first > 0 && all[first - 1].cluster == sample->cluster)
        first--;
    while (end < data->training.count && all[end].cluster == sample->cluster)
        end++;
    return (Samples){all + first, end - first};
}

Chain dataset_chain(const Sample *sample, int first, int length) {
    char *sequence = text_format("%.*s", length, sample->sequence + first);
    Chain chain = chain_create(sequence);
    for (int i = 0; i < length; i++)
        for (int slot = SLOT_N; sample->sites[first + i].known && slot <= SLOT_C; slot++)
            chain_set_atom(&chain.residues[i], slot, sample->sites[first + i].backbone[slot]);
    free(sequence);
    return chain;
}
