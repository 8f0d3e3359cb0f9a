#include "tensor/cpu/openblas.h"

#include <dlfcn.h>

Sgemm openblas_load(Error *error) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    Sgemm sgemm = library ? (Sgemm)dlsym(library, "cblas_sgemm") : nullptr;
    void (*set_threads)(int) = sgemm ? (void (*)(int))dlsym(library, "openblas_set_num_threads") : nullptr;
    if (!set_threads) {
        error_set(error, "this processor needs OpenBLAS (Debian's libopenblas0): %s", dlerror());
        return nullptr;
    }
    set_threads(1);
    return sgemm;
}
