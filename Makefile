PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SERVING_VENV := $(VENV)-serving
# Packages are installed uncompiled, so every process that a test starts would compile TensorFlow.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder
BAZEL ?= bazel
PEERS ?= .peers
# Later versions lack wheels of TensorFlow 2.20 and of h5py.
CHECK_PYTHON := $(PYTHON) -c 'import sys; (3, 11) <= sys.version_info[:2] <= (3, 13) or sys.exit("Python 3.11 to 3.13 is needed: run make PYTHON=python3.11")'

.PHONY: demo test quick lint bench install serving-venv long-test package-test bazel-test

demo: install
	$(BIN)/introvnmt train --config=demo --run_dir=runs/demo

test: lint serving-venv
	INTROVNMT_SERVING_PYTHON="$$(cd $(SERVING_VENV) && pwd)/bin/python" $(PYTEST) -m "not long"

long-test: install
	$(BIN)/pytest -m long
	$(BIN)/python -m tools.experiments.kills

quick: lint
	$(PYTEST) -m "not slow and not long"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

package-test:
	PYTHON=$(PYTHON) tools/package_test.sh

bazel-test: install
	PATH="$$(cd $(BIN) && pwd):$$PATH" $(BAZEL) test //...

bench: install $(patsubst %,$(PEERS)/%/.installed,joeynmt opennmt_tf ctranslate2 transformers)
	@$(BIN)/python -m tools.bench.compare --peers=$(PEERS)

# Each peer has an environment of its own, since their pins conflict with ours and each other's.
$(PEERS)/%/.installed: tools/bench/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement=$<
	touch $@

# TF Serving's version of TensorFlow, without this package, for loading exports as it would.
serving-venv: $(SERVING_VENV)/.installed

$(SERVING_VENV)/.installed: tools/serving/requirements.txt
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement=$<
	touch $@

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py constraints.txt
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --constraint=constraints.txt --editable='.[dev]'
	touch $@
