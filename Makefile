# make          builds the tools in build/bin
# make demo     folds a protein          make test   runs the tests          make lint   checks the code
# make speed    times the tools          make benchmark SET=DIR   scores them on a set of targets
# make install PREFIX=DIR DESTDIR=DIR, make uninstall, make dist          make fuzz   fuzzes the readers

BUILD ?= build
CFLAGS ?= -O3 -g
PACKAGES = scripts/packages

# The flags that the code needs, whatever CFLAGS is. WERROR=1 and SANITIZE=1 are for CI.
STANDARD = -std=gnu23 -D_GNU_SOURCE -Icommon -fopenmp
IS_CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))
IS_RECENT := $(shell [ "$$($(CC) -dumpversion 2>/dev/null | cut -d. -f1)" -ge $(if $(IS_CLANG),22,16) ] 2>/dev/null && echo yes)
RECENT_CC = $(if $(IS_RECENT),$(CC),$(error TDFold needs GCC 16 or Clang 22, and '$(CC)' is neither: name one with CC=))
# Clang warns of each "omp simd" loop that it leaves scalar, as it does any maximum of floats.
WARNINGS = -Wall -Wextra -Wshadow $(if $(IS_CLANG),-Wno-pass-failed) $(if $(WERROR),-Werror)
CHECKS = $(if $(SANITIZE),-fsanitize=address$(COMMA)undefined -fno-sanitize-recover=all -O1)
COMPILE = $(RECENT_CC) $(STANDARD) $(WARNINGS) -fno-math-errno $(CPPFLAGS) $(CFLAGS) $(CHECKS) -MMD -MP
LINK = $(CC) -fopenmp $(CFLAGS) $(CHECKS) $(LDFLAGS) -Wl,--as-needed
LIBRARIES = -ljansson -lpng -lzip -lparasail -lcairo -lcurl -lcrypto -lz $(STATIC_OPENMP) -ldl -lm
STATIC_OPENMP = $(if $(IS_CLANG),,-l:libgomp.a) # see base/machine.c
COMMA = ,

# The CPU kernels are compiled once for each instruction set; common/tensor/cpu/cpu.c chooses at run time.
SETS = portable $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avxvnni avx512 avx512vnni)
SET_portable = -DSET_IS_PORTABLE
SET_avx2 = -mavx2 -mfma -mno-avx512f -mno-avxvnni -mtune=skylake
SET_avxvnni = $(SET_avx2) -mavxvnni
SET_avx512 = -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mno-avx512vnni -mno-avxvnni -mtune=icelake-server \
             -mprefer-vector-width=512
SET_avx512vnni = $(SET_avx512) -mavx512vnni
KERNELS = $(filter-out %/cpu.c %/openblas.c,$(wildcard common/tensor/cpu/*.c))

SOURCES = $(filter-out $(KERNELS),$(wildcard common/*/*.c common/tensor/cpu/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/obj/%.o) $(foreach set,$(SETS),$(KERNELS:%.c=$(BUILD)/obj/%.$(set).o))
LIBRARY = $(BUILD)/lib/libtdfold.a
TOOLS = $(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/*.c))
MODELS = $(BUILD)/share/tdfold/models

.PHONY: all demo clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(TOOLS) $(MODELS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define KERNEL_RULE
$$(BUILD)/obj/%.$1.o: %.c Makefile
	@mkdir -p $$(@D)
	$$(COMPILE) -ffp-contract=fast -DSET=$1 $$(SET_$1) -c $$< -o $$@
endef
$(foreach set,$(SETS),$(eval $(call KERNEL_RULE,$(set))))

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

# The tools find the models from their own place, as they do when installed.
$(MODELS):
	@mkdir -p $(@D)
	ln -sfnr models $@

# What a newcomer types first: each of these installs what is missing, and then builds with every core.
AGAIN = $(MAKE) --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

demo:
	@$(PACKAGES) build
	@echo "Building."
	@+$(AGAIN) all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" scripts/demo $(BUILD)/demo

clean:
	rm -rf $(BUILD)

include common/tensor/cuda/rules.mk
include scripts/install.mk
include tests/rules.mk
include $(wildcard tests/speed/rules.mk tests/fuzz/rules.mk examples/benchmark/rules.mk models/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
