# The Makefile's targets for timing the tools.

.PHONY: speed

SHARED ?= ../shared
LENGTHS ?= 100 300 500
LANGUAGE_FOLDER = $(firstword $(wildcard $(or $(TDFOLD_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tdfold)/esm2_t33_650M*))

speed: export PATH := $(abspath $(BUILD))/bin:$(PATH)
speed:
	@$(PACKAGES) speed
	@+$(AGAIN) all $(TEST_PROGRAMS) $(BUILD)/tests/libraries $(VENV)/ready
	tests/speed/chains $(LENGTHS) | $(BUILD)/tests/stage-times --device cpu
	$(BUILD)/tests/libraries
	$(VENV)/bin/python tests/speed/reference.py $(SHARED) $(LANGUAGE_FOLDER) $(LENGTHS)
