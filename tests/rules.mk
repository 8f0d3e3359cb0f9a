# The Makefile's targets for testing and checking the code.

VENV = build/venv
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))

TEST_PROGRAMS = $(patsubst tests/programs/%.c,$(BUILD)/tests/%,$(wildcard tests/programs/*.c)) $(BUILD)/tests/harness

.PHONY: test test-programs test-sanitized check-gpu gpu-kit lint lint-quick format

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/programs/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/tests/libraries: $(addprefix $(BUILD)/obj/tests/,speed/libraries.o harness/trial.o) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -ldnnl -o $@

$(BUILD)/tests/harness: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/harness/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

# The CUDA back end's own sources on a stand-in for a GPU, which plays the driver too.
EMULATED = $(BUILD)/tests/libcuda.so.1
COMPILE_EMULATED = $(CXX) -std=c++23 -D_GNU_SOURCE -Icommon $(CUDA_FLAGS) -fopenmp-simd -Wall -Wextra $(if $(WERROR),-Werror) \
                   -O2 -g -MMD -MP

$(BUILD)/obj/emulated/%.o: common/tensor/cuda/%.cu Makefile
	@mkdir -p $(@D)
	$(COMPILE_EMULATED) -Wno-unknown-pragmas -fno-strict-aliasing -include tests/cuda/emulator.h -x c++ -c $< -o $@

$(BUILD)/obj/emulated/%.o: tests/cuda/%.cpp Makefile
	@mkdir -p $(@D)
	$(COMPILE_EMULATED) -c $< -o $@

$(EMULATED): $(CUDA_OBJECTS) $(patsubst %,$(BUILD)/obj/emulated/%.o,$(basename $(notdir $(CUDA_KERNELS) $(wildcard tests/cuda/*.cpp))))
	@mkdir -p $(@D)
	$(CXX) -shared -fopenmp -Wl,-z,defs $^ -o $@

test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS) $(if $(CUDA_HOME),$(EMULATED))

# Without the oracles the tests that need them skip, so a failure here is no reason to stop.
$(VENV)/ready: tests/requirements.txt
	@echo "Installing the tests' oracles in $(VENV)."
	@(test -x $(VENV)/bin/pip || python3 -m venv $(VENV)) && $(VENV)/bin/pip install -q -r $< && touch $@ || \
	    echo "They could not be installed, so some tests will skip."

test:
	@$(PACKAGES) test
	@+$(AGAIN) test-programs $(VENV)/ready
	@BUILD=$(BUILD) tests/run $(TESTS)

test-sanitized:
	@+$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized SANITIZE=1

check-gpu: all $(TEST_PROGRAMS)
	BUILD=$(BUILD) SET=$(SET) tests/check-gpu

# All that tests/check-gpu needs beside the tracked files, small enough to carry to a GPU.
gpu-kit: all $(TEST_PROGRAMS)
	scripts/gpu-kit $(BUILD) $(BUILD)/kit

C_FILES = $(shell find common examples tools tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cpp')
SHELL_FILES = $(shell grep -rlE '^#!.*(/sh|bash|bats)$$' .ci docs scripts examples tests) $(wildcard tests/*.bash examples/*.bash examples/*/*.bash)
TYPED_PYTHON = $(shell find scripts examples -name '*.py')
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out $(if $(CUDA_HOME),,common/tensor/cuda/%),$(filter %.c,$(C_FILES))))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy-22 --quiet $< -- $(STANDARD) $(CUDA_FLAGS) $(if $(filter $<,$(KERNELS)),-DSET=$(lastword $(SETS)) $(SET_$(lastword $(SETS)))) \
	    2>/dev/null
	@touch $@

lint-quick: $(VENV)/ready
	clang-format-22 --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	$(VENV)/bin/ruff check --quiet --no-cache .
	$(VENV)/bin/ruff format --quiet --no-cache --check .
	$(if $(TYPED_PYTHON),$(VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))
	$(if $(wildcard man/*),mandoc -T lint -W warning man/*)
	scripts/layers

lint:
	@$(PACKAGES) lint
	@+$(AGAIN) lint-quick $(TIDIED)

format: $(VENV)/ready
	clang-format-22 -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet --no-cache .
