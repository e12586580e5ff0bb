PYTHON ?= python3
EXTRAS := cluster,dev,torch,web
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
# It goes over the plain wheel, has CSRT, and needs no desktop.
SERVER_OPENCV := --constraint constraints.txt --force-reinstall --no-deps \
	opencv-contrib-python-headless
INSTALLED := .venv/.installed
RCNN := .venv-rcnn
RCNN_PIP := $(RCNN)/bin/python -m pip --disable-pip-version-check
# torchvision loads only beside the build of PyTorch that it was made for: on Linux, 5 GB with CUDA.
RCNN_PINS := torch==2.14.1 torchvision==0.29.1

# Or else each process that a test starts would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-rcnn check check-install api install

## Render a shell game, track its ball, and write out/demo.mp4.
demo: $(INSTALLED)-plain
	$(BIN)/stillthere demo --output out/demo.mp4

# Several processes with one thread each are faster than one with several.
test: install $(INSTALLED)-oracles
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

## Faster R-CNN's tests, in an environment of their own. The import keeps them from skipping.
test-rcnn: $(RCNN)/.installed
	$(RCNN)/bin/python -c 'import stillthere.detection.rcnn'
	OMP_NUM_THREADS=1 $(RCNN)/bin/python -m pytest tests/detection/test_rcnn.py

## Style, types, and the direction of imports.
check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Install the wheel and the last commit in fresh environments, alone and beside other tools.
check-install: | $(BIN)/python
	$(BIN)/python scripts/check_install.py

## Write docs/api.md from the signatures and docstrings.
api: install
	$(BIN)/python scripts/api_reference.py

install: $(INSTALLED)

$(BIN)/python $(RCNN)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"stillthere needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@:/bin/python=)

$(INSTALLED)-plain: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	@$(BIN)/python -c 'import cv2' 2>/dev/null || $(PIP) install $(SERVER_OPENCV)
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	$(PIP) install $(SERVER_OPENCV)
	@touch $@ $@-plain

# Their own requirements would replace OpenCV with a wheel that lacks parts of it.
$(INSTALLED)-oracles: tests/oracles.txt | $(INSTALLED)
	$(PIP) install --no-deps --requirement tests/oracles.txt
	@touch $@

$(RCNN)/.installed: pyproject.toml constraints.txt | $(RCNN)/bin/python
	grep -v '^torch==' constraints.txt > $(RCNN)/constraints.txt
	$(RCNN_PIP) install --constraint $(RCNN)/constraints.txt --editable ".[rcnn]" $(RCNN_PINS) pytest
	@$(RCNN)/bin/python -c 'import cv2' 2>/dev/null || $(RCNN_PIP) install $(SERVER_OPENCV)
	@touch $@
