/* Writes a step of our own networks' training, with all that is random about it, for
 * tests/oracles/gradients.py. An odd seed makes a later step of the sampler. Each chain is cut to the crop, and
 * its first residue made unknown, since the reference wraps round the ends. */
#include "base/memory.h"
#include "dump.h"
#include "protein/match.h"
#include "tensor/ops.h"
#include "training/pair_course.h"

static void put(Dump *d, const char *name, Type type, int64_t count, const void *values) {
    dump_array(d, (Array){name, type, 1, {count}, (void *)values});
}

static void put_noise(Trainer *t, void *argument) {
    Dump *d = argument;
    const Example *e = d->subject;
    int length = e->chain.length, atoms = 0;
    int32_t (*names)[2] = memory_new((size_t)length * RESIDUE_MOST_ATOMS, sizeof *names); /* residue, atom */
    for (int i = 0; i < length; i++) {
        const ResidueType *type = residue_type(e->chain.residues[i].kind);
        for (int slot = 0; slot < type->atom_count; slot++, atoms++)
            memcpy(names[atoms], (int32_t[]){i, (int32_t)type->atoms[slot]}, sizeof *names);
    }
    put(d, "atoms", TYPE_I32, 2 * (int64_t)atoms, names);
    free(names);
    dump_tensor(t, d, "noise", op_noise(&t->context, length, length, IMAGE_CHANNELS, e->noise_key, 1));
    dump_tensor(t, d, "choices", op_logistic_noise(&t->context, 1, atoms, length, e->choice_key));
}

static void put_example(Dump *d, const Example *e) {
    int64_t length = e->chain.length;
    float flags[] = {(float)e->signal, e->own_state, e->native};
    put(d, "sequence", TYPE_U8, length, e->sequence);
    put(d, "mutated", TYPE_U8, length, e->mutated);
    put(d, "sites", TYPE_U8, length * (int64_t)sizeof(Site), e->sites);
    put(d, "contacts", TYPE_F32, length * length, e->contacts);
    put(d, "template", TYPE_F32, EXAMPLE_TEMPLATES * length * 9, e->templates);
    put(d, "match", TYPE_F32, EXAMPLE_TEMPLATES * length * MATCH_CHANNELS, e->match);
    put(d, "flags", TYPE_F32, COUNT(flags), flags);
}

static bool run_batch(Trainer *t, Batch *batch, Dump *d) {
    for (Sample *s = t->data.training.items; s < t->data.training.items + t->data.training.count; s++) {
        s->length = MIN(s->length, t->settings->crop);
        s->sites[0].known = false;
    }
    Counts counts[2] = {};
    Lesson *lessons = pair_step_lessons(t, &((PairCourse *)t->state)->networks, batch, counts);
    record_set(&d->record, "recycled", "%d", t->settings->seed % 2);
    bool done = true;
    for (d->number = 0; d->number < batch->count; d->number++) {
        Lesson *lesson = &lessons[d->number];
        lesson->example.recycled = t->settings->seed % 2;
        if (!lesson->example.recycled && lesson->example.own_state)
            lesson->example.signal = UNET_LEAST_SIGNAL;
        d->subject = &lesson->example;
        put_example(d, &lesson->example);
        done = done && trainer_perform(t, put_noise, d, &d->error) &&
               trainer_perform(t, pair_step_run, lesson, &d->error);
        pair_step_destroy(lesson);
    }
    free(lessons);
    return done;
}

int main(int argc, char **argv) {
    return dump_main(argc, argv, run_batch);
}
