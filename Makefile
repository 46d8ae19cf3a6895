BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test lint setup constraints

run: $(READY)
	$(BIN)/minerl-agent run --config quick --backend sim

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	sh utility/make_venv.sh .venv
	READTHEDOCS=1 $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins whatever .venv now holds.
constraints:
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip > constraints.txt
