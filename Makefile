VENV ?= .venv
PY := $(VENV)/bin/python
DATA ?= data
RUNS ?= runs
MODELS ?= models
WORKERS ?= 0
RENDERS ?= 90000
TRAINING := $(PY) -m training
LABELS := $(DATA)/labels
STUDENTS := 11 9 fast

.PHONY: demo test lint weights pose-weights detector-weights

demo: $(VENV)/.demo
	$(PY) -m tools.demo --source "$$SOURCE" --detector "$$DETECTOR"

test: $(VENV)/.dev
	$(PY) -m pytest $(ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/.%: setup.py tools/make_venv.sh tools/ros_wheels.py
	tools/make_venv.sh $(VENV) $*
	touch $@

# The shipped checkpoints, from the folders in $(DATA). Resumes if interrupted.
weights: pose-weights detector-weights

detector-weights: $(VENV)/.dev
	$(PY) -m training render --parts $(DATA)/makehuman --out $(DATA)/renders
	set -e; for stage in detector_start detector; do \
	  $(PY) -m training train --config $$stage --root $(DATA)/scenes --set data.faces_root=$(DATA)/faces \
	    data.portraits_root=$(DATA)/fairface data.renders_root=$(DATA)/renders; \
	done
	$(PY) -m training release runs/detector/last.safetensors --out models/head_detector.safetensors \
	  --calibration-root $(DATA)/scenes --root $(DATA)/scenes_dev

pose-weights: $(STUDENTS:%=$(RUNS)/student_%/released)

# A run's `done` marks its end. The configs name the default folders, so each is given again here.
.SECONDARY:
TEACHER := $(RUNS)/teacher/last.safetensors
FIRST_TEACHER := $(RUNS)/teacher_start/last.safetensors
tables = data.more.portraits.root=$(LABELS)/$(1)fairface.csv data.more.heads.root=$(LABELS)/$(1)scenes.csv
train = $(TRAINING) train --config $(notdir $(@D)) --out $(@D) --workers $(WORKERS) --set $(1) \
  data.scenes_root=$(DATA)/scenes data.decoys_root=$(LABELS)/decoys.csv \
  data.more.renders.root=$(DATA)/pose_renders $(SET) && touch $@
label = $(TRAINING) label --model $(1) --dataset $(subst faces,csv,$*) --root $(DATA)/$* --out $@ \
  --workers $(WORKERS)

$(DATA)/pose_renders/labels.csv: | $(VENV)/.dev
	$(TRAINING) render --parts $(DATA)/makehuman --scenes $(DATA)/scenes --out $(@D) \
	  --count $(RENDERS) --workers $(WORKERS)

$(LABELS)/decoys.csv: | $(VENV)/.dev
	$(TRAINING) mine --root $(DATA)/scenes --out $@

$(RUNS)/teacher_start/done: | $(DATA)/pose_renders/labels.csv $(LABELS)/decoys.csv
	$(call train,data.root=$(DATA)/faces)

$(LABELS)/first_%.csv: | $(RUNS)/teacher_start/done
	$(call label,$(FIRST_TEACHER))

$(RUNS)/teacher/done: | $(LABELS)/first_fairface.csv $(LABELS)/first_scenes.csv
	$(call train,data.root=$(DATA)/faces $(call tables,first_) init=$(FIRST_TEACHER))

$(LABELS)/faces.csv $(LABELS)/fairface.csv $(LABELS)/scenes.csv: $(LABELS)/%.csv: | $(RUNS)/teacher/done
	$(call label,$(TEACHER))

TAUGHT := data.root=$(LABELS)/faces.csv $(call tables,) teacher=$(TEACHER)
$(RUNS)/student_11/done $(RUNS)/student_fast/done: | $(DATA)/pose_renders/labels.csv \
  $(LABELS)/faces.csv $(LABELS)/fairface.csv $(LABELS)/scenes.csv
	$(call train,$(TAUGHT))

$(RUNS)/student_9/done: | $(RUNS)/student_11/done
	$(call train,$(TAUGHT) init=$(RUNS)/student_11/last.safetensors)

$(RUNS)/student_%/released: | $(RUNS)/student_%/done
	$(TRAINING) release $(@D)/last.safetensors --out $(MODELS)/tokenhpe_$*.safetensors \
	  --calibration-root $(LABELS)/faces.csv --root $(DATA)/AFLW2000_dev && touch $@
