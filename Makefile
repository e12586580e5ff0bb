PYTHON ?= python3
EXTRAS := cluster,dev,web
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALLED := .venv/.installed

.PHONY: demo test check check-install api install

## Render a shell game, track its ball, and write out/demo.mp4.
demo: install
	$(BIN)/stillthere demo --output out/demo.mp4

test: install $(INSTALLED)-oracles
	$(BIN)/python -m pytest

## Style, types, and the direction of imports.
check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Install the wheel and the last commit in fresh environments, and run the demo there.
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

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	@touch $@

# Their own requirements would replace OpenCV with a wheel that lacks parts of it.
$(INSTALLED)-oracles: tests/oracles.txt | $(INSTALLED)
	$(PIP) install --no-deps --requirement tests/oracles.txt
	@touch $@
