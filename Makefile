# Each target sets up what it needs in .venv. Only Python 3.11 or later is required.
PYTHON ?= python3
TORCH ?= torch
BIN = .venv/bin

.PHONY: demo test test-media lint

demo: .venv/core
	$(BIN)/labelkin demo

test: .venv/test
	$(BIN)/pytest -n auto

# The real models, on a few small files. It downloads PyTorch and about 350 MB of weights.
test-media: .venv/media
	$(BIN)/pytest tests/media

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test .venv/lint: .venv/core
	$(BIN)/pip install --quiet --editable . --group $(@F)
	touch $@

.venv/media: .venv/test
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[media,embed,dask]"
	touch $@
