PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder
PEERS ?= .peers

.PHONY: demo test quick lint bench install

demo: install
	$(BIN)/introvnmt train --config=demo --run_dir=runs/demo

test: lint
	$(PYTEST)

quick: lint
	$(PYTEST) -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install $(PEERS)/joeynmt/.installed $(PEERS)/opennmt_tf/.installed
	@$(BIN)/python -m tools.bench.compare --peers=$(PEERS)

# Each peer has an environment of its own, since their pins conflict with ours and each other's.
$(PEERS)/%/.installed: tools/bench/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement=$<
	touch $@

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint=constraints.txt --editable='.[dev]'
	touch $@
