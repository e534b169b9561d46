PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable
# uv compiles nothing, so each module is to be compiled once, when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

NIGHTLY := nightly-flaws nightly-components nightly-alarms nightly-busy nightly-soak
SEED := $(shell date +%Y%m%d)
NIGHT := results/nightly-$(shell date +%Y%m%d-%H%M%S)

.PHONY: run test lint docs nightly $(NIGHTLY) bench

# Test kube-scheduler, or as ARGS says: make run ARGS="reference --budget 30s"
run: $(VENV)/.installed
	$(BIN)/schedcheck run $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

# Each night has a seed of its own. One part that fails does not keep the others from running.
nightly: $(VENV)/.installed-dev
	$(MAKE) -k -j1 SEED=$(SEED) NIGHT=$(NIGHT) $(NIGHTLY)

nightly-flaws:
	$(BIN)/python -m tests.nightly.flaws --seeds $(SEED) --out $(NIGHT)/flaws

nightly-components:
	$(BIN)/pytest -n 2 tests/nightly/components.py

nightly-alarms:
	$(BIN)/python -m tests.nightly.alarms reference --load idle --seed $(SEED) --out $(NIGHT)/alarms

nightly-busy:
	$(BIN)/python -m tests.nightly.alarms --load busy --seed $(SEED) --out $(NIGHT)/alarms

nightly-soak:
	$(BIN)/python -m tests.nightly.soak --seed $(SEED) --out $(NIGHT)/soak

bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.bench.throughput
	$(BIN)/python -m tests.bench.mutants --out results/mutants-$$(date +%Y%m%d-%H%M%S)
	$(BIN)/python -m tests.bench.bugs --out results/bugs-$$(date +%Y%m%d-%H%M%S)

# pip would take half a minute longer than uv.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Python 3.11 or later is needed: make PYTHON=python3.11"; exit 2; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]' --compile-bytecode
	@touch $(VENV)/.installed $@
