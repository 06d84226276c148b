VENV ?= .venv
PY := $(VENV)/bin/python
DATA ?= data
TRAIN := $(PY) -m training train --root $(DATA)/faces --set data.reposed_root=$(DATA)/reposed

.PHONY: demo test lint weights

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

# Both shipped checkpoints, from $(DATA)/faces and $(DATA)/AFLW2000_dev. Resumes if interrupted.
weights: $(VENV)/.dev $(DATA)/reposed/labels.csv
	set -e; for stage in start middle late agree; do $(TRAIN) --config compact_$$stage; done
	$(PY) -m training average runs/compact_late/average.safetensors \
	  runs/compact_agree/average.safetensors --out runs/teacher.safetensors
	set -e; for regions in 11 9; do $(TRAIN) --config compact_$$regions; done
	set -e; for regions in 11 9; do \
	  $(PY) -m training release runs/compact_$$regions/average.safetensors \
	    --out models/tokenhpe_$$regions.safetensors \
	    --calibration-root $(DATA)/faces --root $(DATA)/AFLW2000_dev; \
	done

$(DATA)/reposed/labels.csv:
	python3 -m venv .venv-repose
	.venv-repose/bin/pip install --quiet mediapipe==0.10.21 tqdm
	OPENBLAS_NUM_THREADS=1 .venv-repose/bin/python -m training.repose $(DATA)/faces $(DATA)/reposed
