/* Operations on residues' frames, in Å. */
#pragma once

#include "tensor/context.h"

typedef struct {
    Tensor rotations; /* [1, L, 9], row by row */
    Tensor points;    /* [1, L, 3]: the CA atoms */
} Frames;

/* A first CA trace [1, L, 3] from each pair's predicted distance, its expected error and its handedness, as the
 * network gives them: [L, L, 3]. It has no gradient. */
Tensor op_realize(Context *c, Tensor predictions);

/* Indices [L, K, 1]: each residue's two neighbours on either side in the chain, then the nearest in space, up
 * to `most` in all. */
Tensor op_neighbours(Context *c, Tensor points, int most);

/* A frame from each point and the two beside it; the ends copy the frame next to them. */
Frames op_trace_frames(Context *c, Tensor points);

typedef struct {
    Tensor seen;       /* [L, K, 32]: what no motion of the whole changes */
    Tensor directions; /* [L, K, 3]: unit vectors towards the neighbours */
} RelativeFrames;

RelativeFrames op_relative_frames(Context *c, Frames frames, Tensor neighbours);

/* `moves` [1, L, 6] holds a shift and the vector part of a quaternion, both in the residue's own frame, and
 * `pulls` [1, L, 3] a further shift in the global one. */
Frames op_move_frames(Context *c, Frames frames, Tensor moves, Tensor pulls);
