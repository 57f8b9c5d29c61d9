name: Desktop app

on:
  workflow_dispatch:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install what Qt and the smoke test need
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y --no-install-recommends < build_spec/debian-packages.txt
      - name: Build
        run: python build_spec/build.py
      - name: Smoke-test
        run: python build_spec/run.py --test -m bundle
      - uses: actions/upload-artifact@v4
        with:
          name: batchlens-${{ matrix.os }}
          path: dist/batchlens-*
