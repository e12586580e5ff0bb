PYTHON ?= python3
EXTRAS := cluster,dev,torch,web
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
# It goes over the plain wheel: the same version, with CSRT, and with no need of a desktop.
SERVER_OPENCV := $(PIP) install --constraint constraints.txt --force-reinstall --no-deps \
	opencv-contrib-python-headless
INSTALLED := .venv/.installed

.PHONY: demo test check check-install api install

## Render a shell game, track its ball, and write out/demo.mp4.
demo: $(INSTALLED)-plain
	$(BIN)/stillthere demo --output out/demo.mp4

# Several processes with one thread each are faster than one with several.
test: install $(INSTALLED)-oracles
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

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

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"stillthere needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(INSTALLED)-plain: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	@$(BIN)/python -c 'import cv2' 2>/dev/null || $(SERVER_OPENCV)
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	$(SERVER_OPENCV)
	@touch $@ $@-plain

# Their own requirements would replace OpenCV with a wheel that lacks parts of it.
$(INSTALLED)-oracles: tests/oracles.txt | $(INSTALLED)
	$(PIP) install --no-deps --requirement tests/oracles.txt
	@touch $@
