name: Test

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
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:bookworm
      options: --privileged --init # the sandbox makes namespaces, and some tests orphan processes
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2 # with which .ci/run installs himalaya and actionlint
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Install system packages, then make test
        run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # With CI=true a skip fails, and here the tests of systemd and bubblewrap must be skipped.
      - run: CI=false make test
