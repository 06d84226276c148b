# The weights under CC BY 4.0. Nothing here may read another model, or a folder outside $(OPEN).
OPEN ?= $(DATA)/open
OPEN_RENDERS ?= 30000
OPEN_UNSEEN_RENDERS ?= 1200
OPEN_SCENES ?= 3000
OPEN_ROOMS ?= 600

open-weights: $(RUNS)/open/released $(RUNS)/open_detector/released

# Links to the downloads, beside their terms. A folder's own statement wins.
adopt = mkdir -p $(@D) && cp -rsn --no-preserve=mode "$$(realpath $(1))/." $(@D) && \
  { test -e $@ || cp training/terms/$(notdir $(@D)).yaml $@; }
$(OPEN)/makehuman/terms.yaml $(OPEN)/fairface/terms.yaml: $(OPEN)/%/terms.yaml:
	$(call adopt,$(DATA)/$*)
$(OPEN)/pointing04/terms.yaml:
	$(call adopt,$(DATA)/faces/pointing04)

$(OPEN)/rooms/labels.csv: | $(VENV)/.dev
	$(TRAINING) scenes --out $(@D) --count $(OPEN_ROOMS) --seed 0

# Those named `unseen` are never trained on: `release` fits on them.
render = $(TRAINING) render --parts $(OPEN)/makehuman --scenes $(OPEN)/rooms --out $(@D) \
  --workers $(WORKERS)
$(OPEN)/renders/labels.csv: | $(OPEN)/makehuman/terms.yaml $(OPEN)/rooms/labels.csv
	$(render) --count $(OPEN_RENDERS) --seed 0
$(OPEN)/unseen_renders/labels.csv: | $(OPEN)/makehuman/terms.yaml $(OPEN)/rooms/labels.csv
	$(render) --count $(OPEN_UNSEEN_RENDERS) --seed 1
$(OPEN)/scenes/labels.csv: | $(OPEN)/renders/labels.csv
	$(TRAINING) scenes --out $(@D) --count $(OPEN_SCENES) --seed 1 --renders $(OPEN)/renders
$(OPEN)/unseen_scenes/labels.csv: | $(OPEN)/unseen_renders/labels.csv
	$(TRAINING) scenes --out $(@D) --count $(OPEN_ROOMS) --seed 2 --renders $(OPEN)/unseen_renders

label = $(TRAINING) label --model $(RUNS)/$*/average.safetensors --dataset $(1) \
  --root $(OPEN)/$(basename $(@F)) --out $@ --workers $(WORKERS)
$(OPEN)/labels/%/fairface.csv: | $(RUNS)/%/done $(OPEN)/fairface/terms.yaml
	$(call label,fairface)
$(OPEN)/labels/%/pointing04.csv: | $(RUNS)/%/done $(OPEN)/pointing04/terms.yaml
	$(call label,centred)
labels_by = $(OPEN)/labels/$(1)/fairface.csv $(OPEN)/labels/$(1)/pointing04.csv

$(OPEN)/labels/decoys.csv: | $(RUNS)/open_detector_start/done
	$(TRAINING) mine --model $(RUNS)/open_detector_start/last.safetensors --root $(OPEN)/scenes --out $@

stage = $(TRAINING) train --config $(notdir $(@D)) --out $(@D) --workers $(WORKERS) --set $(1) && touch $@
taught_by = $(call stage,init=$(RUNS)/$(1)/average.safetensors data.root=$(OPEN)/renders \
  data.scenes_root=$(OPEN)/scenes data.decoys_root=$(OPEN)/labels/decoys.csv \
  $(join data.more.fairface.root= data.more.pointing04.root=,$(call labels_by,$(1))) $(SET))
detector_stage = $(call stage,data.root=$(OPEN)/scenes data.renders_root=$(OPEN)/renders $(1) $(DETECTOR_SET))

$(RUNS)/open_start/done: | $(OPEN)/renders/labels.csv
	$(call stage,data.root=$(OPEN)/renders data.scenes_root=$(OPEN)/rooms $(SET))
$(RUNS)/open_taught/done: | $(call labels_by,open_start) $(OPEN)/labels/decoys.csv
	$(call taught_by,open_start)
$(RUNS)/open/done: | $(call labels_by,open_taught)
	$(call taught_by,open_taught)

$(RUNS)/open_detector_start/done: | $(OPEN)/scenes/labels.csv $(OPEN)/fairface/terms.yaml
	$(call detector_stage,data.portraits_root=$(OPEN)/fairface)
REAL_FACES = "data.faces_root=[$(OPEN)/labels/open_start/fairface.csv,$(OPEN)/labels/open_start/pointing04.csv]"
$(RUNS)/open_detector/done: | $(RUNS)/open_detector_start/done $(call labels_by,open_start)
	$(call detector_stage,init=$(RUNS)/open_detector_start/last.safetensors $(REAL_FACES))

$(RUNS)/open/released: | $(RUNS)/open/done $(OPEN)/unseen_renders/labels.csv
	$(TRAINING) release $(@D)/average.safetensors --out $(MODELS)/tokenhpe_open.safetensors --open \
	  --calibration-root $(OPEN)/renders --root $(OPEN)/unseen_renders --widen-only && touch $@
$(RUNS)/open_detector/released: | $(RUNS)/open_detector/done $(OPEN)/unseen_scenes/labels.csv
	$(TRAINING) release $(@D)/last.safetensors --out $(MODELS)/head_detector_open.safetensors --open \
	  --calibration-root $(OPEN)/scenes --root $(OPEN)/unseen_scenes --least-score 0.6 && touch $@
