//! The specification's tests and real programs, which are other people's work and live outside the repository.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{ROOT, finish, sheerleg, shell};

pub fn programs() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join("../shared/corpus/programs")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wasm"));
    assert!(paths.len() >= 8, "{paths:?}");
    paths
}

#[test]
#[ignore = "needs ../shared"]
fn the_specification_passes() {
    assert_eq!(sheerleg(&["wast", "../shared/wasm-spec"], "").ok(), "52350 passed, 0 failed\n");
}

#[test]
#[ignore = "needs ../shared"]
fn each_program_prints_what_it_should() {
    for path in programs() {
        let expected = fs::read_to_string(path.with_extension("expected")).unwrap();
        assert_eq!(sheerleg(&["run", path.to_str().unwrap()], "").ok(), expected, "{path:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn each_program_passes_the_allocation_checker() {
    for path in programs() {
        assert!(
            sheerleg(&["compile", "--check-allocation", path.to_str().unwrap()], "").ok().contains("bytes of code")
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_code_does_not_depend_on_the_number_of_threads() {
    let listing = |threads| {
        let text =
            sheerleg(&["compile", "--emit", "asm", "--threads", threads, "../shared/corpus/programs/lua.wasm"], "");
        text.ok()
    };
    assert!(listing("1") == listing("4"));
}

#[test]
#[ignore = "needs ../shared"]
fn wasi_programs_print_what_they_do_on_linux() {
    let cases = Path::new(ROOT).join("../shared/cases/wasi");
    for (name, script) in [
        ("wasi-paths", r#"sheerleg run --dir . "$1""#),
        ("wasi-stdin-file", r#"printf 0123456789 >input; sheerleg run "$1" <input"#),
        // The program holds the other end itself, so no input ever comes.
        ("wasi-stdin-poll", r#"mkfifo input; sheerleg run "$1" <>input"#),
    ] {
        let (path, folder) = (cases.join(name), tempfile::tempdir().unwrap());
        let printed = finish(shell(script).arg(path.with_extension("wasm")).current_dir(&folder), b"").ok();
        assert_eq!(printed, fs::read_to_string(path.with_extension("expected")).unwrap(), "{name}");
    }
}
