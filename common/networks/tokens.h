/* A sequence as indices on the device. */
#pragma once

#include "tensor/context.h"

/* [1, L, 1]: each letter's place in `alphabet`. */
Tensor tokens_of(Context *c, const char *sequence, const char *alphabet);
