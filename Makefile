PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint setup

demo: setup
	$(BIN)/oloproof run --config examples/starter/oloproof.yaml

test: setup
	$(BIN)/pytest -n auto -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests start hundreds of processes, so compile once even under PYTHONDONTWRITEBYTECODE.
setup: .venv/installed
	@$(BIN)/python -m compileall -q --invalidation-mode checked-hash oloproof

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
