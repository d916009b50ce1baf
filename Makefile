PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# A file stays in one process, which builds its fixtures once. One thread each keeps the two
# processes from competing for two cores. Without bytecode, each command that a test starts would
# compile the source again.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q --numprocesses 2 --dist loadfile

.PHONY: run example check test lint

run: .venv/.run
	$(BIN)/eartest run reference --limit 216

example: .venv/.run
	$(BIN)/python examples/whisper_head/run.py

check: lint
	$(PYTEST) --quick

test: .venv/.test
	$(PYTEST)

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
