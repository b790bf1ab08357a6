# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint check bench accuracy starter

demo: .venv/demo.installed
	@$(BIN)/painwatch demo $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/cfn-lint template.yaml

check: lint test

bench: .venv/dev.installed
	$(BIN)/python tests/benchmarks/speed.py

# These two need the datasets that docs/model-card.md names: DATA="stirling london yale".
accuracy: .venv/dev.installed
	$(BIN)/python tests/benchmarks/accuracy.py $(DATA)

starter: .venv/dev.installed
	$(BIN)/painwatch train elm $(DATA) --out shared/painwatch/starter

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 14) else "painwatch needs Python 3.11 to 3.13: try make PYTHON=python3.13")'
	@$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing painwatch[$*] into .venv" >&2
	@$(INSTALL) --editable ".[$*]" >&2
	@touch $@
