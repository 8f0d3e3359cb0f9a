#include "tensor/ops_image.h"

#include "tensor/backward.h"
#include "tensor/elements/image.h"

static Tensor basis(Context *c) {
    float values[BASIS_ROWS][BASIS_BINS] = {};
    for (int bin = 0; bin < BIN_FAR; bin++) {
        for (int bump = 0; bump < IMAGE_NEAR; bump++) { /* at bins 2, 6, ... 34 */
            float away = (float)(bin - 2) / 4 - (float)bump;
            values[bump][bin] = expf(-away * away);
        }
        values[IMAGE_NEAR][bin] = 1;
    }
    for (int bin = 0; bin < BASIS_BINS; bin++) {
        values[BASIS_SINE][bin] = sinf(((float)bin + 0.5f) * BIN_ANGLE_STEP);
        values[BASIS_COSINE][bin] = cosf(((float)bin + 0.5f) * BIN_ANGLE_STEP);
    }
    return context_upload(c, view_memory(values, TYPE_F32, 1, BASIS_ROWS, BASIS_BINS));
}

Tensor op_contact_hints(Context *c, int length, Tensor given, Tensor predicted) {
    context_require(c,
                    (!tensor_given(given) || op_has_rows(given, TYPE_F32, 1, length, length)) &&
                        (!tensor_given(predicted) || op_has_rows(predicted, TYPE_F32, 1, length, length)),
                    "hints");
    HintItems items = {context_new(c, TYPE_F32, length, length, 2), given, predicted};
    context_run(c, OPERATION_contact_hints, &items, length, length);
    if (NEEDS_GRADIENT(c, predicted))
        RECORD(c, backward_contact_hints, items, items.out);
    return items.out;
}

Tensor op_template_image(Context *c, Tensor backbone) {
    int length = backbone.shape[1];
    context_require(c, op_has_rows(backbone, TYPE_F32, 1, length, 9), "template");
    Scope scope = context_scope(c);
    TemplateImageItems items = {context_new(c, TYPE_F32, length, length, IMAGE_CHANNELS), backbone, basis(c)};
    context_run(c, OPERATION_template_image, &items, length, length);
    return context_result(c, scope, items.out);
}

Tensor op_attend_template(Context *c, Tensor state, Tensor query, Tensor key_value, Tensor match, int heads) {
    int length = query.shape[0], width = query.shape[2];
    context_require(c,
                    heads > 0 && width % heads == 0 && op_has_rows(query, TYPE_F32, length, length, width) &&
                        op_has_rows(key_value, TYPE_F32, length, length, 2 * width) &&
                        op_has_rows(match, TYPE_F32, 1, length, match.shape[2]) &&
                        (!tensor_given(state) || op_has_rows(state, TYPE_F32, length, length, width + heads)),
                    "template attention");
    AttendTemplateItems items = {
        context_new(c, TYPE_F32, length, length, width + heads), state, query, key_value, match, heads};
    context_run(c, OPERATION_attend_template, &items, length, length);
    if (NEEDS_GRADIENT(c, state, query, key_value))
        RECORD(c, backward_attend_template, items, items.out);
    return items.out;
}

static int check_logits(Context *c, Tensor logits) {
    int length = logits.shape[0];
    context_require(c, op_has_rows(logits, TYPE_F32, length, length, MAX(logits.shape[2], PAIR_LOGITS)),
                    "logits");
    return length;
}

Tensor op_expected_image(Context *c, Tensor logits) {
    int length = check_logits(c, logits);
    Scope scope = context_scope(c);
    ExpectedImageItems items = {context_new(c, TYPE_F32, length, length, IMAGE_CHANNELS), logits, basis(c)};
    context_run(c, OPERATION_expected_image, &items, length, length);
    return context_result(c, scope, items.out);
}

Planes op_planes(Context *c, Tensor logits) {
    int length = check_logits(c, logits);
    Scope scope = context_scope(c);
    PlanesItems items = {.logits = logits, .basis = basis(c)};
    Planes planes;
    for (Plane plane = 0; plane < PLANES; plane++)
        planes.plane[plane] = items.planes[plane] = context_new(c, TYPE_U8, 1, length, length);
    context_run(c, OPERATION_planes, &items, length, length);
    context_keep(c, scope, planes.plane, PLANES);
    return planes;
}

void op_widen_planes(Context *c, const Planes *planes, const Planes *other) {
    int length = planes->plane[0].shape[1];
    WidenItems items = {};
    for (Plane plane = MAPS; plane < PLANES; plane++) {
        items.planes[plane] = planes->plane[plane];
        items.other[plane] = other->plane[plane];
        context_require(c,
                        op_has_rows(items.planes[plane], TYPE_U8, 1, length, length) &&
                            op_has_rows(items.other[plane], TYPE_U8, 1, length, length),
                        "planes");
    }
    context_run(c, OPERATION_widen_planes, &items, length, length);
}

Tensor op_pair_summary(Context *c, Tensor logits, Tensor low, Tensor high) {
    int length = logits.shape[0];
    context_require(c, op_has_rows(logits, TYPE_F32, length, length, PAIR_LOGITS + TRACE_OUTPUTS), "logits");
    context_require(c,
                    !tensor_given(low) || (op_has_rows(low, TYPE_U8, 1, length, length) &&
                                           op_has_rows(high, TYPE_U8, 1, length, length)),
                    "planes");
    Scope scope = context_scope(c);
    PairSummaryItems items = {context_new(c, TYPE_F32, length, length, SUMMARY_CHANNELS), logits, basis(c), low,
                              high};
    context_run(c, OPERATION_pair_summary, &items, length, length);
    return context_result(c, scope, items.out);
}

EdgeInputs op_edge_inputs(Context *c, const Planes *planes) {
    int length = planes->plane[0].shape[1];
    Scope scope = context_scope(c);
    EdgeInputItems items = {.basis = basis(c)};
    items.symmetric = context_new(c, TYPE_F32, length, length, EDGE_SYMMETRIC);
    items.directed = context_new(c, TYPE_F32, length, length, EDGE_DIRECTED);
    items.absent = context_new(c, TYPE_F32, length, length, 1);
    for (Plane plane = 0; plane < PLANES; plane++) {
        items.planes[plane] = planes->plane[plane];
        context_require(c, op_has_rows(items.planes[plane], TYPE_U8, 1, length, length), "planes");
    }
    context_run(c, OPERATION_edge_inputs, &items, length, length);
    KEEP(c, scope, items.symmetric, items.directed, items.absent);
    return (EdgeInputs){items.symmetric, items.directed, items.absent};
}
