# shellcheck shell=bash

has_library() {
  [[ -d $(rustc --print target-libdir --target "$1") ]]
}

# need_library TRIPLE FOLDER: lets cargo build for a target. Its standard library comes from rustup, or, where there is
# micromamba, from conda-forge with a compiler of its own in FOLDER.
need_library() {
  if ! has_library "$1" && [[ ! -x $2/bin/rustc ]]; then
    if command -v micromamba >/dev/null; then
      micromamba create -qy -p "$2" -c conda-forge rust=1.94.0 "rust-std-$1=1.94.0"
    else
      rustup target add "$1"
    fi
  fi
  has_library "$1" || export PATH=$PATH:$2/bin RUSTC=$2/bin/rustc RUSTDOC=$2/bin/rustdoc
}
