VENV ?= .venv
PY := $(VENV)/bin/python
DATA ?= data
TRAIN := $(PY) -m training train --root $(DATA)/faces --set data.reposed_root=$(DATA)/reposed
RELEASE := $(PY) -m training release --calibration-root $(DATA)/faces --root $(DATA)/AFLW2000_dev

.PHONY: demo test lint weights pose-weights detector-weights

demo: $(VENV)/.demo
	$(PY) -m tokenhpe_ros.ros.demo --source "$$SOURCE" --detector "$$DETECTOR"

test: $(VENV)/.dev
	$(PY) -m pytest $(ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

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

pose-weights: $(VENV)/.dev $(DATA)/reposed/labels.csv
	set -e; for stage in start middle late 11; do $(TRAIN) --config compact_$$stage; done
	$(PY) -m training average runs/compact_late/average.safetensors \
	  runs/compact_11/average.safetensors --out runs/compact_11/blend.safetensors
	$(RELEASE) runs/compact_11/blend.safetensors --out models/tokenhpe_11.safetensors
	set -e; for name in 9 fast; do \
	  $(TRAIN) --config compact_$$name; \
	  $(RELEASE) runs/compact_$$name/average.safetensors --out models/tokenhpe_$$name.safetensors; \
	done

$(DATA)/reposed/labels.csv:
	python3 -m venv .venv-repose
	.venv-repose/bin/pip install --quiet mediapipe==0.10.21 tqdm
	OPENBLAS_NUM_THREADS=1 .venv-repose/bin/python -m training.augment.repose $(DATA)/faces $(DATA)/reposed
