# make esm2-35m   trains that model anew, as $(BUILD)/training/esm2-35m.safetensors. A killed run resumes.
# CHAINS= names other chain records than the corpus in SHARED, and TRAIN_OPTIONS= overrides tdf-train's.

.PHONY: esm2-35m

SHARED ?= ../shared
TRAINING = $(BUILD)/training
CHAINS ?= $(TRAINING)/corpus.tdf
TRAIN = $(BUILD)/bin/tdf-train $(CHAINS) --model $< --lengths 56-176 --log $(@:.safetensors=.tsv) -o $@
ESM_35M = --set language=facebook/esm2_t12_35M_UR50D --set language_revision=6fbf070e65b0b7291e7bbcd451118c216cff79d8 \
    --set "language_files=config.json=ae07364efa51e0fa1d81da3fe608f6d948abdbbb69785ba6e1df379a458e58ee \
model.safetensors=e35647818e0e064351d4531ed480d225a002567b4b2b93ad3a9246d753150fc0"

esm2-35m: $(TRAINING)/esm2-35m.safetensors

$(TRAINING)/corpus.tdf: | $(VENV)/ready
	@mkdir -p $(@D)
	$(VENV)/bin/python scripts/corpus_to_chains.py $(SHARED)/data/corpus/*.xz > $@

$(TRAINING)/start.safetensors: models/base.safetensors | all
	@mkdir -p $(@D)
	$(BUILD)/bin/tdf-inspect $(ESM_35M) $< -o $@
	$(BUILD)/bin/tdf-fetch $@

$(TRAINING)/warm.safetensors: $(TRAINING)/start.safetensors $(CHAINS)
	rm -f $@
	$(TRAIN) --warm-up --batch 4 --steps 2000 --every 250 $(TRAIN_OPTIONS)

$(TRAINING)/esm2-35m.safetensors: $(TRAINING)/warm.safetensors
	rm -f $@
	$(TRAIN) --train generator,adapter --steps 500 --rate 6e-4 --adapter-rate 2e-3 --every 50 $(TRAIN_OPTIONS)
