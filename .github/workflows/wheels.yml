name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from the sdist, and use the result
        run: python .ci/try_install.py dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
          if-no-files-found: error

  wheel:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # One abi3 wheel serves every Python from 3.11, so the platforms share out the versions.
        include:
          - {name: linux-x86_64, runner: ubuntu-24.04, python: "3.11", suite: true}
          - {name: linux-aarch64, runner: ubuntu-24.04-arm, python: "3.13", suite: true}
          - {name: macos-x86_64, runner: macos-15-intel, python: "3.12", suite: true}
          - {name: macos-aarch64, runner: macos-15, python: "3.13", suite: true}
          - {name: windows-x86_64, runner: windows-2025, python: "3.13", suite: true}
          # The Python suite needs pyarrow, pyogrio, mahotas and OpenCV, which have no wheels here.
          - {name: windows-aarch64, runner: windows-11-arm, python: "3.13", suite: false}
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # This comes first, since on Linux the wheel is built in a container, by another user.
      - name: Test the kernels
        run: cargo test --locked --package texloom-core
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.name }}
          path: dist
          if-no-files-found: error
      - name: Use the wheel in a clean environment
        run: python .ci/try_install.py dist/*.whl
      - name: Run the Python tests on the wheel
        if: matrix.suite
        run: |
          wheels=(dist/*.whl)
          python -m pip install 'pip>=25.1'
          python -m pip install --group test "${wheels[0]}[all]"
          python -m pip install --no-deps ./plugins/gabor
          python -m pytest --numprocesses=auto --dist=worksteal
