# Needs Python 3.11 or later and Rust 1.89 or later. Everything else is installed into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python
SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find rust python plugins/gabor -type f -not -name '*.pyc' -not -name '*.so')

export PYO3_PYTHON := $(abspath $(BIN)/python)
export UV_NATIVE_TLS ?= true

.PHONY: demo test lint install clean

demo: install
	$(BIN)/texloom demo -o demo-output

test: install $(VENV)/group-test
	cargo test --locked --package texloom-core
	$(BIN)/pytest

lint: $(VENV)/group-lint install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings

install: $(VENV)/installed

clean:
	rm -rf $(VENV) dist target demo-output

$(UV):
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv 'maturin>=1.9.4,<2'

# The tests and the demo run on the wheel, as users get it.
$(VENV)/installed: $(SOURCES) | $(UV)
	rm -rf dist
	$(BIN)/maturin build --release --locked --interpreter $(BIN)/python --out dist
	$(INSTALL) --reinstall-package texloom --reinstall-package texloom-gabor \
		"$$(echo dist/*.whl)[all]" plugins/gabor
	touch $@

$(VENV)/group-%: pyproject.toml | $(UV)
	$(INSTALL) --group $*
	touch $@
