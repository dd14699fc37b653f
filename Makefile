# `make demo` and `make test` each set up all they need in .venv, at the versions in constraints.txt.
# The pinned torch has no build for a later Python.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
export PATH := $(abspath $(VENV))/bin:$(abspath .tools)/bin:$(PATH)

# torch and faiss each bundle an OpenMP runtime, so their tests run in separate processes.
TORCH_TESTS := tests/training tests/evaluation
SUITES := pytest-service pytest-core pytest-rest pytest-torch
BIN := $(VENV)/bin

.PHONY: demo test pytest $(SUITES) lint format test-oldest lock

demo: $(VENV)/.demo
	$(BIN)/genet demo

test: lint pytest

# Two suites at a time, each on one thread: more threads than cores slow torch many times over.
pytest: export OMP_NUM_THREADS := 1
pytest: $(VENV)/.dev
	$(MAKE) --jobs=2 --keep-going $(SUITES)

pytest-service:
	$(BIN)/pytest tests/service

# Compiled code checks no bounds, so the core's tests run with the checks on.
pytest-core:
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/core

pytest-rest:
	$(BIN)/pytest $(addprefix --ignore=,$(TORCH_TESTS) tests/core tests/service)

pytest-torch:
	$(BIN)/pytest $(TORCH_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

# The tests, with every dependency at its lower bound in pyproject.toml.
test-oldest:
	mkdir -p .venv-oldest
	$(PYTHON) scripts/oldest-versions > .venv-oldest/constraints.txt
	NUMBA_CACHE_DIR=$(abspath .venv-oldest/numba) \
		$(MAKE) pytest VENV=.venv-oldest CONSTRAINTS=.venv-oldest/constraints.txt

# Moves constraints.txt to the newest versions that pyproject.toml allows, but for torch's.
lock:
	rm -rf .venv-lock
	$(MAKE) .venv-lock/.dev VENV=.venv-lock CONSTRAINTS=/dev/null
	.venv-lock/bin/python -m pip freeze --exclude-editable | sed 's/+.*//' \
		| grep -vE '^(nvidia-|cuda-|triton=)' > constraints.txt
	rm -rf .venv-lock

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml $(VENV)/.torch
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable ".[$*]"
	touch $@

$(VENV)/.torch: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo "GENET needs Python 3.14: install it, or name it with make PYTHON=PATH" >&2; exit 1; }
	@PYTHONPATH=core $(PYTHON) -m genet_core.systems
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	scripts/install-torch $(BIN)/python $(CONSTRAINTS)
	touch $@
