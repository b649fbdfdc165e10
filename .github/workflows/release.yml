name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # Cargo cannot install from a shallow clone.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal -c clippy -c rustfmt
      - name: Refuse a tag that is not Cargo's version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, and Cargo.toml has the version $version"
            exit 1
          fi
      - run: bash .ci/run rust install

  build:
    needs: verify
    strategy:
      matrix:
        include:
          - {os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-latest, target: x86_64-apple-darwin}
          - {os: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TRIPLE"
      - run: cargo build --release --locked --target "$TRIPLE"
      - name: Pack the binary
        run: |
          name=agent-ctx-$GITHUB_REF_NAME-$TRIPLE
          mkdir dist "$name"
          cp LICENSE README.md "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TRIPLE/release/agent-ctx.exe" "$name"
            7z a "dist/$name.zip" "$name"
          else
            cp "target/$TRIPLE/release/agent-ctx" "$name"
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum agent-ctx-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes agent-ctx-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
