#!/bin/sh
# Builds the Rust library, from the folder `src`. Arguments go to cargo.
set -e
PATH="$PATH:$HOME/.cargo/bin"
if ! cargo --version || ! rustc --version; then
  echo "hazbayes needs cargo and rustc, 1.95 or later, on the PATH" >&2
  exit 1
fi
# A source package brings its crates, and touches neither the network nor the user's home.
if [ -f rust/vendor.tar.xz ]; then
  tar -xJf rust/vendor.tar.xz -C rust
  CARGO_HOME="$(pwd)/rust/vendor/.home"
  export CARGO_HOME
  set -- "$@" --offline --locked --jobs 2 \
    --config 'source.crates-io.replace-with="bundled"' \
    --config 'source.bundled.directory="rust/vendor"'
fi
cargo build --manifest-path rust/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-rust/target}" "$@"
