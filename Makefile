# The versions in requirements-dev.txt are pinned for Python 3.11.
PYTHON ?= $(shell python3.11 --version >/dev/null 2>&1 && echo python3.11 || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark test-installs test-frameworks

demo: $(VENV)/.ready
	$(BIN)/pda demo

test: lint
	$(BIN)/pytest --numprocesses=2

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel and the last commit, with each extra, into new environments.
test-installs: $(VENV)/.ready
	$(BIN)/pytest tests/installs.py

# On another Python, with the newest frameworks that it allows: make test-frameworks PYTHON=python3.13
test-frameworks:
	$(PYTHON) -m venv --clear .venv-frameworks
	.venv-frameworks/bin/pip install --quiet --editable ".[all]" hatchling hypothesis pytest
	.venv-frameworks/bin/pytest tests/adapters

benchmark: $(VENV)/.ready
	$(BIN)/python -m benchmarks.speed

$(VENV)/.ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
