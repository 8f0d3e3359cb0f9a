#include "tensor/device.h"

#include <limits.h>

#include "base/text.h"
#include "tensor/cpu/cpu.h"

/* The GPU's number, or -1 if the name is none's. */
static int gpu_number(const char *name) {
    int64_t number = 0;
    bool named = text_equal(name, "cuda") || (text_starts(name, "cuda:") && text_to_integer(name + 5, &number));
    return named && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

bool device_is_name(const char *name) {
    return text_equal(name, "auto") || text_equal(name, "cpu") || gpu_number(name) >= 0;
}

Backend *device_open(const char *name, Precision precision, Error *error) {
    if (gpu_number(name) >= 0) {
        error_set(error, "this build has no CUDA back end");
        return NULL;
    }
    return cpu_create(NULL, precision, error);
}
