# The Makefile's targets for timing the tools beside their peers. They need a fetched ESM-2, and SHARED.
# PARTS= names some of the parts of tests/speed/measure; the tables keep the other parts' last figures.

.PHONY: speed speed-gpu

SHARED ?= ../shared
LENGTHS ?= 50 150 500 1000
MEASURE = BUILD=$(BUILD) PYTHON=$(VENV)/bin/python SHARED=$(SHARED) LENGTHS="$(LENGTHS)" tests/speed/measure

$(BUILD)/obj/tests/speed/peak.o: CFLAGS += -march=native

$(BUILD)/tests/peak: $(BUILD)/obj/tests/speed/peak.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

speed:
	@$(PACKAGES) speed
	@+$(AGAIN) all $(TEST_PROGRAMS) $(BUILD)/tests/libraries $(BUILD)/tests/peak $(VENV)/ready
	$(MEASURE) cpu $(PARTS)
	$(VENV)/bin/python tests/speed/tables.py $(BUILD)/speed/cpu docs/measurements.md

speed-gpu:
	@$(PACKAGES) test
	@+$(AGAIN) all $(TEST_PROGRAMS) $(VENV)/ready
	$(MEASURE) cuda $(PARTS)
	$(VENV)/bin/python tests/speed/tables.py $(BUILD)/speed/cuda docs/gpu.md
