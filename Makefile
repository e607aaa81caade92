# Every target sets up what it needs, from Python 3.11 to 3.14: make PYTHON=python3.12 test
PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-fast test-long lint benchmark

install: .venv/.installed

demo: install
	$(BIN)/lotfit demo

# The tests fill the cores, so NumPy's own threads would only wait for one another.
test: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not long"

test-fast: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto -m "not needs_servers and not long"

test-long: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto -m long

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/.benchmark-installed
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --only-binary :all: --requirement requirements.txt --editable '.[test]'
	@touch $@

.venv/.benchmark-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[benchmark]'
	@touch $@
