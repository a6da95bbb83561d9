# shellcheck shell=bash
# Installs each tool into $BENCH_WORK when it is first needed. Needs python3 and micromamba.

BENCH=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
BENCH_WORK=$(realpath -m "${BENCH_WORK:-$BENCH/../target/bench}")
export BENCH_WORK

# once NAME COMMAND...: runs COMMAND to make $BENCH_WORK/NAME, unless it has succeeded before.
once() {
  local folder=$BENCH_WORK/$1
  if [ "$(cat "$folder/made-by" 2>/dev/null)" != "${*:2}" ]; then
    echo "Installing $1" >&2
    rm -rf "$folder" && mkdir -p "$BENCH_WORK"
    "$2" "$folder" "${@:3}" >&2
    echo "${*:2}" >"$folder/made-by"
  fi
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}

from_conda() {
  micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
}

# from_crates FOLDER CRATE@VERSION...: unpacks crates, for the C sources they ship, into FOLDER/vendor.
from_crates() {
  mkdir -p "$1/src" && : >"$1/src/lib.rs"
  printf '[workspace]\n[package]\nname = "sources"\nedition = "2024"\n' >"$1/Cargo.toml"
  (cd "$1" && cargo add -q "${@:2}" && cargo vendor -q >/dev/null)
}

# from_npm FOLDER PACKAGE@VERSION: unpacks one package into FOLDER/package.
from_npm() {
  mkdir -p "$1"
  tar -xzf "$1/$(PATH=$BENCH_WORK/v8/bin:$PATH npm pack --loglevel error --pack-destination "$1" "$2")" -C "$1"
}

WASMTIME=wasmtime==51.0.0
need_python() { once python from_pypi "$WASMTIME" matplotlib pyelftools; }
need_v8() { once v8 from_conda nodejs=26; }
