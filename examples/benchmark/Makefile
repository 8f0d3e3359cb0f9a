# Folds sets of targets, scores them and sums them up. docs/benchmark.md is the manual. The project's own Makefile
# builds the tools and calls this one; with installed tools, `make -f THIS_FILE benchmark SET=DIR` does the same.

HERE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
OUT ?= benchmark
MODEL ?= esm2-650m

SHELL = bash
.SHELLFLAGS = -euo pipefail -c
MAKEFLAGS += --no-builtin-rules --no-print-directory
export LC_ALL = C
export OMP_NUM_THREADS ?= $(if $(filter -j%,$(MAKEFLAGS)),1,$(shell nproc))

.PHONY: benchmark FORCE
.DELETE_ON_ERROR:
.SECONDARY:

benchmark:

# `gather` brings the sets and the peers' models into $(OUT), and touches only what has changed. One study has no set.
setting = $1='$(subst ','\'',$(value $1))'
ifneq ($(MAKECMDGOALS),study-cost)
$(shell $(foreach name,SET PEERS LONGEST EVERY PDB_URL,$(call setting,$(name))) $(HERE)/gather $(OUT))
$(if $(filter 0,$(.SHELLSTATUS)),,$(error The targets could not be gathered))
include $(OUT)/targets.mk
endif

# In a command, {} stands for a target's id.
SEQUENCE = $(OUT)/targets/{}.fasta
NATIVE = $(OUT)/targets/{}.native
ALIGNMENT = $(OUT)/targets/{}.a3m
records = $(OUT)/runs/$1/{}.tdf
PREDICT = tdf-predict --quiet --model $(MODEL)

# $(eval $(call run,NAME,pdb|tdf,COMMAND)) makes runs/NAME/ID.pdb or ID.tdf from the command's stdout. That depends on
# the files of $(OUT) that the command names, and on a stamp of all else that could change it.
define run
$(OUT)/runs/$1/%: export COMMAND := $(strip $3)
$(OUT)/runs/$1/%.$2: $(subst {},%,$(filter $(OUT)/%,$3)) $(OUT)/runs/$1/stamp
	@echo "$1 $$*"
	@$$(subst {},$$*,$$(COMMAND)) >$$@.part
	@mv $$@.part $$@
endef

$(OUT)/runs/%/stamp: FORCE
	@$(HERE)/stamp $@

# An empty model is a run's way to say that it has none for the target.
$(OUT)/runs/score/stamp: export COMMAND := tdf-score
.SECONDEXPANSION:
$(OUT)/runs/%.tsv: $(OUT)/runs/%.pdb $(OUT)/targets/$$(notdir $$*).native $(OUT)/runs/score/stamp
	@if [ -s $< ]; then tdf-score $(PAIRING) $< $(word 2,$^); fi >$@.part
	@mv $@.part $@

# $(eval $(call study,NAME,RUNS,IDS)) has the runs score those targets, and writes NAME/scores.tsv and
# NAME/summary.tsv. The first run is the one that the others are tested against.
define study
$(OUT)/$1/summary.tsv: $(foreach run,$2,$(3:%=$(OUT)/runs/$(run)/%.tsv)) FORCE
	@mkdir -p $$(@D)
	@$(HERE)/tabulate -v out=$(OUT) -v runs="$(strip $2)" -v ids="$(strip $3)" $(OUT)/targets.tsv >$$(@D)/scores.tsv
	@$(HERE)/summarise $$(@D)/scores.tsv >$$@
	@echo "$$@:" && awk -F '\t' '{ printf "%-26s %-16s", $$$$1, $$$$2; for (k = 3; k <= NF; k++) printf " %7s", $$$$k; print "" }' $$@
endef

# $(call plot,SCRIPT,NAME,SUBJECT,LIST) draws NAME.png from the tables beside the recipe's first prerequisite.
plot = @cd $(<D) && gnuplot -e "picture = '$2.png'; subject = '$3'; list = '$4'" $(addprefix $(abspath $(HERE))/plots/,common.gp $1.gp)

$(eval $(call run,geometry,tdf,$(PREDICT) --until decode $(SEQUENCE)))
$(eval $(call run,default,pdb,$(PREDICT) $(call records,geometry)))
$(eval $(call run,options,pdb,$(PREDICT) $$(OPTIONS) $(SEQUENCE)))

OURS = $(if $(OPTIONS),options,default)
$(eval $(call study,benchmark,$(OURS) $(PEER_RUNS),$(IDS)))
benchmark: $(OUT)/benchmark/summary.tsv
	$(call plot,boxes,runs)
	$(call plot,boxes,categories,$(OURS))
	$(call plot,confidence,confidence,$(OURS))
	$(if $(PEER_RUNS),$(call plot,versus,peers,$(OURS),$(PEER_RUNS)))

include $(HERE)/studies.mk
