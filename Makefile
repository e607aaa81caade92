# Every target sets up what it needs, from Python 3.11 or newer: make PYTHON=python3.12 test
PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-fast lint benchmark

install: .venv/.installed

demo: install
	$(BIN)/lotfit demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-fast: install
	$(BIN)/pytest --numprocesses auto -m "not needs_servers"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/.benchmark-installed
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("lotfit needs Python 3.11 or newer: name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable '.[test]'
	@touch $@

.venv/.benchmark-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[benchmark]'
	@touch $@
