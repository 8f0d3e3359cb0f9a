#include "training/pair_step.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "protein/match.h"
#include "tensor/ops.h"
#include "tensor/ops_loss.h"
#include "tensor/tape.h"

enum { PAIRS_PER_RESIDUE = 64 }; /* the pair losses are for this many */

static const int MAP_LOGITS[MAPS + 1] = {LOGITS_DIST, LOGITS_OMEGA, LOGITS_THETA, LOGITS_PHI, PAIR_LOGITS};

static Tensor upload(Context *c, const float *values, int rows, int columns, int channels) {
    return values ? context_upload(c, view_memory((void *)values, TYPE_F32, rows, columns, channels))
                  : (Tensor){};
}

static Tensor term(Tensor terms, int which) {
    return view_slice(terms, 1, which, 1);
}

static float per(double weight, double count) {
    return (float)(weight / (count + 1e-3));
}

/* What both networks are held to. */
typedef struct {
    Planes planes;
    Tensor pairs, terms;
} Truth;

static void binned_loss(Context *c, Tensor logits, const Truth *truth, const Counts *counts, int which) {
    Tensor symmetric = op_symmetrised(c, view_slice(logits, 2, 0, LOGITS_THETA));
    for (int map = 0; map < MAPS; map++)
        op_cross_entropy(c,
                         view_slice(map <= PLANE_OMEGA ? symmetric : logits, 2, MAP_LOGITS[map],
                                    MAP_LOGITS[map + 1] - MAP_LOGITS[map]),
                         view_chunk(truth->pairs, map, PAIR_LABELS),
                         per(1.0 / PAIRS_PER_RESIDUE, counts->residues), term(truth->terms, which));
}

static Reading read_sequence(Context *c, const Lesson *lesson) {
    const PairNetworks *w = lesson->networks;
    bool recording = tape_pause(c);
    tape_resume(c, recording && w->text_learns);
    EsmOutputs outputs = reader_outputs(c, &w->reader, lesson->example.sequence, &lesson->kept);
    tape_resume(c, recording);
    return adapter_read_outputs(c, &w->adapter, outputs);
}

static void warm_up(Context *c, const Lesson *lesson, const Truth *truth) {
    const PairNetworks *w = lesson->networks;
    int length = lesson->example.chain.length;
    Adapted x = adapter_features(c, &w->adapter, read_sequence(c, lesson));
    binned_loss(c, op_linear(c, x.pairs, &w->head), truth, lesson->counts, TERM_GENERATOR);
    Tensor odds[] = {op_zeros(c, length, length, 1), op_symmetrised(c, view_pixels(x.contact))};
    op_cross_entropy(c, op_joined(c, odds, 2), view_chunk(truth->pairs, LABEL_CONTACT, PAIR_LABELS),
                     per(4.0 / PAIRS_PER_RESIDUE, lesson->counts->residues), term(truth->terms, TERM_CONTACTS));
}

static Embedding embed(Context *c, const Lesson *lesson) {
    const PairNetworks *w = lesson->networks;
    const Example *e = &lesson->example;
    int length = e->chain.length;
    Evidence evidence = {.contacts = upload(c, e->contacts, 1, length, length)};
    if (e->template_count) {
        evidence.templates = upload(c, e->templates, e->template_count, length, 9);
        evidence.match = upload(c, e->match, e->template_count, length, MATCH_CHANNELS);
    }
    if (w->has_language)
        evidence.language = adapter_run(c, &w->adapter, read_sequence(c, lesson), (Tensor){});
    return encoder_run(c, &w->encoder, e->mutated, &evidence);
}

static Tensor denoise(Context *c, const UNet *unet, Embedding embedding, Tensor noisy, double signal,
                      Tensor previous) {
    Scope scope = context_scope(c);
    Tensor stem = unet_stem(c, unet, noisy, signal, embedding.pair, previous);
    return unet_run(c, unet, scope, stem, signal, embedding.single);
}

static Tensor noised_truth(Context *c, const Example *e, const Truth *truth) {
    EdgeInputs drawn = op_edge_inputs(c, &truth->planes); /* of exact planes, these begin with the image */
    Tensor image = op_joined(c, (Tensor[]){view_slice(drawn.symmetric, 2, 0, IMAGE_THETA), drawn.directed}, 2);
    Tensor noise = op_noise(c, image.shape[0], image.shape[1], IMAGE_CHANNELS, e->noise_key, 1);
    return op_blend(c, &(Blend){.terms = {{image, (float)e->signal}, {noise, 1}}});
}

/* One step of the sampler, as logits. The step before it is a constant. */
static Tensor generate(Context *c, const Lesson *lesson, const Truth *truth) {
    const PairNetworks *w = lesson->networks;
    const Example *e = &lesson->example;
    Embedding embedding = embed(c, lesson);
    bool recording = tape_pause(c);
    Scope scope = context_scope(c);
    Tensor noisy = noised_truth(c, e, truth), previous = {};
    if (e->recycled)
        previous = denoise(c, &w->unet, embedding, noisy, UNET_LEAST_SIGNAL, previous);
    if (e->recycled && e->own_state)
        noisy = op_scale(c, op_expected_image(c, decoder_run(c, &w->decoder, previous)),
                         (float)(e->signal - UNET_LEAST_SIGNAL));
    noisy = op_scale(c, noisy, (float)(1 / hypot(1, e->signal)));
    KEEP(c, scope, noisy, previous);
    tape_resume(c, recording);
    return decoder_run(c, &w->decoder, denoise(c, &w->unet, embedding, noisy, e->signal, previous));
}

/* Gives the first trace. */
static Tensor restraint_losses(Context *c, const Lesson *lesson, const Truth *truth, Tensor edge) {
    const Counts *n = lesson->folder_counts;
    Tensor outputs = egnn_pair_outputs(c, &lesson->networks->egnn, edge);
    Tensor trace = view_slice(outputs, 2, PAIR_LOGITS, TRACE_OUTPUTS);
    float weights[] = {1, per(0.3, n->distances), 1, per(2, n->hands)};
    Tensor targets = op_times(c, upload(c, lesson->labels.trace, edge.shape[0], edge.shape[1], 4),
                              upload(c, weights, 1, 1, 4));
    binned_loss(c, outputs, truth, n, TERM_SCL);
    op_trace_loss(c, op_symmetrised(c, trace), targets, term(truth->terms, TERM_TRACE));
    bool recording = tape_pause(c);
    Tensor start = op_realize(c, trace);
    tape_resume(c, recording);
    return start;
}

static void frame_losses(Context *c, const Lesson *lesson, const Folded *folded, Tensor frames, Tensor terms) {
    static const struct {
        int eighths;
        double share;
    } WATCHED[] = {{2, 1.0 / 6}, {5, 1.0 / 6}, {8, 4.0 / 6}}; /* of the way through the layers */
    const Counts *n = lesson->folder_counts;
    for (int k = 0; k < COUNT(WATCHED) && lesson->networks->egnn.layer_count; k++)
        op_aligned_error(
            c, folded->after[DIVIDE_UP(WATCHED[k].eighths * lesson->networks->egnn.layer_count, 8) - 1], frames,
            per(WATCHED[k].share / 3, n->pairs), per(WATCHED[k].share / 6, n->close_pairs),
            term(terms, TERM_FRAMES));
    op_peptide_loss(c, folded->frames, per(0.1, n->bonds), term(terms, TERM_PEPTIDE));
}

static void residue_losses(Context *c, const Lesson *lesson, const Folded *folded, Tensor frames,
                           Tensor terms) {
    const Counts *n = lesson->folder_counts;
    Tensor logits = folded->residue_logits, total = term(terms, TERM_RESIDUE);
    Tensor labels = upload(c, lesson->labels.residues, RESIDUE_LABELS, logits.shape[1], 2);
    Tensor quality = op_lddt(c, folded->frames.points, frames, per(1, n->residues), term(terms, TERM_LDDT));
    op_cross_entropy(c, view_heads(view_slice(logits, 2, 0, LOGITS_CIS), RESIDUE_TORSIONS),
                     view_slice(labels, 0, 0, RESIDUE_TORSIONS), per(0.3, n->torsions), total);
    op_cross_entropy(c, view_slice(logits, 2, LOGITS_CIS, 2), view_slice(labels, 0, LABEL_CIS, 1),
                     per(0.3, n->peptides), total);
    op_cross_entropy(c, view_slice(logits, 2, LOGITS_LDDT, LDDT_BINS), quality, 0.1f, total);
}

static void fold(Context *c, const Lesson *lesson, const Truth *truth, const Planes *planes) {
    const PairNetworks *w = lesson->networks;
    Choices choices = {.key = lesson->example.choice_key},
            *drawn = lesson->batch->learning ? &choices : nullptr;
    Features features = scl_run(c, &w->scl, lesson->example.sequence, planes, drawn);
    if (drawn)
        op_choice_loss(c, drawn->logits, per(0.01, lesson->folder_counts->choices),
                       term(truth->terms, TERM_KL));
    Folded folded = egnn_run(c, &w->egnn, features, restraint_losses(c, lesson, truth, features.edge));
    Tensor frames = upload(c, lesson->labels.frames, 1, lesson->example.chain.length, TRUTH_VALUES);
    frame_losses(c, lesson, &folded, frames, truth->terms);
    residue_losses(c, lesson, &folded, frames, truth->terms);
}

/* Gives the planes that the generator predicts, if the folder wants them. */
static Planes generator_step(Trainer *t, const Lesson *lesson, const Truth *truth) {
    Context *c = &t->context;
    Scope scope = context_scope(c);
    Planes planes = truth->planes;
    if (lesson->networks->generator_learns)
        trainer_record(t, lesson->batch);
    if (lesson->networks->warms_up) {
        warm_up(c, lesson, truth);
    } else {
        Tensor logits = generate(c, lesson, truth);
        binned_loss(c, logits, truth, lesson->counts, TERM_GENERATOR);
        planes = lesson->labels.frames && !lesson->example.native ? op_planes(c, logits) : planes;
    }
    trainer_backward(t);
    context_keep(c, scope, planes.plane, PLANES);
    return planes;
}

void pair_step_run(Trainer *t, void *argument) {
    const Lesson *lesson = argument;
    Context *c = &t->context;
    int length = lesson->example.chain.length;
    Truth truth = {.terms = trainer_new_terms(t)};
    truth.pairs = upload(c, lesson->labels.pairs, length, length, 2 * PAIR_LABELS);
    for (Plane plane = 0; plane < PLANES; plane++)
        truth.planes.plane[plane] =
            context_upload(c, view_memory(lesson->example.geometry.planes[plane], TYPE_U8, 1, length, length));
    Planes planes = generator_step(t, lesson, &truth);
    if (lesson->labels.frames) {
        trainer_record(t, lesson->batch);
        fold(c, lesson, &truth, &planes);
        trainer_backward(t);
    }
    trainer_add_terms(t, truth.terms, lesson->batch);
}

Lesson *pair_step_lessons(const Trainer *t, const PairNetworks *w, Batch *batch, Counts counts[2]) {
    int folded = w->warms_up           ? 0
                 : !batch->learning    ? batch->count
                 : !w->folder_learns   ? 0
                 : w->generator_learns ? MAX(batch->count / 2, 2)
                                       : batch->count;
    Lesson *lessons = NEW(Lesson, batch->count);
    Counts(*own)[2] = memory_new(batch->count, sizeof *own);
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < batch->count; k++) {
        Draw draw = batch->draws[k];
        Example e =
            example_plain(draw.sample, t->settings->crop, batch->learning ? random_bits(draw.key, 0) : 0);
        if (batch->learning && !w->warms_up)
            example_vary(&e, &t->data, draw.sample, w->has_language, random_bits(draw.key, 1));
        lessons[k] =
            (Lesson){w,          batch, &counts[0],
                     &counts[1], e,     .labels = labels_create(&e, k < folded, &own[k][0], &own[k][1])};
    }
    for (int k = 0; k < 2 * batch->count; k++)
        labels_add_counts(&counts[k % 2], &own[k / 2][k % 2]);
    free(own);
    return lessons;
}

void pair_step_destroy(Lesson *lesson) {
    example_destroy(&lesson->example);
    labels_destroy(&lesson->labels);
    record_destroy(&lesson->kept);
}
