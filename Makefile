PYTHON ?= python3
BIN := .venv/bin
MARKS ?= not verification
# One worker more than there are cores, since the tests of schedulers mostly wait.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n $$(($$(nproc) + 1)) --dist worksteal

.PHONY: demo test verify lint

demo: .venv/installed
	$(BIN)/clustersel demo -o clustersel-demo

# The tests start hundreds of processes, which need the bytecode even where Python writes none.
test: lint
	$(BIN)/python -m compileall -q clustersel
	$(PYTEST) -m "$(MARKS)"

verify: .venv/installed
	$(PYTEST) -m verification

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
