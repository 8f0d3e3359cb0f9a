/* Other ways to see a tensor's memory. They copy nothing. A view that is not possible gives a broken tensor,
 * which the next operation reports. */
#pragma once

#include "tensor/tensor.h"

Tensor view_memory(void *data, Type type, int rows, int columns, int channels); /* contiguous */
bool view_is_contiguous(Tensor t);

/* The new axes are the old axes a, b and c. */
Tensor view_permuted(Tensor t, int a, int b, int c);
Tensor view_transposed(Tensor t); /* [A, B, C] -> [B, A, C]: pair (j, i) in the place of (i, j) */
Tensor view_swapped(Tensor t);    /* [A, B, C] -> [A, C, B]: each matrix of a batch, transposed */
Tensor view_planes(Tensor t);     /* [A, B, C] -> [C, A, B]: a matrix for each channel */
Tensor view_pixels(Tensor t);     /* [C, A, B] -> [A, B, C]: and back */

Tensor view_slice(Tensor t, int axis, int first, int count);
Tensor view_chunk(Tensor t, int part, int parts); /* one of equal parts of the channels */
Tensor view_heads(Tensor t, int heads);           /* [1, L, heads * D] -> [heads, L, D] */
Tensor view_diagonal(Tensor t); /* [L, heads, heads * D] -> [L, heads, D]: each head's own part */

Tensor view_flat(Tensor t);                                          /* [A, B, C] -> [1, A * B, C] */
Tensor view_grid(Tensor t, int rows);                                /* and back */
Tensor view_reshaped(Tensor t, int rows, int columns, int channels); /* of a contiguous tensor */
Tensor view_stretched(Tensor t, const int shape[AXES]);              /* repeats the axes of size 1 */

/* [1, 2 L - 1, C] -> [L, L, C], where pair (i, j) sees the table's row for j - i. */
Tensor view_by_offset(Tensor table);
