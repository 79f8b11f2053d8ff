PYTHON ?= python3
BIN := .venv/bin
SOURCES := install.py src tests benchmarks

.PHONY: run dev test quick lint docs test-newest test-lowest constraints

run:
	@$(PYTHON) install.py demo

dev:
	@$(PYTHON) install.py --dev

test: dev
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium \
		|| echo 'No Chromium: the browser tests will be skipped.'
	$(BIN)/pytest

# Leaves out browsers, real photos, training and whatever is marked slow.
quick: dev
	$(BIN)/pytest --quick

lint: dev
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: dev
	$(BIN)/python -m tests.cli.reference

# The suite at each end of the ranges in pyproject.toml, in an environment made anew.
test-newest: RESOLUTION := highest
test-lowest: RESOLUTION := lowest-direct
test-newest test-lowest: dev
	$(BIN)/uv venv --clear --python $(PYTHON) .venv-$@
	$(BIN)/uv pip install --python .venv-$@ --resolution $(RESOLUTION) -e '.[test]'
	.venv-$@/bin/pytest

# Records the versions in .venv as the tested ones. Run it when `make test` passes on them.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
