/* The kernels of fused.h. */
#include "tensor/cuda/fused.h"
#include "tensor/cuda/launch.h"
#include "tensor/cuda/quads.h"
#include "tensor/elements/basic.h"

/* A block's tile: the first row of its image, and its corner within that. */
struct Tile {
    int image, top, left;
};

/* (i, j) in the tensors; i is -1 beyond the image. */
ELEMENT int2 pixel_at(const Fused *f, Tile tile, int down, int across) {
    unsigned row = tile.top + down, column = tile.left + across, columns = f->out.tensor.shape[1];
    if (row >= (unsigned)f->image_rows || column >= (unsigned)f->image_columns)
        return int2{-1, 0};
    unsigned place = (tile.image + row) * f->image_columns + column;
    return int2{(int)(place / columns), (int)(place % columns)};
}

/* The tile's own pixels are listed before the shelves. */
ELEMENT int2 *tile_pixels() {
    return (int2 *)shared_halves();
}

ELEMENT __half *shelf_row(Shelf shelf, int row) {
    return shared_halves() + shelf.start + row * shelf.stride;
}

template <int FOURS> ELEMENT void normalise(const Load *load, float x[FOURS][4], bool inside) {
    int channels = load->in.tensor.shape[2], first = 4 * quad_member();
    float sum = 0, squares = 0, share = 1 / (float)channels;
    UNROLLED for (int n = 0; n < FOURS; n++) sum += x[n][0] + x[n][1] + (x[n][2] + x[n][3]);
    float mean = quad_sum(sum) * share;
    UNROLLED for (int n = 0; n < FOURS; n++) {
        float centre = first + n * FRAGMENT < channels ? mean : 0;
        UNROLLED for (int k = 0; k < 4; k++) {
            x[n][k] -= centre;
            squares += x[n][k] * x[n][k];
        }
    }
    float factor = 1 / sqrtf(quad_sum(squares) * share + NORM_EPSILON);
    UNROLLED for (int n = 0; n < FOURS; n++) {
        float scale[4], shift[4];
        int channel = first + n * FRAGMENT, count = inside ? channels - channel : 0;
        four_load<true>(scale, load->scale + channel, 1, count);
        four_load<true>(shift, load->shift + channel, 1, count);
        UNROLLED for (int k = 0; k < 4; k++) x[n][k] = x[n][k] * factor * scale[k] + shift[k];
    }
}

/* A quad asks for several narrow rows before it uses one, so that their memory comes together. */
template <int FOURS, bool together> ELEMENT void load_rows(const Fused *f, Tile tile, const Load *load) {
    constexpr int ROWS = FOURS > 4 ? 1 : 2;
    const Tensor *in = &load->in.tensor;
    int span = f->wide + f->width - 1, apart = warp_count() * QUADS;
    for (int first = warp_number() * QUADS; first < f->slots; first += ROWS * apart)
        for (int piece = 0; piece < load->to.width; piece += FOURS * FRAGMENT) {
            float x[ROWS][FOURS][4];
            bool inside[ROWS];
            int channel = piece + 4 * quad_member();
            UNROLLED for (int r = 0; r < ROWS; r++) {
                unsigned slot = first + r * apart + quad_number();
                int2 pixel = pixel_at(f, tile, slot / span - f->height / 2, slot % span - f->width / 2);
                inside[r] = pixel.x >= 0 && slot < (unsigned)f->slots;
                int64_t stride = together ? 1 : in->stride[2];
                const float *row = tensor_row(in, pixel.x, pixel.y) + channel * stride;
                int left = inside[r] ? in->shape[2] - channel : 0;
                UNROLLED for (int n = 0; n < FOURS; n++)
                    four_load<together>(x[r][n], row + n * FRAGMENT * stride, stride, left - n * FRAGMENT);
            }
            UNROLLED for (int r = 0; r < ROWS; r++) {
                if (first + r * apart >= f->slots)
                    break;
                int slot = first + r * apart + quad_number();
                if (load->scale)
                    normalise<FOURS>(load, x[r], inside[r]);
                UNROLLED for (int n = 0; n < FOURS; n++) {
                    if (slot < f->slots && channel + n * FRAGMENT < load->to.width)
                        four_round(x[r][n], shelf_row(load->to, slot) + channel + n * FRAGMENT);
                }
            }
        }
}

template <bool together> ELEMENT void load_input(const Fused *f, Tile tile, const Load *load) {
    if (load->to.width <= 2 * FRAGMENT)
        load_rows<2, together>(f, tile, load);
    else if (load->to.width <= 4 * FRAGMENT)
        load_rows<4, together>(f, tile, load);
    else if (load->to.width <= 8 * FRAGMENT)
        load_rows<8, together>(f, tile, load);
    else
        load_rows<WIDEST_NORM / FRAGMENT, together>(f, tile, load);
}

/* A warp's share of a step: two groups of outputs, for STRIPS × 16 pixels from `pixel` on. */
template <int STRIPS> struct Job {
    int pixel, groups[2];
    float sums[2 * STRIPS][2][4];
};

/* Calls visit(sums, pixel of the tile, first channel) for each four that the lane holds. */
template <int STRIPS, typename Visit> ELEMENT void each_four(Job<STRIPS> &job, Visit visit) {
    UNROLLED for (int band = 0; band < 2 * STRIPS; band++) {
        UNROLLED for (int n = 0; n < 2; n++) visit(job.sums[band][n], job.pixel + band * QUADS + quad_number(),
                                                   job.groups[n] * FRAGMENT + 4 * quad_member());
    }
}

/* Stores the job's sums in a tensor, or adds the tensor's to them. */
template <bool stores, bool together, int STRIPS> ELEMENT void exchange(Job<STRIPS> &job, const Tensor *t) {
    each_four(job, [&](float sums[4], int own, int channel) {
        int2 pixel = tile_pixels()[own];
        int64_t stride = together ? 1 : t->stride[2];
        float *place = tensor_row(t, pixel.x, pixel.y) + channel * stride, term[4];
        int count = pixel.x < 0 ? 0 : t->shape[2] - channel;
        if constexpr (stores) {
            four_store<together>(sums, place, stride, count);
        } else {
            four_load<together>(term, place, stride, count);
            UNROLLED for (int k = 0; k < 4; k++) sums[k] += term[k];
        }
    });
}

template <bool stores, int STRIPS> ELEMENT void exchange(Job<STRIPS> &job, const Operand *operand) {
    if (operand->in_fours)
        exchange<stores, true>(job, &operand->tensor);
    else
        exchange<stores, false>(job, &operand->tensor);
}

template <int STRIPS> ELEMENT void start_sums(const Step *step, Job<STRIPS> &job) {
    UNROLLED for (int n = 0; n < 2; n++) {
        int channel = job.groups[n] * FRAGMENT + 4 * quad_member();
        float bias[4];
        four_load<false>(bias, step->bias + channel, 1, step->bias ? step->outputs - channel : 0);
        UNROLLED for (int band = 0; band < 2 * STRIPS; band++) {
            UNROLLED for (int k = 0; k < 4; k++) job.sums[band][n][k] = bias[k];
        }
    }
}

/* The weights are asked for AHEAD steps before their use: the fewer the strips, the shorter a step. */
template <int STRIPS> ELEMENT void multiply(const Fused *f, const Step *step, Job<STRIPS> &job) {
    constexpr int AHEAD = STRIPS == 4 ? 2 : 4;
    int per_tap = step->from.width / FRAGMENT, count = per_tap * step->height * step->width;
    const uint4 *weights[2];
    uint4 coming[AHEAD][2];
    UNROLLED for (int n = 0; n < 2; n++) {
        weights[n] = (const uint4 *)step->weights + job.groups[n] * count * LANES + lane_number();
        UNROLLED for (int k = 0; k < AHEAD; k++) coming[k][n] = __ldg(weights[n] + MIN(k, count - 1) * LANES);
    }
    const __half *rows[STRIPS];
    UNROLLED for (int strip = 0; strip < STRIPS; strip++) {
        unsigned pixel = job.pixel + strip * FRAGMENT + lane_number() % FRAGMENT;
        rows[strip] =
            shelf_row(step->from, pixel + pixel / f->wide * (step->width - 1)) + lane_number() / FRAGMENT * 8;
    }
    int offset = 0, steps_left = per_tap, taps_left = step->width;
    for (int first = 0; first < count; first += AHEAD) {
        UNROLLED for (int k = 0; k < AHEAD; k++) {
            if (first + k >= count)
                break;
            uint4 inputs[STRIPS];
            UNROLLED for (int strip = 0; strip < STRIPS; strip++) inputs[strip] =
                cores_load(rows[strip] + offset);
            UNROLLED for (int n = 0; n < 2; n++) {
                UNROLLED for (int strip = 0; strip < STRIPS; strip++) cores_multiply(
                    job.sums[2 * strip][n], job.sums[2 * strip + 1][n], inputs[strip], coming[k][n]);
                if (first + k + AHEAD < count)
                    coming[k][n] = __ldg(weights[n] + (first + k + AHEAD) * LANES);
            }
            bool ends_tap = --steps_left == 0, ends_row = ends_tap && --taps_left == 0;
            offset +=
                FRAGMENT + (ends_tap ? SHELF_PADDING : 0) + (ends_row ? (f->wide - 1) * step->from.stride : 0);
            steps_left = ends_tap ? per_tap : steps_left;
            taps_left = ends_row ? step->width : taps_left;
        }
    }
}

template <Activation activation, int STRIPS> ELEMENT void activate(Job<STRIPS> &job) {
    UNROLLED for (int band = 0; band < 2 * STRIPS; band++) {
        UNROLLED for (int k = 0; k < 4; k++) {
            float &first = job.sums[band][0][k], &second = job.sums[band][1][k];
            first = activation == ACTIVATION_GLU ? first * lanes_sigmoid(second)
                                                 : lanes_activate(activation, first);
            second = lanes_activate(activation, second);
        }
    }
}

template <int STRIPS> ELEMENT void finish(const Fused *f, Job<STRIPS> &job) {
    if (f->gate.width)
        each_four(job, [&](float sums[4], int pixel, int channel) {
            if (channel >= f->gate.width)
                return;
            uint2 gate = *(const uint2 *)(shelf_row(f->gate, pixel) + channel);
            float2 first = floats_of(gate.x), second = floats_of(gate.y);
            sums[0] *= first.x, sums[1] *= first.y, sums[2] *= second.x, sums[3] *= second.y;
        });
    if (f->residual.tensor.data)
        exchange<false>(job, &f->residual);
    exchange<true>(job, &f->out);
}

/* For a GLU, a job's second group gates its first. */
template <int STRIPS> ELEMENT void run_step(const Fused *f, const Step *step) {
    unsigned parts = f->pixels / (STRIPS * FRAGMENT), pairs = DIVIDE_UP(step->outputs, JOB_COLUMNS);
    bool glu = step->activation == ACTIVATION_GLU;
    for (unsigned number = warp_number(); number < parts * pairs; number += warp_count()) {
        Job<STRIPS> job;
        job.pixel = number % parts * STRIPS * FRAGMENT;
        job.groups[0] = number / parts * (glu ? 1 : 2);
        job.groups[1] = job.groups[0] + (glu ? pairs : 1);
        start_sums(step, job);
        multiply(f, step, job);
        for (int k = 0; k < step->terms; k++)
            exchange<false>(job, &f->add[k]);
        if (step->activation == ACTIVATION_SILU)
            activate<ACTIVATION_SILU>(job);
        else if (step->activation == ACTIVATION_SIGMOID)
            activate<ACTIVATION_SIGMOID>(job);
        else if (glu)
            activate<ACTIVATION_GLU>(job);
        if (step->to.width)
            each_four(job, [&](float sums[4], int pixel, int channel) {
                if (channel < step->to.width)
                    four_round(sums, shelf_row(step->to, pixel) + channel);
            });
        else
            finish(f, job);
    }
}

template <int STRIPS>
static __global__ void __launch_bounds__(MOST_WARPS *LANES, 2)
    fused_kernel(const __grid_constant__ Fused fused) {
    const Fused *f = &fused;
    unsigned band = blockIdx.x / f->tiles_across;
    Tile tile = {(int)(band / f->tiles_down) * f->image_rows,
                 (int)(band % f->tiles_down) * (f->pixels / f->wide),
                 (int)(blockIdx.x % f->tiles_across) * f->wide};
    for (unsigned k = threadIdx.x; k < (unsigned)f->pixels; k += blockDim.x)
        tile_pixels()[k] = pixel_at(f, tile, k / f->wide, k % f->wide);
    await_earlier_kernels();
    for (int k = 0; k < f->load_count; k++)
        if (f->loads[k].in.in_fours)
            load_input<true>(f, tile, &f->loads[k]);
        else
            load_input<false>(f, tile, &f->loads[k]);
    for (int k = 0; k < f->step_count; k++) {
        __syncthreads();
        run_step<STRIPS>(f, &f->steps[k]);
    }
}

void fused_launch(Gpu *gpu, const Fused *fused, FusedGrid shape) {
    Grid grid = {(uint64_t)shape.blocks, shape.warps * LANES, shape.shared_bytes};
    if (shape.strips == 4)
        launch<fused_kernel<4>>(gpu, grid, *fused);
    else if (shape.strips == 2)
        launch<fused_kernel<2>>(gpu, grid, *fused);
    else
        launch<fused_kernel<1>>(gpu, grid, *fused);
}

/* A warp for each step of each group, and a word for each quarter of its matrix. */
static __global__ void pack_kernel(const __grid_constant__ Tensor source, unsigned *packed) {
    await_earlier_kernels();
    int taps = source.shape[2], per_tap = DIVIDE_UP(source.shape[1], FRAGMENT), step = (int)blockIdx.x;
    for (int quarter = 0; quarter < 4; quarter++) {
        int output =
            step / (taps * per_tap) * FRAGMENT + quad_number() / 2 * 4 + quarter / 2 * 2 + quad_number() % 2;
        int input = step % per_tap * FRAGMENT + quarter % 2 * 8 + 2 * quad_member();
        float pair[4];
        four_load<false>(pair, tensor_row(&source, output, input) + step / per_tap % taps, source.stride[1],
                         output < source.shape[0] ? MIN(2, source.shape[1] - input) : 0);
        packed[(step * LANES + lane_number()) * 4 + quarter] = halves_of(pair[0], pair[1]);
    }
}

void fused_pack(Gpu *gpu, Tensor source, void *packed) {
    size_t halves = fused_packed_halves(source.shape[0], source.shape[1], source.shape[2]);
    launch<pack_kernel>(gpu, Grid{halves / (FRAGMENT * FRAGMENT), LANES, 0}, source, (unsigned *)packed);
}
