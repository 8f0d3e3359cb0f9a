# make fuzz [TARGETS="pdb mmcif"] [SECONDS=600]   runs libFuzzer on the readers; see docs/limits.md

FUZZ = $(BUILD)/fuzz
# The last flag lets an empty list end at nullptr + 0, which no compiler minds and the next C standard defines.
FUZZ_CC = clang-22 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -Wno-pass-failed \
          -fno-delete-null-pointer-checks
FUZZ_TARGETS = tests/fuzz/targets.c tests/fuzz/wrappers.c

.PHONY: fuzz

$(BUILD)/obj/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(if $(filter tests/%,$<),,-fsanitize=fuzzer-no-link) $(STANDARD) $(WARNINGS) -MMD -MP -c $< -o $@

$(FUZZ)/readers.a: $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(wildcard common/base/*.c common/protein/*.c common/formats/*.c))
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

$(FUZZ)/fuzzer: $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,tests/fuzz/fuzzer.c $(FUZZ_TARGETS)) $(FUZZ)/readers.a
	$(FUZZ_CC) -fsanitize=fuzzer -fopenmp -Wl,--as-needed $^ $(filter-out $(STATIC_OPENMP),$(LIBRARIES)) -o $@

$(BUILD)/tests/replay: $(patsubst %.c,$(BUILD)/obj/%.o,tests/fuzz/replay.c $(FUZZ_TARGETS)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

test-programs: $(BUILD)/tests/replay

fuzz:
	@$(PACKAGES) fuzz
	@+$(AGAIN) all $(FUZZ)/fuzzer
	BUILD=$(BUILD) tests/fuzz/run $(or $(SECONDS),600) $(TARGETS)
