/* Attention as one kernel. A warp has 16 queries of one head, and passes over the keys twice: for the softmax's
 * denominators, and then for the weights themselves, whose roots may be wanted. */
#include <float.h>

#include "tensor/cuda/launch.h"
#include "tensor/cuda/quads.h"

constexpr int WARPS = 4;
constexpr int QUERIES = WARPS * FRAGMENT; /* of a block */
constexpr int WIDEST_FUSED_HEAD = 4 * FRAGMENT;
constexpr int ROOTS_STRIDE = FRAGMENT + 8; /* a warp turns its roots here, to store them by rows */
constexpr int ROOTS_HALVES = 2 * QUERIES * ROOTS_STRIDE;
constexpr int MOST_HELD = 256; /* keys in shared memory at a time */

static constexpr float LOG2_E = 1.44269504f;

/* `count` rows from `first` on, of the block's head, as halves. What the tensor lacks is zero. */
template <int STEPS> ELEMENT void hold_rows(const Tensor *t, int head, int first, int count, __half *to) {
    constexpr int ROWS = 16 / STEPS, APART = WARPS * QUADS;
    for (int row = warp_number() * QUADS + quad_number(); row < count; row += ROWS * APART) {
        float x[ROWS][STEPS][4];
        UNROLLED for (int n = 0; n < ROWS * STEPS; n++) {
            int own = row + n / STEPS * APART, channel = n % STEPS * FRAGMENT + 4 * quad_member();
            four_load<true>(x[n / STEPS][n % STEPS], tensor_row(t, head, first + own) + channel, 1,
                            own < count && first + own < t->shape[1] ? t->shape[2] - channel : 0);
        }
        UNROLLED for (int n = 0; n < ROWS * STEPS; n++) {
            int own = row + n / STEPS * APART, channel = n % STEPS * FRAGMENT + 4 * quad_member();
            if (own < count)
                four_round(x[n / STEPS][n % STEPS], to + own * (STEPS * FRAGMENT + SHELF_PADDING) + channel);
        }
    }
}

/* Which of 16 columns the lane's kth sum is for. */
ELEMENT int column_of(int k) {
    return k / 2 * 8 + 2 * quad_member() + k % 2;
}

/* Of the warp's queries against the first `count` of 16 keys, in base 2. */
template <int STEPS>
ELEMENT void score(float scores[2][4], const uint4 queries[STEPS], const __half *keys, int count, float scale) {
    int lane = lane_number();
    keys += (lane / 16 * 8 + lane % 8) * (STEPS * FRAGMENT + SHELF_PADDING) + lane / 8 % 2 * 8;
    UNROLLED for (int k = 0; k < 8; k++) scores[k / 4][k % 4] = 0;
    UNROLLED for (int step = 0; step < STEPS; step++)
        cores_multiply(scores[0], scores[1], queries[step], cores_load(keys + step * FRAGMENT));
    UNROLLED for (int k = 0; k < 8; k++) {
        float &x = scores[k / 4][k % 4];
        x = column_of(k % 4) < count ? x * scale : -INFINITY;
    }
}

ELEMENT void store_roots(const Tensor *roots, int head, int query, int key, const float weights[2][4]) {
    float *turned = (float *)shared_halves() + warp_number() * FRAGMENT * ROOTS_STRIDE;
    __syncwarp();
    UNROLLED for (int k = 0; k < 8; k++) turned[(k / 4 * 8 + quad_number()) * ROOTS_STRIDE + column_of(k % 4)] =
        sqrtf(weights[k / 4][k % 4]);
    __syncwarp();
    int column = lane_number() % FRAGMENT;
    UNROLLED for (int pair = 0; pair < FRAGMENT; pair += 2) {
        int row = pair + lane_number() / FRAGMENT;
        if (query + row < roots->shape[1] && key + column < roots->shape[2])
            tensor_row(roots, head, query + row)[key + column] = turned[row * ROOTS_STRIDE + column];
    }
}

template <int STEPS>
static __global__ void __launch_bounds__(WARPS *LANES)
    attention_kernel(const __grid_constant__ Attention a, int held) {
    constexpr int STRIDE = STEPS * FRAGMENT + SHELF_PADDING;
    int head = blockIdx.x % a.query.shape[0], first_query = blockIdx.x / a.query.shape[0] * QUERIES;
    int count = a.key.shape[1], query = first_query + warp_number() * FRAGMENT;
    __half *block_queries = shared_halves() + ROOTS_HALVES, *keys = block_queries + QUERIES * STRIDE,
           *values = keys + held * STRIDE;
    int down_first = lane_number() % FRAGMENT * STRIDE + lane_number() / FRAGMENT * 8;
    float scale = LOG2_E / sqrtf((float)a.key.shape[2]), scores[2][4];
    await_earlier_kernels();
    hold_rows<STEPS>(&a.query, head, first_query, QUERIES, block_queries);
    __syncthreads();
    uint4 queries[STEPS];
    UNROLLED for (int step = 0; step < STEPS; step++) queries[step] =
        cores_load(block_queries + warp_number() * FRAGMENT * STRIDE + step * FRAGMENT + down_first);

    float top[2] = {-FLT_MAX, -FLT_MAX}, total[2] = {0, 0}; /* each lane's own, until all keys are seen */
    for (int first = 0; first < count; first += held) {
        __syncthreads();
        hold_rows<STEPS>(&a.key, head, first, held, keys);
        __syncthreads();
        for (int key = 0; key < MIN(held, count - first); key += FRAGMENT) {
            score<STEPS>(scores, queries, keys + key * STRIDE, count - first - key, scale);
            UNROLLED for (int band = 0; band < 2; band++) {
                const float *x = scores[band];
                float most = fmaxf(fmaxf(top[band], x[0]), fmaxf(fmaxf(x[1], x[2]), x[3]));
                total[band] *= exp2f(top[band] - most);
                UNROLLED for (int k = 0; k < 4; k++) total[band] += exp2f(x[k] - most);
                top[band] = most;
            }
        }
    }
    UNROLLED for (int band = 0; band < 2; band++) {
        float most = quad_largest(top[band]);
        top[band] = most + log2f(quad_sum(total[band] * exp2f(top[band] - most)));
    }

    float sums[STEPS][2][4] = {};
    for (int first = 0; first < count; first += held) {
        __syncthreads();
        if (count > held)
            hold_rows<STEPS>(&a.key, head, first, held, keys);
        hold_rows<STEPS>(&a.value, head, first, held, values);
        __syncthreads();
        for (int key = 0; key < MIN(held, count - first); key += FRAGMENT) {
            score<STEPS>(scores, queries, keys + key * STRIDE, count - first - key, scale);
            UNROLLED for (int k = 0; k < 8; k++) scores[k / 4][k % 4] =
                exp2f(scores[k / 4][k % 4] - top[k / 4]);
            uint4 weights = {halves_of(scores[0][0], scores[0][1]), halves_of(scores[1][0], scores[1][1]),
                             halves_of(scores[0][2], scores[0][3]), halves_of(scores[1][2], scores[1][3])};
            UNROLLED for (int step = 0; step < STEPS; step++)
                cores_multiply(sums[step][0], sums[step][1], weights,
                               cores_load_transposed(values + key * STRIDE + step * FRAGMENT + down_first));
            if (a.roots.data)
                store_roots(&a.roots, head, query, first + key, scores);
        }
    }
    UNROLLED for (int n = 0; n < STEPS * 8; n++) {
        int row = query + n / 4 % 2 * 8 + quad_number(), channel = n / 8 * FRAGMENT + column_of(n % 4);
        if (row < a.out.shape[1] && channel < a.out.shape[2])
            tensor_row(&a.out, head, row)[channel] = sums[n / 8][n / 4 % 2][n % 4];
    }
}

static bool takes(Backend *backend, const Attention *a) {
    return ((Gpu *)backend)->fuses && a->key.shape[2] <= WIDEST_FUSED_HEAD && gpu_runs_in_fours(a->query) &&
           gpu_runs_in_fours(a->key) && gpu_runs_in_fours(a->value);
}

template <int STEPS> static void attend_with(Gpu *gpu, const Attention *a) {
    constexpr int ROW_BYTES = (STEPS * FRAGMENT + SHELF_PADDING) * sizeof(__half),
                  FIXED_BYTES = ROOTS_HALVES * sizeof(__half) + QUERIES * ROW_BYTES;
    int most = MIN(MOST_HELD, (gpu->shared_bytes - FIXED_BYTES) / (2 * ROW_BYTES * FRAGMENT) * FRAGMENT);
    int count = a->key.shape[1], held = ROUND_UP(DIVIDE_UP(count, DIVIDE_UP(count, most)), FRAGMENT);
    Grid grid = {(uint64_t)a->query.shape[0] * DIVIDE_UP(a->query.shape[1], QUERIES), WARPS * LANES,
                 (size_t)(FIXED_BYTES + 2 * held * ROW_BYTES)};
    launch<attention_kernel<STEPS>>(gpu, grid, *a, held);
}

static void attend(Backend *backend, const Attention *a) {
    (a->key.shape[2] <= 2 * FRAGMENT ? attend_with<2> : attend_with<4>)((Gpu *)backend, a);
}

void gpu_install_attention(Backend *table) {
    table->attention = attend;
    table->fuses_attention = takes;
}
