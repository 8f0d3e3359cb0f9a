#include "stages/stable.h"

#include <string.h>

#include "base/random.h"
#include "stages/stage.h"
#include "tensor/ops.h"

static const double USUAL_GUIDANCE = 7.5;

void stable_encode(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    if (in->source && in->source->count)
        context_fail(c, "Stable Diffusion takes a bare sequence, and cannot use templates or an alignment");
    job_put(c, out, "prompt", clip_run(c, &s->model->stable->clip, job_sequence(in)), 3);
}

/* Records hold latents as PyTorch does, [maps, channels, side, side]; the networks take the channels last. */
static Tensor from_planes(Context *c, Tensor t, int count, int side) {
    int channels = (int)(tensor_count(t) / count / side / side);
    Tensor rows = op_copy(c, view_swapped(view_reshaped(t, count, channels, side * side)));
    return view_reshaped(rows, count * side, side, channels);
}

/* One start serves all four maps, as in the paper's own runs, unless the user gives one for each. */
static Images starting_noise(Session *s, const Job *out, double temperature) {
    Context *c = &s->context;
    const Stable *model = s->model->stable;
    int side = model->latent_side, size = model->unet.first.inputs * side * side;
    uint64_t key = random_bits(s->settings->diffuse.seed, record_integer(&out->about, "sample", 1));
    Tensor noise = model->noise.count ? context_from_array(c, model->noise.arrays)
                                      : op_noise(c, 1, 1, size, key, (float)temperature);
    if (tensor_count(noise) != size && tensor_count(noise) != (int64_t)MAPS * size)
        context_fail(c, "the noise must be [%d, %d, %d], or four of those", model->unet.first.inputs, side,
                     side);
    Tensor each = view_reshaped(noise, (int)(tensor_count(noise) / size), 1, size);
    return (Images){from_planes(c, op_copy(c, view_stretched(each, (int[]){MAPS, 1, size})), MAPS, side), MAPS};
}

void stable_diffuse(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    const Stable *model = s->model->stable;
    const DiffuseSettings *settings = &s->settings->diffuse;
    Guided run = {.sampler = settings->sampler == SAMPLER_USUAL ? SAMPLER_DPM : settings->sampler,
                  .steps = settings->steps ? settings->steps : model->steps,
                  .guidance = settings->guidance ? settings->guidance : USUAL_GUIDANCE,
                  .progress = &s->progress};
    double temperature = settings->temperature >= 0 ? settings->temperature : 1;
    if (run.steps >= model->schedule.timesteps)
        context_fail(c, "this model takes fewer than %d steps", model->schedule.timesteps);
    Tensor prompt = job_get(c, in, "prompt");
    Images latents = stable_diffusion_run(c, &model->unet, &model->schedule, &run, prompt,
                                          starting_noise(s, out, temperature));
    int side = model->latent_side;
    job_put_shaped(c, out, view_swapped(resnet_as_rows(latents.x, MAPS)),
                   (Array){"latent", .rank = 4, .shape = {MAPS, latents.x.shape[2], side, side}});
    diffuse_describe(&out->about, settings, run.sampler, run.steps, temperature);
    record_set(&out->about, "guidance", "%.15g", run.guidance);
}

/* [MAPS, side, 3 * side], a map at a time, which is all the memory that it needs. */
static Tensor paint(Context *c, const Stable *model, Tensor latent) {
    int side = model->latent_side;
    Tensor latents = from_planes(c, latent, MAPS, side), images = {};
    for (int map = 0; map < MAPS; map++) {
        Tensor image = vae_decode(c, &model->vae, view_slice(latents, 0, map * side, side));
        if (map == 0)
            images = context_new(c, TYPE_F32, MAPS, image.shape[0], 3 * image.shape[0]);
        op_copy_into(c, view_reshaped(image, 1, images.shape[1], images.shape[2]),
                     view_slice(images, 0, map, 1));
    }
    return images;
}

/* The images are read on the host, by the same code that makes any imported planes agree. */
void stable_decode(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    Tensor latent = job_get(c, in, "latent");
    Tensor images = tensor_given(latent) ? paint(c, s->model->stable, latent) : job_get(c, in, "images");
    int side = images.shape[1], length = (int)strlen(job_sequence(in));
    context_require(c, op_has_shape(images, TYPE_F32, MAPS, side, 3 * side), "images");
    Array shape = {"images", .rank = 4, .shape = {MAPS, side, side, 3}};
    job_put_shaped(c, out, images, shape);
    Record host = {};
    context_to_record(c, images, shape, &host);
    Geometry geometry = {.length = length};
    for (Plane plane = 0; plane < PLANES && context_is_live(c); plane++) {
        geometry.planes[plane] = record_add(
            &host, (Array){geometry_plane_name(plane), TYPE_U8, 2, .shape = {length, length}}, &c->error);
        c->failed = !geometry.planes[plane];
    }
    if (context_is_live(c))
        pictures_to_geometry(&geometry, record_find(&host, "images")->data, side, s->model->stable->bins);
    for (Plane plane = 0; plane < PLANES; plane++)
        job_put(c, out, geometry_plane_name(plane),
                context_upload(c, view_memory(geometry.planes[plane], TYPE_U8, 1, length, length)), 2);
    record_destroy(&host);
}
