PYTHON ?= python3
BIN := .venv/bin
# More than there are cores, since many tests wait for a schedule
WORKERS ?= $(shell [ $$(nproc) -gt 2 ] && echo 6 || echo 4)
INSTALLED := .venv/.installed
PROVER_INSTALLED := .venv/.prover-installed
FPGA_INSTALLED := .venv/.fpga-installed

# The tests start hundreds of commands, and each would compile Semo anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test-tools test test-slow test-serial lint prove fpga-check rom wheel-check

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Semo needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

# On a terminal the demo stays up until Ctrl-C.
demo: setup
	@$(BIN)/semo demo $$(test -t 0 || echo --once)

test-tools: setup
	@tests/install-mspdebug .venv
	@tests/install-postgresql .venv
	@tests/install-chromium .venv
	@tests/install-qemu

test: test-tools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n $(WORKERS) --dist worksteal -m "not slow"

test-slow: test-tools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n $(WORKERS) --dist worksteal -m slow

test-serial: setup
	tests/check-serial $(BIN)/python standard $(patsubst %,tests/e2e/test_%.py,deploy linking keys node_fixture)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m cosim.lint

$(PROVER_INSTALLED): $(INSTALLED)
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e '.[prove]'
	@touch $@

prove: $(PROVER_INSTALLED)
	$(BIN)/python -m tests.formal $(PROVE_OPTIONS)

$(FPGA_INSTALLED): $(INSTALLED)
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e '.[fpga]'
	@touch $@

fpga-check: $(FPGA_INSTALLED)
	$(BIN)/python -m tests.fpga

# After a change in firmware/rom
rom: setup
	$(BIN)/python -m tests.support.rom_images

wheel-check: setup
	tests/check-install $(BIN)/python
