name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  golden:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test -short ./...
        env:
          CA_SANDBOX_TEST_LONG: "1"

  # Of the hosted runners, only the Linux ones have an engine for Linux containers.
  live:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: gate, steps: "", minutes: 20}
          - {name: long, steps: long, minutes: 120}
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: ${{ matrix.minutes }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test builds an earlier release
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26" # the linter reads no newer one
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run as root, which one long test needs
        run: sudo --preserve-env env "PATH=$PATH" bash .ci/run ${{ matrix.steps }}

  # Every other job uses base images that are made from the runner's programs.
  pulls:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test -timeout 40m -run PulledImages ./internal/test/live/images
        env:
          CA_SANDBOX_TEST_PULLS: "1"
          CA_SANDBOX_REQUIRE_DOCKER: "1"
          CA_SANDBOX_TEST_LONG: "1"

  # Every other test of nixpacks replays recorded plans through a fake.
  nixpacks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: cargo install --locked nixpacks
      - run: go test -timeout 50m -run TestRealNixpacks ./internal/test/live/images
        env:
          CA_SANDBOX_REAL_NIXPACKS: "1"
          CA_SANDBOX_REQUIRE_DOCKER: "1"
          CA_SANDBOX_TEST_LONG: "1"
