PYTHON ?= python3
BIN := .venv/bin
TUNEHOUSE_DIR ?= tunehouse-data
export TUNEHOUSE_DIR
# Without bytecode, every command would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock

.PHONY: help ingest shell report test test-quick lint docs bench lock

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

ingest: .venv/.runtime ## Load SRC="files or folders" (options in FLAGS); at first, the examples
	@$(BIN)/tunehouse ingest $(FLAGS) $(if $(SRC),$(SRC),$$(test -e "$$TUNEHOUSE_DIR/manifest.json" || echo --examples))

shell: .venv/.runtime ## Open the DuckDB shell on the warehouse
	@$(BIN)/tunehouse shell

report: .venv/.runtime ## Write the overview, or SPEC=file.toml, to OUT (default: report)
	@$(BIN)/tunehouse report $(SPEC) --out "$(or $(OUT),report)"

test: lint ## Run the linters and all tests but those on other engines
	$(BIN)/pytest -q -n auto --dist worksteal

test-quick: .venv/.dev ## Run the tests that are not marked slow, for daily work
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow" $(FLAGS)

lint: .venv/.dev ## Run ruff and mypy, and check the layers and the SQL
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/pytest -q tests/queries/test_lint.py

docs: .venv/.runtime ## Rewrite the generated reference pages
	$(BIN)/python -m warehouse.cli.docs docs

bench: .venv/.dev .venv/.bench ## Measure speed and memory beside the peers (options in FLAGS)
	$(BIN)/python -m benchmarks $(FLAGS)

lock: .venv/.runtime ## Pin every dependency again in requirements.lock
	$(PIP) uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tunehouse needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Tunehouse into .venv" >&2
	@$(PIP) -e .
	@touch $@

# One stamp per extra: .venv/.dev, .venv/.bench, .venv/.spark. Most of their modules are never imported.
.venv/.%: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --no-compile -e '.[$*]'
	@touch $@ .venv/.runtime

-include $(shell find tests -name targets.mk)
