BIN := .venv/bin
# READTHEDOCS is minerl's own switch for not running Gradle when it is installed.
INSTALL := READTHEDOCS=1 $(BIN)/python -m pip install --quiet
RUNS := .venv/.runs
TESTS := .venv/.tests

.PHONY: run test lint setup constraints

run: $(RUNS)
	$(BIN)/minerl-agent run --config quick --backend sim

test: $(TESTS)
	$(BIN)/pytest

lint: $(TESTS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(TESTS)

$(RUNS): pyproject.toml constraints.txt
	sh utility/make_venv.sh .venv
	$(INSTALL) --constraint constraints.txt --editable .
	touch $@

$(TESTS): $(RUNS) .venv/minerl-0.2.9/minerl .venv/minerl-0.3.7/minerl
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	$(INSTALL) --no-deps minerl==0.4.4
	touch $@

# The older releases, which tests put on the import path of a child process.
.venv/minerl-%/minerl: | $(RUNS)
	$(INSTALL) --no-deps --target .venv/minerl-$* minerl==$*

# Pins whatever .venv now holds.
constraints:
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip > constraints.txt
