# Each target sets up what it needs in .venv. Only Python 3.11 or later is required.
PYTHON ?= python3
TORCH ?= torch
BIN = .venv/bin

.PHONY: demo test test-media test-label-studio test-wheel test-oldest lint docs guides benchmarks

demo: .venv/core
	$(BIN)/labelkin demo

test: .venv/test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto

# The real models, on a few small files. It downloads PyTorch and about 1.1 GB of weights.
test-media: .venv/media
	$(BIN)/pytest tests/media

# The backend against a real Label Studio, in Chromium. It pins much, so it has its own environment.
test-label-studio: .venv/test .venv-label-studio/ready
	LABEL_STUDIO=$(CURDIR)/.venv-label-studio/bin/label-studio $(BIN)/pytest -s tests/live

# The built wheel, with no extras, in a clean environment and outside the checkout.
test-wheel: .venv/core
	rm -rf dist && $(PYTHON) -m venv --clear .venv-wheel
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/pip --python .venv-wheel install --quiet dist/*.whl
	.venv-wheel/bin/python -I tests/installed.py

# The tests, with each dependency at the oldest version that pyproject.toml admits. Those of
# Label Studio are left out, since its SDK needs newer ones.
test-oldest: .venv/core
	$(PYTHON) -m venv --clear .venv-oldest
	$(BIN)/pip --python .venv-oldest install --quiet --editable . --group test \
		$$(sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml)
	OMP_NUM_THREADS=1 .venv-oldest/bin/pytest -n auto -W ignore::DeprecationWarning \
		--ignore=tests/web/studio

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site, with the Python reference. A broken link fails the build.
docs: .venv/docs
	$(BIN)/zensical build --clean --strict

# Write what the guides' examples print now into their `text` blocks.
guides: .venv/test
	LABELKIN_REFRESH_GUIDES=1 OMP_NUM_THREADS=1 $(BIN)/pytest tests/test_docs.py -k examples_run

# Every table of docs/benchmarks.md: make benchmarks DATA=FOLDER [ARGS="--only speed"]
benchmarks: .venv/benchmark
	$(BIN)/python -m benchmarks "$(or $(DATA),$(error Name the data folder with DATA=FOLDER))" $(ARGS)

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test .venv/lint .venv/docs: .venv/core
	$(BIN)/pip install --quiet --editable . --group $(@F)
	touch $@

.venv/benchmark: .venv/core
	$(BIN)/pip install --quiet --editable ".[media,embed-torch]" "$(TORCH)" --group benchmark
	touch $@

# Most of PyTorch and transformers is never imported, and compiling it all takes most of a minute.
.venv/media: .venv/test
	$(BIN)/pip install --quiet --no-compile "$(TORCH)" onnx --editable ".[media,embed-torch,dask]"
	touch $@

.venv-label-studio/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet "label-studio==1.23.*"
	touch $@
