# The Makefile's way into examples/benchmark: `make benchmark SET=DIR`, and `make study-NAME SET=DIR`.

STUDY_PROGRAMS = $(patsubst examples/benchmark/programs/%.c,$(BUILD)/examples/%,$(wildcard examples/benchmark/programs/*.c))
OUT ?= $(BUILD)/benchmark

.PHONY: benchmark benchmark-programs

$(BUILD)/examples/%: $(BUILD)/obj/examples/benchmark/programs/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

test-programs: $(STUDY_PROGRAMS)

benchmark-programs:
	@$(PACKAGES) benchmark
	@+$(AGAIN) all $(STUDY_PROGRAMS)

BENCHMARK = PATH="$(abspath $(BUILD))/bin:$(abspath $(BUILD))/examples:$$PATH" \
            $(MAKE) --no-print-directory -f examples/benchmark/Makefile OUT="$(OUT)"

# Studies share their runs, so one make must do all the goals.
BENCHMARK_GOALS = $(filter benchmark study-%,$(MAKECMDGOALS))
.PHONY: benchmark-goals $(BENCHMARK_GOALS)
benchmark $(filter study-%,$(BENCHMARK_GOALS)): benchmark-goals
	@:
benchmark-goals: benchmark-programs
	@+$(BENCHMARK) $(BENCHMARK_GOALS)
