# Everything is installed into .venv. Choose the interpreter with `make PYTHON=python3.13 test`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST_SPARK := $(VENV)/oldest-spark
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-oldest-spark lint format docs constraints clean

demo: $(VENV)/.installed
	$(BIN)/cmgate check configs/gate.yaml
	@echo
	@echo "Next, see a gate fail: $(BIN)/cmgate check configs/strict.yaml"

test: lint
	$(BIN)/pytest $(PYTEST_ARGS)

# Clusters bring their own PySpark. The oldest one needs Python 3.11, and Java 17 or older.
test-oldest-spark: $(VENV)/.installed-dev $(OLDEST_SPARK)/pyspark
	PYTHONPATH=$(abspath $(OLDEST_SPARK)) $(BIN)/pytest $(PYTEST_ARGS) \
		tests/spark/test_inputs.py tests/spark/test_features.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.installed
	$(BIN)/python -m docs.generate

# Needs uv. It keeps the pins that still fit; add UV_ARGS=--upgrade to move them all.
constraints:
	uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" -o constraints.txt $(UV_ARGS)

clean:
	rm -rf $(VENV) dist .*_cache .hypothesis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cmgate needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(OLDEST_SPARK)/pyspark: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --target $(OLDEST_SPARK) 'pyspark==3.5.*'

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.installed
