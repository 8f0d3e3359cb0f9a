/* Writes a step of Stable Diffusion's training, with all that is random about it, for
 * tests/oracles/stable_training.py. */
#include <stdlib.h>

#include "base/text.h"
#include "dump.h"
#include "tensor/ops.h"
#include "training/stable_course.h"

static void put_noise(Trainer *t, void *argument) {
    Dump *d = argument;
    const Stable *s = ((StableCourse *)t->state)->model->stable;
    uint64_t key = ((const Drawing *)d->subject)->noise_key;
    dump_tensor(
        t, d, "noise",
        op_noise(&t->context, MAPS * s->latent_side, s->latent_side, MAX(s->unet.first.inputs, 1), key, 1));
}

static bool run_batch(Trainer *t, Batch *batch, Dump *d) {
    bool done = true;
    for (d->number = 0; done && d->number < batch->count; d->number++) {
        Drawing drawing = stable_step_draw(t, batch->draws[d->number], true);
        float draws[] = {(float)drawing.map, (float)drawing.timestep, drawing.without_prompt};
        record_set(&d->record, "sequences", "%s %s", record_get_or(&d->record, "sequences", ""),
                   drawing.example.sequence);
        dump_array(d, (Array){"draws", TYPE_F32, 1, {COUNT(draws)}, draws});
        dump_array(d,
                   (Array){"pictures", TYPE_F32, 4, {MAPS, drawing.side, drawing.side, 3}, drawing.pictures});
        d->subject = &drawing;
        done = trainer_perform(t, put_noise, d, &d->error);
        d->subject = nullptr;
        stable_step_destroy(&drawing);
    }
    return done && t->course->run(t, batch, &d->error);
}

int main(int argc, char **argv) {
    return dump_main(argc, argv, run_batch);
}
