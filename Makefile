PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --quiet

.PHONY: run test lint format bench lock

# Options are MRGL_* variables: make run MRGL_PORT=8080
run: .venv/installed
	@exec $(BIN)/mrgl serve

# Each test process keeps to one thread, as BLAS threads that compete for cores are very slow.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadfile $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# The speed targets, or other benchmarks: make bench NAMES=upload
bench: .venv/installed-dev
	@$(BIN)/python -m benchmarks $(NAMES)

# Follow pyproject.toml and keep the other pins, or renew them all: make lock UPGRADE=1
lock: | $(BIN)/uv
	$(COMPILE) $(if $(UPGRADE),--upgrade) --output-file requirements.lock
	$(COMPILE) $(if $(UPGRADE),--upgrade) --output-file requirements-dev.lock --extra dev --constraint requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mrgl needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.lock --editable .
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.lock
	$(BIN)/pip install --quiet --requirement requirements-dev.lock
	@touch $@
