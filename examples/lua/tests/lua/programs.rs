//! Whole programs, written and generated.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::*;

/// The programs in a folder, each with the output in its `.expected` file.
fn programs_in(folder: &str) -> Vec<(PathBuf, Outcome)> {
    let paths = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().map(|it| it.unwrap().path());
    let expected =
        |path: &Path| Outcome { output: fs::read_to_string(path.with_extension("expected")).unwrap(), error: None };
    let programs: Vec<_> =
        paths.filter(|it| it.extension().unwrap() == "lua").map(|it| (it.clone(), expected(&it))).collect();
    assert!(!programs.is_empty());
    programs
}

fn check_in_every_mode(folder: &str) {
    for (path, expected) in programs_in(folder) {
        for mode in MODES {
            let (outcome, figure) = run_with_stats(mode, &path);
            assert_eq!(outcome, expected, "{path:?} {mode:?}");
            assert_eq!(figure("compilations") > 0, mode != ["--no-jit"], "{path:?} {mode:?}");
            assert_eq!(figure("forced guard failures") > 0, mode == ["--stress"], "{path:?} {mode:?}");
        }
    }
}

#[test]
fn programs_print_what_is_expected() {
    check_in_every_mode("tests/programs");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_programs_print_what_is_expected() {
    check_in_every_mode("../../../shared/lua");
}

#[test]
#[ignore = "needs lua5.4"]
fn lua_prints_what_is_expected() {
    for (path, expected) in programs_in("tests/programs") {
        assert_eq!(run_reference(&path), expected, "{path:?}");
    }
}

/// `SHEERLEG_SEEDS=17..18` replaces the default.
fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SHEERLEG_SEEDS") else { return default };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

fn check_generated(seeds: Range<u64>, depth: u32, judge: fn(&Path) -> Outcome, modes: &[&[&str]]) {
    let mut finished = 0;
    for seed in seeds.clone() {
        // A program that fails is left behind.
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}-{}.lua", modes.len()));
        fs::write(&path, generate::program(seed, depth)).unwrap();
        let expected = judge(&path);
        for mode in modes {
            let outcome = run(mode, &path);
            assert!(outcome == expected, "{path:?} {mode:?}: errors {:?} and {:?}", outcome.error, expected.error);
        }
        finished += usize::from(expected.error.is_none());
        fs::remove_file(path).unwrap();
    }
    assert!(finished >= seeds.count() / 2, "most programs should run to their end");
}

#[test]
fn generated_programs_agree_with_the_interpreter() {
    check_generated(seeds(0..8), 1, |path| run(MODES[0], path), &MODES[1..]);
}

#[test]
#[ignore = "needs lua5.4"]
fn generated_programs_agree_with_lua() {
    check_generated(seeds(100..200), 2, run_reference, &MODES);
}
