/* The back end that the others are tested against: one thread, one lane, the C library's functions, products
 * as three loops in double precision, and nothing fused. */
#pragma once

#include "tensor/backend.h"

Backend *plain_create();
