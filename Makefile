PYTHON ?= python3
BIN := .venv/bin
JS := .venv/js/node_modules/.bin
SCRIPTS := evalsite/explorer/static/*.js evalsite/quarto/*.js evalsite/report/renderers/templates/*.js
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: help setup packages report replay lint test test-lowest goldens bench bench-subgroups

help: ## List these targets
	@grep -E '^[a-z]+:.*## ' Makefile | sed -E 's/:.*## /\t/'

setup: .venv/installed ## Make .venv and provide Quarto
	@scripts/provide-quarto quarto 1.9.38

packages:
	@scripts/provide-packages

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q evalsite
	touch $@

report: setup ## Render the example into output/site
	env quarto render

replay: setup ## Render the example twice and compare every file
	$(BIN)/evalsite replay

lint: setup .venv/js/installed ## Run ruff, mypy, import-linter, Biome and TypeScript
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(JS)/biome lint --error-on-warnings $(SCRIPTS)
	$(JS)/biome format $(SCRIPTS)
	$(JS)/tsc --allowJs --checkJs --strict --noEmit --target esnext --skipLibCheck $(SCRIPTS)

.venv/js/installed: Makefile | .venv/installed packages
	npm install --prefix .venv/js --silent --no-audit --no-fund @biomejs/biome@2.6.12 typescript@5.9.3
	touch $@

test: lint ## Lint, then run the tests with the real Quarto and Chromium
	@scripts/provide-quarto oldest-quarto 1.6.43
	$(BIN)/pytest -n auto --dist loadfile

test-lowest: .venv/lowest/installed ## Run the unit tests on the lowest dependency versions that pyproject.toml allows
	.venv/lowest/bin/pytest -n auto --dist loadfile tests/unit

.venv/lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv/lowest
	sed -nE '/^dependencies = /,/^]/s/ *"([^>~]+)[>~]=(.*)",/\1==\2/p' $< >.venv/lowest/constraints.txt
	.venv/lowest/bin/python -m pip install --quiet --disable-pip-version-check -c .venv/lowest/constraints.txt -e '.[dev]'
	touch $@

goldens: setup ## Write tests/golden anew, after a change to the report; then read the diff
	UPDATE_GOLDENS=1 $(BIN)/pytest -q tests/integration/report/test_golden.py

bench: setup .venv/peers/installed ## Time evalsite against its peers
	$(BIN)/python benchmarks/run.py --peers .venv/peers/bin/python $(ARGS)

bench-subgroups: setup .venv/peers/installed ## Measure the search for subgroups against its peers
	$(BIN)/python benchmarks/subgroups.py --peers .venv/peers/bin/python $(ARGS)

.venv/peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
