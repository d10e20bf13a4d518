PYTHON ?= python3
BIN := .venv/bin
UV_VERSION := $(shell sed -n '/^name = "uv"$$/{n;s/version = "\(.*\)"/\1/p;}' uv.lock)
CORE := catalog detect docs formats masking masks model plugins schemas stats stored workspace

.PHONY: run dev test test-quick lint docs benchmark setup

run: setup
	$(BIN)/catalog-pipeline run

dev: setup
	$(BIN)/catalog-pipeline dev

test: setup
	$(BIN)/pytest --numprocesses auto --dist loadgroup

test-quick: setup
	$(BIN)/pytest --numprocesses auto --dist loadgroup --quick $(CORE:%=catalog_pipeline_tests/%)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python -m catalog_pipeline_tests.docs.reference

benchmark: setup
	$(BIN)/python -m catalog_pipeline_tests.benchmarks $(ARGS)

setup: .venv/.synced
	@$(BIN)/python -m compileall -q catalog_pipeline

.venv/.synced: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --frozen
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)
