# Needs Python 3.11 or later and Rust 1.89 or later. Each target installs the rest into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
DEEP := $(VENV)-deep
# Folders count too, since deleting a file changes nothing else.
SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find rust python -name __pycache__ -prune -o -not -name '*.so' -print)

export PYO3_PYTHON := $(abspath $(BIN)/python)
export UV_SYSTEM_CERTS ?= true
# Without cached bytecode, every process that a test starts compiles its libraries afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint docs bench test-deep test-install test-newest test-oldest test-arm clean

demo: $(VENV)/installed
	$(BIN)/texloom demo -o demo-output

test: $(VENV)/group-test $(VENV)/gabor
	cargo test --locked --package texloom-core
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m "not slow"

# The browser, the cluster, and the papers' experiments at full size.
test-slow: $(VENV)/group-test $(VENV)/gabor
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m slow

lint: $(VENV)/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings

docs: $(VENV)/group-docs $(VENV)/installed
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir build/docs/.doctrees docs build/docs
	@echo "Open build/docs/index.html"

bench: $(VENV)/group-bench $(VENV)/gabor
	$(BIN)/python benchmarks/all.py

# torch gets an environment of its own. If DEEP_PYTHON already has torch, that one is used.
DEEP_PYTHON ?= $(PYTHON)
test-deep: $(VENV)/wheel
	$(DEEP_PYTHON) -m venv --system-site-packages $(DEEP)
	$(DEEP)/bin/python -m pip install --quiet --force-reinstall --no-deps dist/*.whl
	$(DEEP)/bin/python -m pip install --quiet ./plugins/deep pytest
	$(DEEP)/bin/python -m pytest plugins/deep

test-install: $(VENV)/wheel
	$(BIN)/python .ci/try_install.py dist/*.whl

# The wheel at both ends of what it allows, in the environment $(1). Left out are the slow tests,
# the guides, the kernels' tests, and any others that need a peer, which may have no wheel there.
NEED_PEERS = $(shell grep -rlE '(import|from) (cv2|igraph|mahotas|skimage)' tests --include='test_*.py')
define test_libraries
	$(BIN)/uv pip install --quiet --python $(1) hypothesis jsonschema pytest pytest-xdist
	$(BIN)/uv pip install --quiet --python $(1) --no-deps dist/*.whl ./plugins/gabor
	$(1)/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m "not slow" $(2) \
		$(addprefix --ignore=,tests/descriptors tests/filters tests/docs $(NEED_PEERS))
endef
LIBRARIES := --quiet --only-binary :all: --requirements pyproject.toml --all-extras

# uv downloads the newest Python, unless NEWEST_PYTHON names one.
test-newest: $(VENV)/wheel
	$(BIN)/uv venv --quiet --clear $(if $(NEWEST_PYTHON),--python $(NEWEST_PYTHON),--managed-python) $(VENV)-newest
	$(BIN)/uv pip install --python $(VENV)-newest --upgrade $(LIBRARIES)
	$(call test_libraries,$(VENV)-newest)

# Old libraries warn of their own dependencies' deprecations, which are not ours to mend.
test-oldest: $(VENV)/wheel
	$(BIN)/uv venv --quiet --clear --python 3.11 $(VENV)-oldest
	$(BIN)/uv pip install --python $(VENV)-oldest --resolution lowest-direct $(LIBRARIES)
	$(call test_libraries,$(VENV)-oldest,-W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning)

# The kernels' tests on an emulated processor. docs/install.md lists the tools.
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER ?= aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER ?= qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm:
	cargo test --locked --package texloom-core --target aarch64-unknown-linux-gnu --lib

clean:
	rm -rf $(VENV) $(DEEP) $(VENV)-newest $(VENV)-oldest build dist target demo-output

$(VENV)/tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'uv>=0.11' 'maturin>=1.9.4,<2'
	touch $@

# The demo and the tests run on the wheel, as users get it.
$(VENV)/wheel: $(SOURCES) $(VENV)/tools
	rm -f dist/*.whl
	$(BIN)/maturin build --release --interpreter $(BIN)/python --out dist
	touch $@

$(VENV)/installed: $(VENV)/wheel
	$(INSTALL) --reinstall-package texloom dist/*.whl
	touch $@

$(VENV)/gabor: $(wildcard plugins/gabor/*.*) $(VENV)/installed
	$(INSTALL) --no-deps --reinstall ./plugins/gabor
	touch $@

$(VENV)/group-%: pyproject.toml $(VENV)/tools
	$(INSTALL) --requirements pyproject.toml --all-extras --group $*
	touch $@
