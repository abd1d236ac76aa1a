# For a tag such as v0.2.0: builds and tries the command, the wheels and the R package on each
# platform, and attaches them to a draft release. Run by hand, it only builds and tries them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  command:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace
      - name: Build and pack
        run: |
          name="hazbayes-$(rustc --print host-tuple)"
          cargo install --locked --no-track --path crates/hazbayes-cli --root "$name"
          cp README.md LICENSE-* "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.os }}
          path: hazbayes-*.tar.gz

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          manylinux: auto
          args: --release --locked --manifest-path bindings/python/Cargo.toml --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          hazbayes data veteran > veteran.csv
          hazbayes fit veteran.csv --formula 'Surv(time, status) ~ karno' --out veteran.fit
          python -c "import hazbayes; print(hazbayes.load('veteran.fit').check(hazbayes.example('veteran')))"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  r-source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-r@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: R CMD build bindings/r
      - run: tar -tf hazbayes_*.tar.gz hazbayes/src/rust/vendor.tar.xz
      - uses: actions/upload-artifact@v4
        with:
          name: r-source
          path: hazbayes_*.tar.gz

  r-install:
    needs: r-source
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: r-source
      - uses: r-lib/actions/setup-r@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: rustup target add x86_64-pc-windows-gnu
        if: runner.os == 'Windows'
      - run: R CMD INSTALL hazbayes_*.tar.gz
      - run: Rscript -e 'library(hazbayes); example(check_fit)'

  release:
    if: github.ref_type == 'tag'
    needs: [command, wheel, r-install]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
