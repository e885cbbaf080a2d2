# The versions in requirements-dev.txt are pinned for Python 3.11.
PYTHON ?= $(shell python3.11 --version >/dev/null 2>&1 && echo python3.11 || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark test-installs test-frameworks test-lowest test-sweeps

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

# Fits every model that RecBole, Cornac and LensKit offer.
test-sweeps: $(VENV)/.ready
	$(BIN)/pytest tests/adapters/sweep_*.py

# Tests the lower bounds in pyproject.toml, on Python 3.11. Its environment takes several GB.
# LensKit needs later versions of a few of our dependencies, so it and its tests come second.
LOWEST := .venv-lowest
LOWEST_INSTALL := $(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)
LENSKIT_TESTS = tests/test_docs.py $(shell grep -rl lenskit tests --include="test_*.py")
# These two expect torch.load to refuse a checkpoint, which it does from torch 2.6 on.
LOWEST_PYTEST := $(LOWEST)/bin/pytest \
	--deselect tests/adapters/test_recbole.py::test_checkpoints_load_without_trusting_every_file \
	--deselect tests/adapters/test_recbole_repairs.py::test_stock_recbole_has_each_fault

test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/python tests/lower_bounds.py core torch dask recbole cornac implicit > $(LOWEST)/pins.txt
	$(LOWEST_INSTALL) --requirement $(LOWEST)/pins.txt \
		--editable ".[torch,dask,recbole,cornac,implicit]" hatchling hypothesis openpyxl polars pytest
	$(LOWEST_PYTEST) $(addprefix --ignore=,$(LENSKIT_TESTS))
	$(LOWEST)/bin/python tests/lower_bounds.py lenskit > $(LOWEST)/lenskit.txt
	$(LOWEST_INSTALL) --requirement $(LOWEST)/lenskit.txt \
		--requirement pyproject.toml --all-extras --resolution lowest-direct
	$(LOWEST_PYTEST) $(LENSKIT_TESTS)

benchmark: $(VENV)/.ready
	$(BIN)/python -m benchmarks.speed

$(VENV)/.ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
