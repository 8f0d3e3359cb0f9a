/* Turns a geometry into a CA trace with no network: the scaling that starts the EGNN, run on the geometry's own
 * distances. The model's B-factors are zero.
 * usage: embed-geometry STREAM */
#include <stdlib.h>

#include "base/memory.h"
#include "formats/kinds.h"
#include "formats/pdb_write.h"
#include "protein/template.h"
#include "stages/source.h"
#include "tensor/ops_graph.h"
#include "tensor/plain.h"

static const float CA_TO_CB = 1.53f, CA_TO_CA = 3.8f, FAR = 30; /* Å */
static const float INTERVAL_IN_ERRORS = 3.2f; /* a normal's 10% to 90% points, in mean absolute errors */
static const float LEAST_ERROR = 0.1f;        /* Å */

static float angle_of(const Geometry *geometry, Plane plane, int i, int j) {
    return ((float)geometry->planes[plane][i * geometry->length + j] + 0.5f) * BIN_ANGLE_STEP;
}

/* The maps are between CB atoms; both φ and ω place the CA atoms beside them. */
static float ca_distance(const Geometry *geometry, int i, int j) {
    int bin = geometry->planes[PLANE_DIST][i * geometry->length + j];
    if (abs(i - j) == 1 || bin == BIN_FAR)
        return abs(i - j) == 1 ? CA_TO_CA : FAR;
    float own = angle_of(geometry, PLANE_PHI, i, j), other = angle_of(geometry, PLANE_PHI, j, i),
          omega = angle_of(geometry, PLANE_OMEGA, i, j);
    Vec3 first = vec3(cosf(own), sinf(own), 0),
         second = vec3(-cosf(other), sinf(other) * cosf(omega), sinf(other) * sinf(omega));
    return vec3_length(vec3_along(vec3(template_bin_distance(bin), 0, 0), vec3_sub(second, first), CA_TO_CB));
}

/* [L, L, TRACE_OUTPUTS], as the folder would give them, but with no handedness. */
static float *trace_outputs(const Geometry *geometry) {
    int length = geometry->length;
    float *outputs = NEW(float, (size_t)length * length * TRACE_OUTPUTS);
    for (int pair = 0; pair < length * length; pair++) {
        int bins = geometry->planes[PLANE_DIST_HIGH][pair] - geometry->planes[PLANE_DIST_LOW][pair];
        float *out = outputs + (size_t)pair * TRACE_OUTPUTS;
        out[0] = logf(ca_distance(geometry, pair / length, pair % length) / bins_ca_distance(0));
        out[1] = logf(LEAST_ERROR + (float)bins * BIN_DISTANCE_STEP / INTERVAL_IN_ERRORS);
    }
    return outputs;
}

/* Where CB would be, from the trace alone: away from both neighbours. */
static Vec3 side_of(const float *trace, int i) {
    Vec3 ca = vec3_load(trace + 3 * i),
         middle = vec3_scale(vec3_add(vec3_load(trace + 3 * (i - 1)), vec3_load(trace + 3 * (i + 1))), 0.5f);
    return vec3_along(ca, vec3_unit(vec3_sub(ca, middle)), CA_TO_CB);
}

/* Distances cannot tell a trace from its mirror image, but ω changes sign between them. */
static bool is_mirrored(const Geometry *geometry, const float *trace) {
    int length = geometry->length;
    float agreement = 0;
    for (int i = 1; i < length - 1; i++)
        for (int j = i + 1; j < length - 1; j++) {
            float omega = vec3_dihedral(vec3_load(trace + 3 * i), side_of(trace, i), side_of(trace, j),
                                        vec3_load(trace + 3 * j));
            agreement += (float)geometry->planes[PLANE_SHARPNESS][i * length + j] * sinf(omega) *
                         sinf(angle_of(geometry, PLANE_OMEGA, i, j));
        }
    return agreement < 0;
}

static void write_trace(const Record *record, const Geometry *geometry, const float *trace) {
    Chain chain = chain_create(record_get(record, "sequence"));
    float hand = is_mirrored(geometry, trace) ? -1 : 1;
    for (int i = 0; i < chain.length; i++)
        chain_set_atom(&chain.residues[i], SLOT_CA, vec3_scale(vec3_load(trace + 3 * i), hand));
    pdb_write(stdout, &chain, record);
    chain_destroy(&chain);
}

static bool embed(const Record *record, Error *error) {
    Geometry geometry = kind_geometry(record);
    float *outputs = trace_outputs(&geometry);
    Tensor pairs = view_memory(outputs, TYPE_F32, geometry.length, geometry.length, TRACE_OUTPUTS);
    Context c = context_create(plain_create());
    context_rehearse(&c);
    op_realize(&c, pairs);
    bool done = context_reserve(&c, error);
    Tensor trace = done ? op_realize(&c, pairs) : (Tensor){};
    done = done && context_check(&c, error);
    if (done)
        write_trace(record, &geometry, tensor_row(&trace, 0, 0));
    context_destroy(&c);
    c.backend->destroy(c.backend);
    free(outputs);
    return done;
}

int main(int argc, char **argv) {
    Source source = {.paths = {(const char **)argv + 1, argc - 1}};
    Record record = {};
    Error error;
    source_read(&source, &record);
    bool done = kind_of(&record) == KIND_GEOMETRY
                    ? kind_check(&record, &error) && embed(&record, &error)
                    : error_set(&error, "%s", record_get_or(&record, "error", "it takes a geometry record"));
    if (!done)
        error_report("%s", error.message);
    record_destroy(&record);
    source_close(&source);
    return done && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
