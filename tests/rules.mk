# The Makefile's targets for testing and checking the code.

VENV = build/venv
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))

.PHONY: test test-programs test-sanitized lint lint-quick format

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

test-programs: all $(UNIT_TESTS)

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

C_FILES = $(shell find common tools tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cpp')
SHELL_FILES = $(shell grep -rlE '^#!.*(/sh|bash|bats)$$' .ci scripts examples tests) $(wildcard tests/*.bash)
TYPED_PYTHON = $(shell find scripts examples -name '*.py')
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(STANDARD) -Itests $(if $(filter $<,$(KERNELS)),-DSET=$(lastword $(SETS)) $(SET_$(lastword $(SETS)))) \
	    2>/dev/null
	@touch $@

lint-quick: $(VENV)/ready
	clang-format --dry-run --Werror $(C_FILES)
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
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet --no-cache .
