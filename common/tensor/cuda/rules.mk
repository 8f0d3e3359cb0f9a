# The CUDA back end, a shared library that is built where nvcc is found. `make NVCC=` leaves it out.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_HOME := $(if $(NVCC),$(realpath $(dir $(realpath $(NVCC)))..))
CUDA_LIBRARY = $(BUILD)/lib/tdfold/libtdfold-cuda.so

# Machine code for Turing to Hopper, and PTX for what comes after.
CUDA_ARCHITECTURES ?= 75 80 86 89 90
CUDA_CODE = $(foreach a,$(CUDA_ARCHITECTURES),-gencode arch=compute_$a,code=sm_$a) \
            -gencode arch=compute_$(lastword $(CUDA_ARCHITECTURES)),code=compute_$(lastword $(CUDA_ARCHITECTURES))

CUDA_FLAGS = $(if $(filter-out /usr,$(CUDA_HOME)),-isystem $(CUDA_HOME)/include) -fPIC -fvisibility=hidden
CUDA_SOURCES = $(wildcard common/tensor/cuda/*.c) $(addprefix common/,base/error.c base/machine.c base/memory.c \
               base/text.c formats/array.c tensor/host.c tensor/view.c)
CUDA_KERNELS = $(wildcard common/tensor/cuda/*.cu)
CUDA_OBJECTS = $(CUDA_SOURCES:%.c=$(BUILD)/obj/%.pic.o)

# The library starts no threads, and clang's parallel regions would need another runtime than it links.
$(BUILD)/obj/%.pic.o: %.c Makefile
	@mkdir -p $(@D)
	$(patsubst -fopenmp,-fopenmp-simd,$(filter-out $(CHECKS),$(COMPILE))) $(CUDA_FLAGS) -c $< -o $@

# The kernels on tensor cores serve mixed precision alone, so they may take the quick exponentials and quotients.
$(BUILD)/obj/%.o: %.cu Makefile
	@mkdir -p $(@D)
	$(NVCC) -std=c++20 -O3 -Icommon $(if $(filter kernels.cu,$(<F)),,--use_fast_math) $(CUDA_CODE) $(if $(WERROR),-Werror all-warnings) \
	    -Xcompiler -fPIC,-fvisibility=hidden,-fopenmp-simd,-Wall,-Wextra -MMD -MP -c $< -o $@

$(CUDA_LIBRARY): $(CUDA_OBJECTS) $(CUDA_KERNELS:%.cu=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(NVCC) -shared $(CUDA_CODE) $^ -lcublas -lgomp -Xlinker -z,defs,-rpath,$(CUDA_HOME)/lib64 -o $@

all: $(if $(CUDA_HOME),$(CUDA_LIBRARY))
