PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
PLUMBING := arena adversaries $(addprefix tests/,kernels tables report winnow test_memory.py api/test_observers.py \
	cli/test_commands.py cli/test_users_text.py engine/test_outside.py engine/test_steps.py forecasting/test_export.py \
	running/test_pickling.py running/test_runs.py running/test_formats.py running/test_workers.py)
PYTEST := pytest -q -n auto --maxprocesses 8 --dist worksteal

.PHONY: demo test test-all lowest lint wheel bench

demo: $(VENV)/.runtime
	$(BIN)/arena run scenarios/quickstart.py

test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/$(PYTEST) -m "not slow"

test-all: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/$(PYTEST)

lowest: $(LOWEST)/.floors
	OPENBLAS_NUM_THREADS=1 NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels \
		$(LOWEST)/bin/$(PYTEST) --disable-warnings $(PLUMBING)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(VENV)/.dev
	bash .ci/installed $(BIN)/python

bench: $(VENV)/.dev
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/games.py
	$(BIN)/python benchmarks/breadth.py
	$(BIN)/python benchmarks/breadth.py --command-line games
	$(BIN)/python benchmarks/worst_case.py
	$(BIN)/python benchmarks/optimal.py
	$(BIN)/python benchmarks/forecasts.py
	$(BIN)/python benchmarks/winnow.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Arena needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.runtime

$(LOWEST)/.floors: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python .ci/floors.py >$(LOWEST)/floors.txt
	$(LOWEST)/bin/pip install --quiet --requirement $(LOWEST)/floors.txt --editable '.[dev]'
	@touch $@
