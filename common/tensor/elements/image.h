/* The items of the operations between bins, distributions and images; ops_image.h says what each computes.
 * Item (i, j) is a residue pair. A plane, like any other map of one number a pair, is [1, L, L]. */
#pragma once

#include "protein/bins.h"
#include "tensor/elements/lanes.h"

/* The basis [1, BASIS_ROWS, BASIS_BINS] holds each distance channel's value for each bin, then the sine and the
 * cosine of each angle bin. */
enum { BASIS_SINE = DISTANCE_CHANNELS, BASIS_COSINE, BASIS_ROWS, BASIS_BINS = BIN_FAR + 1 };

ELEMENT uint8_t *plane_at(const Tensor *planes, int plane, int i, int j) {
    return tensor_bytes(&planes[plane], 0, i) + j;
}

ELEMENT float basis_at(const Tensor *basis, int row, int bin) {
    return tensor_row(basis, 0, row)[MIN(bin, BIN_FAR)];
}

ELEMENT void draw_distance(const Tensor *basis, int bin, float *out) {
    for (int k = 0; k < DISTANCE_CHANNELS; k++)
        out[k] = basis_at(basis, k, bin);
}

ELEMENT void draw_angle(const Tensor *basis, int bin, float strength, float *out) {
    out[0] = strength * basis_at(basis, BASIS_SINE, bin);
    out[1] = strength * basis_at(basis, BASIS_COSINE, bin);
}

typedef struct {
    Tensor out, given, predicted;
} HintItems;

ELEMENT void contact_hints_item(const HintItems *a, int i, int j) {
    float given = a->given.data ? tensor_row(&a->given, 0, i)[j] : 0;
    float predicted = a->predicted.data ? tensor_row(&a->predicted, 0, i)[j] : 0;
    float contact = CLAMP(MAX(given, predicted), 0.0f, 1.0f), *out = tensor_row(&a->out, i, j);
    out[0] = 4 * contact;
    out[1] = 4 * sqrtf(contact + 1e-12f);
}

typedef struct {
    Tensor out, backbone, basis;
} TemplateImageItems;

ELEMENT Anchor template_anchor(const Tensor *backbone, int residue) {
    const float *atoms = tensor_row(backbone, 0, residue);
    return bins_anchor(vec3_load(atoms), vec3_load(atoms + 3), vec3_load(atoms + 6));
}

ELEMENT void template_image_item(const TemplateImageItems *a, int i, int j) {
    Bins bins =
        i == j ? bins_far() : bins_of_pair(template_anchor(&a->backbone, i), template_anchor(&a->backbone, j));
    float *out = tensor_row(&a->out, i, j), near = bins.map[PLANE_DIST] < BIN_FAR ? 1 : 0;
    draw_distance(&a->basis, bins.map[PLANE_DIST], out);
    for (int angle = 0; angle < 3; angle++)
        draw_angle(&a->basis, bins.map[PLANE_OMEGA + angle], near, out + IMAGE_OMEGA + 2 * angle);
}

typedef struct {
    Tensor out, before, query, key_value, match;
    int heads;
} AttendTemplateItems;

ELEMENT bool template_is_seen(const AttendTemplateItems *a, int i, int j) {
    return *tensor_row(&a->match, 0, i) > 0 && *tensor_row(&a->match, 0, j) > 0;
}

ELEMENT float template_score(const float *query, const float *key, int head, int size) {
    float score = 0;
    for (int k = head * size; k < (head + 1) * size; k++)
        score += query[k] * key[k];
    return score / sqrtf((float)size);
}

/* A state is the values' mean under the softmax so far, then each head's log of that softmax's denominator. */
ELEMENT void attend_template_item(const AttendTemplateItems *a, int i, int j) {
    int width = a->query.shape[2], size = width / a->heads;
    const float *query = tensor_row(&a->query, i, j), *key = tensor_row(&a->key_value, i, j),
                *value = key + width;
    const float *before = a->before.data ? tensor_row(&a->before, i, j) : nullptr;
    float *out = tensor_row(&a->out, i, j);
    bool aligned = template_is_seen(a, i, j);
    for (int head = 0; head < a->heads; head++) {
        float score = template_score(query, key, head, size), total = before ? before[width + head] : 0;
        float now = aligned ? MAX(total, score) + log1pf(expf(-fabsf(total - score))) : total;
        float share = aligned ? expf(score - now) : 0;
        for (int k = head * size; k < (head + 1) * size; k++)
            out[k] = (before ? before[k] : 0) * (1 - share) + value[k] * share;
        out[width + head] = now;
    }
}

enum { DISTRIBUTION_PARTS = DIVIDE_UP(BASIS_BINS, LANES) };

/* A map's probabilities for one pair, spread over the team; zero beyond the last bin. */
typedef struct {
    Lanes part[DISTRIBUTION_PARTS];
} Distribution;

ELEMENT int map_logits(int map) {
    return map == PLANE_DIST ? LOGITS_DIST : LOGITS_OMEGA + (map - PLANE_OMEGA) * ANGLE_BINS;
}

ELEMENT int map_bins(int map) {
    return map == PLANE_DIST ? BIN_FAR + 1 : map == PLANE_PHI ? BIN_FAR_PHI : ANGLE_BINS;
}

/* Those of `count` maps from `first` on, which should be constants. Each step of a softmax waits for the last,
 * so the maps take their steps together. Distance and ω are symmetric: their logits are the mean of the pair's
 * and its transpose's. */
ELEMENT void distributions_of(const Tensor *logits, int i, int j, int first, int count, Distribution *p) {
    const float *own = tensor_row(logits, i, j), *other = tensor_row(logits, j, i);
    float top[MAPS], sum[MAPS];
    if (first == PLANE_DIST)
        lanes_expect_later(other, logits->stride[0], count > 1 ? LOGITS_THETA : LOGITS_OMEGA);
    for (int n = 0; n < count; n++) {
        int at = map_logits(first + n), bins = map_bins(first + n);
        Lanes most = lanes_fill(-INFINITY);
        for (int part = 0, k = 0; k < bins; part++, k += LANES) {
            Lanes x = lanes_load(own + at + k, bins - k);
            x = at < LOGITS_THETA ? 0.5f * (x + lanes_load(other + at + k, bins - k)) : x;
            most = lanes_max(most, p[n].part[part] = lanes_first(x, bins - k, -INFINITY));
        }
        top[n] = lanes_largest(most);
    }
    for (int n = 0; n < count; n++) {
        Lanes total = lanes_fill(0);
        for (int part = 0, left = map_bins(first + n); part < DISTRIBUTION_PARTS; part++, left -= LANES) {
            p[n].part[part] =
                left > 0 ? lanes_first(lanes_exp(p[n].part[part] - top[n]), left, 0) : lanes_fill(0);
            total += p[n].part[part];
        }
        sum[n] = lanes_sum(total);
    }
    for (int n = 0; n < count; n++)
        for (int part = 0; part < DISTRIBUTION_PARTS; part++)
            p[n].part[part] *= 1 / sum[n];
}

ELEMENT Distribution distribution_of(const Tensor *logits, int i, int j, int map) {
    Distribution p;
    distributions_of(logits, i, j, map, 1, &p);
    return p;
}

ELEMENT Lanes distribution_times(const Distribution *p, const Tensor *basis, int row) {
    Lanes sum = lanes_fill(0);
    for (int part = 0, k = 0; part < DISTRIBUTION_PARTS; part++, k += LANES)
        sum += p->part[part] * lanes_load(tensor_row(basis, 0, row) + k, BASIS_BINS - k);
    return sum;
}

ELEMENT float distribution_mean(const Distribution *p, const Tensor *basis, int row) {
    return lanes_sum(distribution_times(p, basis, row));
}

/* The mean sine and cosine of ω, θ or φ, which are angles 0, 1 and 2. */
ELEMENT void mean_direction(const Tensor *logits, const Tensor *basis, int i, int j, int angle, float mean[2]) {
    Distribution p = distribution_of(logits, i, j, PLANE_OMEGA + angle);
    mean[0] = distribution_mean(&p, basis, BASIS_SINE);
    mean[1] = distribution_mean(&p, basis, BASIS_COSINE);
}

typedef struct {
    Tensor out, logits, basis;
} ExpectedImageItems;

ELEMENT void expected_image_item(const ExpectedImageItems *a, int i, int j) {
    Distribution p[MAPS];
    distributions_of(&a->logits, i, j, PLANE_DIST, MAPS, p);
    float near = distribution_mean(p, &a->basis, IMAGE_NEAR), *out = tensor_row(&a->out, i, j);
    Lanes products[IMAGE_CHANNELS];
    for (int k = 0; k < IMAGE_CHANNELS; k++)
        products[k] = k < IMAGE_OMEGA ? distribution_times(p, &a->basis, k)
                                      : near * distribution_times(p + PLANE_OMEGA + (k - IMAGE_OMEGA) / 2,
                                                                  &a->basis, BASIS_SINE + k % 2);
    lanes_store_sums(out, products, IMAGE_CHANNELS, i != j);
}

/* The probability of the bins up to and including `bin`. */
ELEMENT float distribution_up_to(const Distribution *p, int bin) {
    Lanes sum = lanes_fill(0);
    for (int part = 0; part < DISTRIBUTION_PARTS; part++)
        sum += lanes_select(lanes_index() <= (float)(bin - part * LANES), p->part[part], lanes_fill(0));
    return lanes_sum(sum);
}

/* The first distance bin at which the cumulative probability reaches `share`. */
ELEMENT uint8_t distance_quantile(const Distribution *p, float share) {
    int low = 0, high = BIN_FAR;
    for (int bin = BIN_FAR - 1; low < high; bin = (low + high) / 2) { /* most pairs are far: try that first */
        if (distribution_up_to(p, bin) < share)
            low = bin + 1;
        else
            high = bin;
    }
    return (uint8_t)low;
}

typedef struct {
    Tensor planes[PLANES], logits, basis;
} PlanesItems;

ELEMENT void planes_item(const PlanesItems *a, int i, int j) {
    Distribution distance = distribution_of(&a->logits, i, j, PLANE_DIST);
    Bins bins = bins_far();
    uint8_t low = BIN_FAR, high = BIN_FAR;
    float resultants = 0;
    if (i != j) {
        low = distance_quantile(&distance, 0.1f);
        bins.map[PLANE_DIST] = distance_quantile(&distance, 0.5f);
        high = distance_quantile(&distance, 0.9f);
    }
    for (int angle = 0; angle < 3 && bins.map[PLANE_DIST] < BIN_FAR; angle++) {
        float mean[2];
        mean_direction(&a->logits, &a->basis, i, j, angle, mean);
        bins.map[PLANE_OMEGA + angle] = bins_of_angle(atan2f(mean[0], mean[1]));
        resultants += angle < 2 ? sqrtf(mean[0] * mean[0] + mean[1] * mean[1]) : 0;
    }
    for (int map = 0; map < MAPS; map++)
        *plane_at(a->planes, map, i, j) = bins.map[map];
    *plane_at(a->planes, PLANE_DIST_LOW, i, j) = low;
    *plane_at(a->planes, PLANE_DIST_HIGH, i, j) = high;
    *plane_at(a->planes, PLANE_SHARPNESS, i, j) = (uint8_t)rintf(resultants * (MOST_SHARPNESS / 2.0f));
}

typedef struct {
    Tensor planes[PLANES], other[PLANES];
} WidenItems;

ELEMENT void widen_planes_item(const WidenItems *a, int i, int j) {
    for (int plane = MAPS; plane < PLANES; plane++) {
        uint8_t *own = plane_at(a->planes, plane, i, j), other = *plane_at(a->other, plane, i, j);
        *own = (uint8_t)(plane == PLANE_DIST_HIGH ? CLAMP(other, *own, BIN_FAR) : MIN(*own, other));
    }
}

/* The distance in Å below which `share` of the probability lies, if it is even within each bin. */
ELEMENT float distance_point(const Distribution *p, float share) {
    int bin = distance_quantile(p, share);
    float within = 0;
    if (bin < BIN_FAR) {
        float before = distribution_up_to(p, bin - 1);
        within = (share - before) / (distribution_up_to(p, bin) - before);
    }
    return BIN_FIRST_DISTANCE + BIN_DISTANCE_STEP * ((float)bin + within);
}

typedef struct {
    Tensor out, logits, basis, low, high;
} PairSummaryItems;

ELEMENT float trace_output(const Tensor *logits, int i, int j, int output) {
    return (tensor_row(logits, i, j)[PAIR_LOGITS + output] + tensor_row(logits, j, i)[PAIR_LOGITS + output]) /
           2;
}

ELEMENT void pair_summary_item(const PairSummaryItems *a, int i, int j) {
    float summary[SUMMARY_CHANNELS] = {};
    Distribution distance = distribution_of(&a->logits, i, j, PLANE_DIST);
    float near = distribution_up_to(&distance, BIN_FAR - 1);
    if (i < j) {
        summary[SUMMARY_LOW] = distance_point(&distance, 0.16f);
        summary[SUMMARY_MEDIAN] = distance_point(&distance, 0.5f);
        summary[SUMMARY_HIGH] = distance_point(&distance, 0.84f);
        summary[SUMMARY_NEAR] = near;
    } else if (i > j) {
        summary[SUMMARY_CA_DISTANCE] = bins_ca_distance(trace_output(&a->logits, i, j, 0));
        summary[SUMMARY_CA_ERROR] = bins_ca_error(trace_output(&a->logits, i, j, 1));
    }
    if (i != j && near >= SUMMARY_LEAST_NEAR) {
        float theta[2], phi[2];
        if (i > j)
            mean_direction(&a->logits, &a->basis, i, j, 0, summary + SUMMARY_OMEGA_SINE);
        mean_direction(&a->logits, &a->basis, i, j, 1, theta);
        mean_direction(&a->logits, &a->basis, i, j, 2, phi);
        vec3_store(summary + SUMMARY_TOWARDS, vec3(phi[0] * theta[1], phi[0] * theta[0], -phi[1]));
    }
    bool unknown = a->low.data && *plane_at(&a->low, 0, i, j) == 0 && *plane_at(&a->high, 0, i, j) == BIN_FAR;
    for (int k = 0; k < SUMMARY_CHANNELS; k++)
        tensor_row(&a->out, i, j)[k] = unknown ? 0 : summary[k];
}

enum { EDGE_ALWAYS_WITHIN = 4 };
constexpr float EDGE_ABSENT = -1e4f;

typedef struct {
    Tensor symmetric, directed, absent, planes[PLANES], basis;
} EdgeInputItems;

ELEMENT void edge_inputs_item(const EdgeInputItems *a, int i, int j) {
    int bin[PLANES];
    for (int plane = 0; plane < PLANES; plane++)
        bin[plane] = *plane_at(a->planes, plane, i, j);
    float sharpness = (float)bin[PLANE_SHARPNESS] / (float)MOST_SHARPNESS;
    float strength = bin[PLANE_DIST] < BIN_FAR ? sharpness : 0;
    float *symmetric = tensor_row(&a->symmetric, i, j), *directed = tensor_row(&a->directed, i, j);
    draw_distance(&a->basis, bin[PLANE_DIST], symmetric);
    draw_angle(&a->basis, bin[PLANE_OMEGA], strength, symmetric + IMAGE_OMEGA);
    draw_distance(&a->basis, bin[PLANE_DIST_LOW], symmetric + IMAGE_THETA);
    draw_distance(&a->basis, bin[PLANE_DIST_HIGH], symmetric + IMAGE_THETA + DISTANCE_CHANNELS);
    symmetric[EDGE_SYMMETRIC - 1] = sharpness;
    draw_angle(&a->basis, bin[PLANE_THETA], strength, directed);
    draw_angle(&a->basis, bin[PLANE_PHI], strength, directed + 2);
    bool linked = bin[PLANE_DIST_LOW] < BIN_FAR || MAX(i - j, j - i) <= EDGE_ALWAYS_WITHIN;
    *tensor_row(&a->absent, i, j) = linked ? 0 : EDGE_ABSENT;
}
