# The studies of the two papers. docs/studies.md has their figures.

STUDIES = viral geometry cost samplers confidence ablations lora embeddings templates template-count decoys
.PHONY: $(STUDIES:%=study-%)

# $(call need,VARIABLE,STUDIES)
need = $(foreach goal,$(filter $(2:%=study-%),$(MAKECMDGOALS)),$(if $($1),,$(error $(goal) needs $1, a stream from tdf-chains)))
$(call need,TEMPLATES,geometry templates template-count)
$(call need,TRAINING,lora)

# TDFold: the viral domains of its table 1.
VIRAL = $(filter $(shell cut -f 1 $(HERE)/viral.tsv),$(IDS))
$(eval $(call study,viral,default,$(VIRAL)))
study-viral: $(OUT)/viral/summary.tsv
	@join --header -t $$'\t' <(cut -f 1,7,11 $(<D)/scores.tsv) <(grep -v '^#' $(HERE)/viral.tsv) | tee $(<D)/table.tsv

# TDFold: the folder on a template's geometry, on the generated one and on the native's.
$(eval $(call run,template,pdb,template-model $(call records,threaded-5)))
$(eval $(call run,searched,pdb,$(HERE)/fold-structure $(OUT)/runs/template/{}.pdb $(SEQUENCE) $(PREDICT)))
$(eval $(call run,native,pdb,$(HERE)/fold-structure $(NATIVE) $(SEQUENCE) $(PREDICT)))
$(eval $(call study,geometry,default searched templates-5 native,$(IDS)))
study-geometry: $(OUT)/geometry/summary.tsv
	$(call plot,boxes,runs)
	$(call plot,versus,versus,default,searched)

# TDFold: time and memory against length.
LENGTHS ?= 50 100 200 300 500 700 1000
$(OUT)/cost/cost.tsv: FORCE
	@mkdir -p $(@D)
	@$(HERE)/cost "$(LENGTHS)" $(PREDICT) $(OPTIONS) | tee $@
study-cost: $(OUT)/cost/cost.tsv
	$(call plot,cost,cost)

# TDFold: samplers and steps, without noise and with it. A run's name is SAMPLER-TEMPERATURE-STEPS.
SCHEDULES ?= 0-3 0-10 1-3 1-10 1-25
SAMPLINGS = $(foreach sampler,ddim dpm unipc,$(SCHEDULES:%=$(sampler)-%))
sampling = $(join --sampler= --temperature= --steps=,$(subst -, ,$1))
$(eval $(call run,embedding,tdf,$(PREDICT) --until encode $(SEQUENCE)))
$(foreach name,$(SAMPLINGS),$(eval $(call run,$(name),pdb,$(PREDICT) $(call sampling,$(name)) $(call records,embedding))))
$(eval $(call study,samplers,$(SAMPLINGS),$(IDS)))
study-samplers: $(OUT)/samplers/summary.tsv
	$(call plot,samplers,samplers)

# TDFold: pLDDT against the true lDDT.
$(eval $(call study,confidence,default,$(IDS)))
study-confidence: $(OUT)/confidence/summary.tsv
	@$(HERE)/summarise -v by=plddt $(<D)/scores.tsv | cut -f 1,3-7,9 | tee $(<D)/bands.tsv
	$(call plot,confidence,confidence,default)

# TDFold: a part left out at prediction time.
$(eval $(call run,no-language,pdb,$(PREDICT) --model base $(SEQUENCE)))
$(eval $(call run,one-step,pdb,$(PREDICT) --steps 1 $(call records,embedding)))
$(eval $(call run,no-folder,pdb,embed-geometry $(call records,geometry)))
$(eval $(call run,no-relaxation,pdb,$(PREDICT) --no-relax $(call records,geometry)))
$(eval $(call study,ablations,default no-language one-step no-folder no-relaxation,$(IDS)))
study-ablations: $(OUT)/ablations/summary.tsv
	$(call plot,boxes,runs)

# TDFold: a LoRA on the trained generator against a generator from scratch, after the same steps on the chains
# TRAINING, less those that resemble a target. A checkpoint from before the stamp is of another run.
TRAIN_OPTIONS ?= --steps 1000
TRAIN = tdf-train --quiet --model $(MODEL) --exclude $(OUT)/training/targets.fa $(TRAIN_OPTIONS) '$(TRAINING)'
$(OUT)/training/targets.fa: $(IDS:%=$(OUT)/targets/%.fasta) $(OUT)/targets.tsv
	@mkdir -p $(@D)
	@tdf-inspect --metadata $(filter %.fasta,$^) | awk -F '\t' '$$2 == "sequence" { print ">" $$1 "\n" $$3 }' >$@

$(OUT)/runs/train-lora/%: export COMMAND := $(TRAIN) --train unet-lora
$(OUT)/runs/train-scratch/%: export COMMAND := $(TRAIN) --fresh generator
$(OUT)/runs/train-lora/stamp $(OUT)/runs/train-scratch/stamp: $(OUT)/training/targets.fa
$(OUT)/runs/train-%/weights.safetensors: $(OUT)/runs/train-%/stamp
	@echo "train $*"
	@rm -f $@ && { [ $@.checkpoint -nt $< ] || rm -f $@.checkpoint; }
	@$(COMMAND) --log $(@D)/log.tsv -o $@

trained = $(OUT)/runs/train-$1/weights.safetensors
$(foreach name,lora scratch,$(eval $(OUT)/runs/$(name)/stamp: $(call trained,$(name))))
$(eval $(call run,lora,pdb,$(PREDICT) --lora $(call trained,lora) $(SEQUENCE)))
$(eval $(call run,scratch,pdb,$(PREDICT) --model $(call trained,scratch) $(SEQUENCE)))
$(eval $(call study,lora,scratch lora default,$(IDS)))
study-lora: $(OUT)/lora/summary.tsv
	$(call plot,boxes,runs)

# RaptorXFold: templates from the library TEMPLATES, by threading or by their likeness to the native.
COUNTS = 1 5 10 20
THREAD = tdf-thread --quiet --library '$(TEMPLATES)'
$(foreach n,$(COUNTS),$(eval $(call run,threaded-$n,tdf,$(THREAD) --max-templates $n $(call records,geometry))))
$(foreach n,$(COUNTS),$(eval $(call run,templates-$n,pdb,$(PREDICT) $(call records,threaded-$n))))
$(eval $(call run,structural,pdb,$(THREAD) --native $(NATIVE) $(SEQUENCE) | $(PREDICT)))

$(OUT)/runs/template/%.tsv: PAIRING = --align structure
$(eval $(call study,templates,default templates-5 structural template,$(IDS)))
study-templates: $(OUT)/templates/summary.tsv
	$(call plot,versus,versus,default,templates-5 structural)
	$(call plot,gain,gain,templates-5,template_tm length)

$(eval $(call study,template-count,default $(COUNTS:%=templates-%),$(IDS)))
study-template-count: $(OUT)/template-count/summary.tsv
	$(call plot,boxes,runs)

# RaptorXFold: an alignment's couplings with no embedding, with the sequence's, with the alignment's, and then with
# templates too.
$(eval $(call run,couplings,tdf,tdf-msa --quiet --depth 1 --sequence $(SEQUENCE) $(ALIGNMENT)))
$(eval $(call run,no-embedding,pdb,$(PREDICT) --model base $(call records,couplings)))
$(eval $(call run,seq-embedding,pdb,$(PREDICT) $(call records,couplings)))
$(eval $(call run,msa-geometry,tdf,$(PREDICT) --until decode --depth 4 --msa $(ALIGNMENT) $(SEQUENCE)))
$(eval $(call run,msa-embedding,pdb,$(PREDICT) $(call records,msa-geometry)))
$(eval $(call run,msa-templates,pdb,$(THREAD) $(call records,msa-geometry) | $(PREDICT)))

$(eval $(call study,embeddings,seq-embedding no-embedding msa-embedding default,$(ALIGNED)))
$(eval $(call study,embeddings/templates,msa-embedding msa-templates,$(ALIGNED)))
study-embeddings: $(OUT)/embeddings/summary.tsv $(if $(TEMPLATES),$(OUT)/embeddings/templates/gain.png)
	$(call plot,versus,versus,seq-embedding,no-embedding msa-embedding)
	$(call plot,gain,gain,msa-embedding,depth length)
$(OUT)/embeddings/templates/gain.png: $(OUT)/embeddings/templates/summary.tsv
	$(call plot,gain,gain,msa-templates,depth length)

# RaptorXFold: the first model against the best, among the decoys of one geometry and among samples of geometry.
DECOYS ?= 10
SAMPLES ?= 5
$(eval $(call run,decoys-$(DECOYS),pdb,$(PREDICT) --decoys $(DECOYS) $(call records,geometry)))
$(eval $(call run,samples-$(SAMPLES),pdb,$(PREDICT) --samples $(SAMPLES) $(call records,embedding)))
$(eval $(call study,decoys,default decoys-$(DECOYS) samples-$(SAMPLES),$(IDS)))
study-decoys: $(OUT)/decoys/summary.tsv
	$(call plot,decoys,decoys,,decoys-$(DECOYS) samples-$(SAMPLES))
