/* What the back ends that run on the host share. */
#pragma once

#include "tensor/backend.h"

/* Fills in the memory functions. */
void host_use_memory(Backend *backend);

/* One output's weights in the order [height, width, inputs], that of a window's pixels. `scratch` holds as
 * many floats as `row`. */
void host_layer_row(const Linear *layer, int output, float *row, float *scratch);
