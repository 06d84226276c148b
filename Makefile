VENV ?= .venv
PY := $(VENV)/bin/python
DATA ?= data
RUNS ?= runs
MODELS ?= models
WORKERS ?= 0
RENDERS ?= 27000
TRAINING := $(PY) -m training
LABELS := $(DATA)/labels
POSE_MODELS := 11 9 fast

.PHONY: demo test lint weights pose-weights detector-weights open-weights

demo: $(VENV)/.demo
	$(PY) -m tools.demo --source "$$SOURCE" --detector "$$DETECTOR"

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(PY) -m pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/.%: setup.py tools/make_venv.sh tools/ros_wheels.py
	tools/make_venv.sh $(VENV) $*
	touch $@

# The shipped checkpoints, from the folders in $(DATA). Resumes if interrupted.
weights: pose-weights detector-weights open-weights

detector-weights: $(VENV)/.dev
	$(PY) -m training render --parts $(DATA)/makehuman --out $(DATA)/renders
	set -e; for stage in detector_start detector; do \
	  $(PY) -m training train --config $$stage --root $(DATA)/scenes --set data.faces_root=$(DATA)/faces \
	    data.portraits_root=$(DATA)/fairface data.renders_root=$(DATA)/renders; \
	done
	$(PY) -m training release runs/detector/last.safetensors --out models/head_detector.safetensors \
	  --calibration-root $(DATA)/scenes --root $(DATA)/scenes_dev

pose-weights: $(POSE_MODELS:%=$(RUNS)/round_%/released)

# A run's `done` marks its end. The configs name the default folders, so each is given again here.
.SECONDARY:
FIRST := $(RUNS)/round_start/last.safetensors
ELEVEN := $(RUNS)/round_11/average.safetensors
TABLES := data.more.portraits.root=$(LABELS)/fairface.csv data.more.heads.root=$(LABELS)/scenes.csv
train = $(TRAINING) train --config $(notdir $(@D)) --out $(@D) --workers $(WORKERS) --set $(1) \
  data.root=$(DATA)/faces data.scenes_root=$(DATA)/scenes data.decoys_root=$(LABELS)/decoys.csv \
  data.more.renders.root=$(DATA)/pose_renders $(SET) && touch $@

# Release 0.1's models of the front half. That commit's `make weights` is their own recipe.
$(RUNS)/front/%.safetensors:
	mkdir -p $(@D) && git show 50b2cdb:models/$(@F) > $@.partial && mv $@.partial $@

$(DATA)/pose_renders/labels.csv: | $(VENV)/.dev
	$(TRAINING) render --parts $(DATA)/makehuman --scenes $(DATA)/scenes --out $(@D) \
	  --count $(RENDERS) --workers $(WORKERS)

$(LABELS)/decoys.csv: | $(VENV)/.dev
	$(TRAINING) mine --root $(DATA)/scenes --out $@

$(RUNS)/round_start/done: | $(RUNS)/front/tokenhpe_11.safetensors $(DATA)/pose_renders/labels.csv \
  $(LABELS)/decoys.csv
	$(call train,init=$(RUNS)/front/tokenhpe_11.safetensors)

$(LABELS)/fairface.csv $(LABELS)/scenes.csv: $(LABELS)/%.csv: | $(RUNS)/round_start/done
	$(TRAINING) label --model $(FIRST) --dataset $* --root $(DATA)/$* --out $@ --workers $(WORKERS)

$(RUNS)/round_11/done: | $(LABELS)/fairface.csv $(LABELS)/scenes.csv
	$(call train,$(TABLES) init=$(FIRST))

$(RUNS)/round_9/done: | $(RUNS)/round_11/done
	$(call train,$(TABLES) init=$(ELEVEN) teacher=$(ELEVEN))

$(RUNS)/round_thin/done: | $(RUNS)/front/tokenhpe_fast.safetensors $(LABELS)/fairface.csv \
  $(LABELS)/scenes.csv
	$(call train,$(TABLES) init=$(RUNS)/front/tokenhpe_fast.safetensors)

$(RUNS)/round_fast/done: | $(RUNS)/round_thin/done $(RUNS)/round_11/done
	$(call train,$(TABLES) init=$(RUNS)/round_thin/average.safetensors teacher=$(ELEVEN))

$(RUNS)/round_%/released: | $(RUNS)/round_%/done
	$(TRAINING) release $(@D)/average.safetensors --out $(MODELS)/tokenhpe_$*.safetensors \
	  --calibration-root $(DATA)/faces --root $(DATA)/AFLW2000_dev && touch $@

include training/open.mk
