PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run example test lint

run: .venv/.run
	$(BIN)/eartest run baseline --limit 216

example: .venv/.run
	$(BIN)/python examples/whisper_head/run.py

# A file stays in one process, which builds its fixtures once. One thread each keeps the two
# processes from competing for two cores.
test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[local]"
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[local,speech,voxtral,listen,ray,realtime,inspect,dev]"
	touch $@ .venv/.run
