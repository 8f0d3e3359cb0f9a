/* What follows from contacts that someone painted into a geometry. */
#pragma once

#include "protein/geometry.h"

/* A painted pair is nearer than its interval allows. Its residues bring their neighbours along, so the pairs of
 * those that the triangle inequality puts in range are no longer surely far, and their intervals open. Left as
 * they were, they would outvote the paint. Call it before geometry_reconcile. */
void edits_open_intervals(Geometry *geometry);
