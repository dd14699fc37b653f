# `make demo` and `make test` each set up all they need in .venv.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(abspath .tools)/bin:$(PATH)

# torch and faiss each bundle an OpenMP runtime, so their tests run in separate processes.
TORCH_TESTS := tests/training tests/evaluation
BIN := $(VENV)/bin

.PHONY: demo test lint format

demo: $(VENV)/.demo
	$(BIN)/genet demo

test: lint
	$(BIN)/pytest $(TORCH_TESTS)
	$(BIN)/pytest $(addprefix --ignore=,$(TORCH_TESTS))

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml $(VENV)/.torch
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

$(VENV)/.torch: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"GENET needs Python 3.11 or newer; choose one with: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	scripts/install-torch $(BIN)/python
	touch $@
