name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        part: [lint, quick, long, toolchains, agents, forges, versions, like-macos]
        exclude:
          - { os: macos-15, part: forges }
          - { os: macos-15, part: like-macos }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install micromamba, for the tests with other versions of git and Python
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let the sandbox make user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the system packages, and run this part
        run: .ci/run ${{ matrix.part }}
