name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always
  # Pinned, since each release of clippy brings new lints.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  rust:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal -c clippy -c rustfmt
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  engines:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # Cargo cannot install from a shallow clone.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal -c clippy -c rustfmt
      - run: sudo apt-get update && sudo apt-get install -y ripgrep
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7 && echo "$HOME/go/bin" >>"$GITHUB_PATH"
      # The engines run offline in a network namespace, which Ubuntu denies to ordinary users.
      - name: Allow unprivileged user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
        env:
          AGENT_CTX_REQUIRE_ENGINES: 1
      - run: bash .ci/run install packages
