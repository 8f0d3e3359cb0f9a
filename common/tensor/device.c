#include "tensor/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/machine.h"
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

/* Asks the driver itself, so that a machine without a GPU never loads cuBLAS. */
static bool has_gpu(int number, Error *error) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*start)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : nullptr;
    int (*count_gpus)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDeviceGetCount") : nullptr;
    if (!start || !count_gpus)
        return error_set(error, "this machine has no NVIDIA driver");
    int count = 0, status = start(0);
    status = status ? status : count_gpus(&count);
    if (status)
        return error_set(error, "the NVIDIA driver finds no GPU (CUDA error %d)", status);
    return number < count ||
           error_set(error, "there is no GPU %d: this machine has %d, counted from 0", number, count);
}

static Backend *open_gpu(int number, Precision precision, Error *error) {
    char *path = machine_beside_program("../lib/tdfold/libtdfold-cuda.so");
    bool built = access(path, F_OK) == 0;
    void *library = built ? dlopen(path, RTLD_NOW) : nullptr;
    free(path);
    DeviceEntry *create = library ? (DeviceEntry *)dlsym(library, "tdfold_cuda_create") : nullptr;
    if (!create)
        error_set(error, "%s",
                  built ? dlerror()
                        : "TDFold was built without CUDA: put nvcc on the PATH, and run make again");
    return create ? create(DEVICE_VERSION, number, precision, error) : nullptr;
}

Backend *device_open(const char *name, Precision precision, Error *error) {
    int number = gpu_number(name);
    bool tried = !text_equal(name, "cpu") && has_gpu(MAX(number, 0), error);
    Backend *gpu = tried ? open_gpu(MAX(number, 0), precision, error) : nullptr;
    if (!gpu && number >= 0)
        error_prefix(error, "cannot use --device %s", name);
    if (gpu || number >= 0)
        return gpu;
    if (tried)
        error_report("using the CPU, not the GPU: %s", error->message);
    return cpu_create(nullptr, precision, error);
}
