PYTHON ?= python3
BIN := .venv/bin
# A file's tests stay in one process, so that they share what they set up.
PYTEST := pytest -n 2 --dist loadfile
SOURCES := install.py src tests benchmarks

.PHONY: run dev test quick lint lint-js test-js docs test-newest test-lowest test-exports constraints

run:
	@$(PYTHON) install.py demo

dev:
	@$(PYTHON) install.py --dev

test: dev test-js
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium \
		|| echo 'No Chromium: the browser tests will be skipped.'
	$(BIN)/$(PYTEST)

# Leaves out the app, real photos, training and whatever is marked slow.
quick: dev test-js
	$(BIN)/$(PYTEST) --quick

lint: dev lint-js
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

# Only these checks need Node. Without it they are skipped, except in CI, where they fail.
ifneq ($(CI)$(shell command -v npm),)
lint-js: dev node_modules/.package-lock.json
	$(BIN)/python -m tests.javascript.openapi | npm run --silent lint
test-js: node_modules/.package-lock.json
	npm test --silent
else
lint-js test-js:
	@echo 'Node is not installed, so $@ is skipped.'
endif

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --silent

docs: dev
	$(BIN)/python -m tests.cli.reference

# The suite at each end of the ranges in pyproject.toml, in an environment made anew.
test-newest: RESOLUTION := highest
test-lowest: RESOLUTION := lowest-direct
test-newest test-lowest: dev
	$(BIN)/uv venv --clear --python $(PYTHON) .venv-$@
	$(BIN)/uv pip install --python .venv-$@ --resolution $(RESOLUTION) -e '.[test]'
	.venv-$@/bin/$(PYTEST)

# Opens exports with the other tools' own readers, which are too heavy for CI.
test-exports: dev
	$(BIN)/uv venv --clear --python $(PYTHON) .venv-$@
	$(BIN)/uv pip install --python .venv-$@ datumaro label-studio-sdk
	PUNNET_TOOLS_PYTHON=$(CURDIR)/.venv-$@/bin/python $(BIN)/pytest tests/formats/test_other_tools.py

# Records the versions in .venv as the tested ones. Run it when `make test` passes on them.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
