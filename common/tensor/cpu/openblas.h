/* OpenBLAS, which does the products on processors that have no kernels of ours. It is loaded only there. */
#pragma once

#include "base/error.h"

enum { BLAS_ROW_MAJOR = 101, BLAS_AS_IS = 111 };

typedef void (*Sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                      const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);

/* cblas_sgemm, set to run on its caller's thread alone. */
Sgemm openblas_load(Error *error);
