//! Whole programs, written and generated.

use std::fs;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use sheerleg_testing::{for_each_seed, seeds};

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

fn check(path: &Path, expected: &Outcome, mode: &[&str]) {
    let (outcome, figure) = run_with_stats(mode, path);
    assert_eq!(&outcome, expected, "{path:?} {mode:?}");
    assert_eq!(figure("compilations") > 0, mode != ["--no-jit"], "{path:?} {mode:?}");
    assert_eq!(figure("forced guard failures") > 0, mode == ["--stress"], "{path:?} {mode:?}");
}

#[test]
fn programs_print_what_is_expected() {
    for (path, expected) in programs_in("tests/programs") {
        MODES.into_iter().for_each(|mode| check(&path, &expected, mode));
    }
}

/// Under stress they fail hundreds of millions of guards, so here they do less work.
#[test]
#[ignore = "needs ../shared"]
fn shared_programs_print_what_is_expected() {
    #[rustfmt::skip]
    const SMALLER: &[(&str, &str)] = &[
        ("fib(36)", "fib(24)"), ("-400, 399", "-1, 1"), ("(260", "(24"), ("15000000", "45000"), ("5000000", "15000"),
        ("10000000", "30000"), ("tree(16)", "tree(10)"), ("1, 300", "1, 3"),
    ];
    for (path, expected) in programs_in("../../../shared/lua") {
        MODES[..2].iter().for_each(|mode| check(&path, &expected, mode));
        let source = fs::read_to_string(&path).unwrap();
        let smaller = file(SMALLER.iter().fold(source, |source, (large, small)| source.replace(large, small)));
        check(smaller.path(), &run(MODES[0], smaller.path()), MODES[2]);
    }
}

#[test]
#[ignore = "needs lua5.4"]
fn lua_prints_what_is_expected() {
    for (path, expected) in programs_in("tests/programs") {
        assert_eq!(run_reference(&path), expected, "{path:?}");
    }
}

fn check_generated(count: u64, depth: u32, judge: fn(&Path) -> Outcome, modes: &[&[&str]]) {
    let failing = AtomicUsize::new(0);
    for_each_seed(count, |seed| {
        // A program on which they differ is left behind.
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}-{depth}.lua"));
        fs::write(&path, generate::program(seed, depth)).unwrap();
        let expected = judge(&path);
        for mode in modes {
            let outcome = run(mode, &path);
            assert!(outcome == expected, "{path:?} {mode:?}: errors {:?} and {:?}", outcome.error, expected.error);
        }
        failing.fetch_add(usize::from(expected.error.is_some()), Ordering::Relaxed);
        fs::remove_file(path).unwrap();
    });
    // A few seeds, as a campaign picks them, may all end in errors by chance.
    let is_usual = seeds(count) == (0..count);
    assert!(!is_usual || failing.into_inner() <= count as usize / 2 + 1, "most programs should run to their end");
}

#[test]
fn generated_programs_agree_with_the_interpreter() {
    check_generated(8, 1, |path| run(MODES[0], path), &MODES[1..]);
}

#[test]
#[ignore = "needs lua5.4"]
fn generated_programs_agree_with_lua() {
    check_generated(20, 2, run_reference, &MODES);
}
