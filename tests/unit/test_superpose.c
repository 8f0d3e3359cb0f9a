/* Superposition finds a known motion, for any number of points, in any arrangement, anywhere. */
#include "base/random.h"
#include "check.h"
#include "protein/superpose.h"
#include "protein/tmscore.h"

enum { TRIALS = 600, MOST_POINTS = 40 };

static Vec3 random_point(uint64_t key, int k) {
    return vec3(random_normal(key, 3 * k), random_normal(key, 3 * k + 1), random_normal(key, 3 * k + 2));
}

static void check_trial(uint64_t trial, Pairs *pairs) {
    uint64_t key = random_bits(1, trial);
    float w = trial % 5 ? random_normal(key, 1000) : 0; /* 0 is a half turn */
    Motion motion = {rotation_of_quaternion(w, random_point(key, 400)),
                     vec3_scale(random_point(key, 401), 300)};
    int count = 1 + (int)(random_bits(key, 2000) % MOST_POINTS), dimensions = 1 + (int)(trial % 3);
    pairs->count = 0;
    for (int k = 0; k < count; k++) {
        Vec3 point = vec3_scale(random_point(key, k), 10);
        point = vec3(point.x, dimensions > 1 ? point.y : 0, dimensions > 2 ? point.z : 0);
        pairs_add(pairs, point, motion_apply(motion, point));
    }
    CHECK(superpose_rmsd(pairs) < 0.02f);
    CHECK(tmscore_search(pairs, (TmSearch){count, tmscore_scale(count), INFINITY, 1}).tm > 0.999f);
    for (int k = 0; k < count; k++)
        pairs->moving[0][k] *= -1;
    CHECK(dimensions < 3 || count < 10 || superpose_rmsd(pairs) > 3); /* a mirror image stays one */
}

int main() {
    Pairs pairs = pairs_create(MOST_POINTS);
    for (int trial = 0; trial < TRIALS; trial++)
        check_trial(trial, &pairs);
    pairs_destroy(&pairs);
    return 0;
}
