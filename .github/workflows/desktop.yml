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
        include:
          # The app needs the glibc that it was built on: 2.36 in Debian 12, 2.39 on the runner.
          - os: ubuntu-24.04
            container: python:3.11-bookworm
          - os: windows-latest
          - os: macos-latest
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        if: runner.os != 'Linux'
        with:
          python-version: "3.11"
      - name: Install what Qt and the smoke test need
        if: runner.os == 'Linux'
        run: |
          apt-get update
          xargs apt-get install -y --no-install-recommends < build_spec/debian-packages.txt
      - name: Build
        run: python build_spec/build.py
      - name: Smoke-test
        run: python build_spec/run.py --test -m bundle
      - uses: actions/upload-artifact@v4
        with:
          name: batchlens-${{ runner.os }}
          path: dist/batchlens-*
