#include "tensor/bytes.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

static float largest_magnitude(const float *row, int count) {
    float largest = 1e-30f;
#pragma omp simd reduction(max : largest)
    for (int k = 0; k < count; k++)
        largest = MAX(largest, fabsf(row[k]));
    return largest;
}

void bytes_round(const Array *matrix, int8_t *values, float *scales, int32_t *sums) {
    int outputs = (int)matrix->shape[0], inputs = (int)matrix->shape[1];
#pragma omp parallel
    {
        float *row = NEW(float, inputs);
#pragma omp for schedule(static, BYTES_STRIP)
        for (int output = 0; output < outputs; output++) {
            array_to_floats(matrix, (size_t)output * inputs, inputs, row);
            bytes_turn(row, row, inputs);
            float step = largest_magnitude(row, inputs) / BYTES_MOST;
            int sum = 0;
            for (int k = 0; k < inputs; k++) {
                int value = (int)lrintf(row[k] / step);
                values[bytes_place(output, k, inputs)] = (int8_t)value;
                sum += value;
            }
            scales[output] = step / BYTES_MIXED; /* the two turns together multiply by this */
            sums[output] = sum;
        }
        free(row);
    }
}
