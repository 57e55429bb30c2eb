PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: .venv/.base
	@mkdir -p build
	$(BIN)/oddsmith fit examples/loans.csv --target Status --costs examples/loans.toml \
		-o build/loans.odds --report build/loans.html
	$(BIN)/oddsmith predict build/loans.odds examples/applicants.csv

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 --quiet

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/.base
