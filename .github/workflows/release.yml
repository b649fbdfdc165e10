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
          # The Linux binaries are static, so they run with any glibc and with musl.
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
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
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TRIPLE"
      - run: pip install "$(grep '^maturin==' .ci/requirements.txt)"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - name: Build the wheel, the archive and the npm package
        run: |
          tags=() program=agent-ctx
          case $RUNNER_OS in
            Linux) tags=(--compatibility manylinux2014 musllinux_1_1) && export CC=musl-gcc ;;
            Windows) program=agent-ctx.exe ;;
          esac
          maturin build --release --target "$TRIPLE" --out target/dist "${tags[@]}"
          python packaging/pack.py platform "$TRIPLE" "target/$TRIPLE/release/$program"
      - name: Run it on an old distribution and on one with musl
        if: runner.os == 'Linux'
        run: |
          for image in centos:7 alpine:3.16; do
            docker run --rm -v "$PWD:/src:ro" "$image" sh -c \
              "cp -r /src/fixtures /tmp && /src/target/$TRIPLE/release/agent-ctx build /tmp/fixtures/billing-api"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      HOME_PAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: target/dist
      - run: python3 packaging/pack.py common "$HOME_PAGE/releases/download/$GITHUB_REF_NAME"
      - name: Package the crate, with the address from which cargo binstall downloads
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          sed -i "/^license = /a repository = \"$HOME_PAGE\"" Cargo.toml
          cargo package --locked --allow-dirty --no-verify
          mv target/package/*.crate target/dist
          (cd target/dist && sha256sum -- *.crate >>SHA256SUMS)
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
