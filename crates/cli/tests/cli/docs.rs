//! The samples of the README, the manual and `--help` that are not Rust. `sheerleg-docs` runs those that are.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{ROOT, Ran, command, finish, sheerleg};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain([Path::new(ROOT).join("README.md")]).map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and text.
fn fenced(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")))
}

/// A folder in which `examples/` is the repository's, and where commands may write.
fn playground() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
    folder
}

fn run_in(folder: &Path, arguments: &str) -> Ran {
    finish(command(&arguments.split_whitespace().collect::<Vec<_>>()).current_dir(folder), b"")
}

#[test]
fn no_rust_sample_escapes_the_tests() {
    for (path, page) in pages() {
        for (language, _) in fenced(&page) {
            let is_skipped = language.contains("ignore") || language.contains("no_run");
            assert!(!is_skipped && !language.is_empty(), "{path:?} has a block marked `{language}`");
        }
    }
}

#[test]
fn ir_samples_compile() {
    let mut count = 0;
    for (path, page) in pages() {
        for (_, text) in fenced(&page).filter(|&(language, _)| language == "sir" || language == "wat") {
            let ran = sheerleg(&["compile", "--check-allocation", "-"], text);
            assert_eq!(ran.status, Some(0), "{path:?}: {ran:?}");
            count += 1;
        }
    }
    assert!(count > 0);
}

/// An indented `$ sheerleg` line must succeed and print the indented lines that follow it, up to any `...`.
#[test]
fn transcripts_are_true() {
    let mut count = 0;
    for (path, page) in pages() {
        let folder = playground();
        for transcript in page.split("\n    $ sheerleg ").skip(1) {
            let (arguments, rest) = transcript.split_once('\n').unwrap_or((transcript, ""));
            let shown = rest.lines().map_while(|line| line.strip_prefix("    ").filter(|line| !line.starts_with("$ ")));
            let shown: String = shown.flat_map(|line| [line, "\n"]).collect();
            let printed = run_in(folder.path(), arguments).ok();
            let agrees = shown.strip_suffix("...\n").map_or(printed == shown, |start| printed.starts_with(start));
            assert!(agrees, "{path:?}: `{arguments}` printed\n{printed}");
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn the_examples_in_each_help_work() {
    let folder = playground();
    for subcommand in ["", "run", "compile", "wast", "schedule", "cfg"] {
        let help = run_in(folder.path(), &format!("{subcommand} --help")).ok();
        let examples = help.split_once("Examples:\n").expect(subcommand).1.lines();
        let examples: Vec<_> = examples.map_while(|line| line.strip_prefix("  sheerleg ")).collect();
        assert!(examples.len() >= 2 && examples.iter().all(|example| example.starts_with(subcommand)));
        for example in examples {
            // The others name files that only the reader has, and must get as far as looking for them.
            let is_whole = example.contains("examples/") || example.ends_with("--help");
            let ran = run_in(folder.path(), example);
            assert_eq!(ran.status, Some(if is_whole { 0 } else { 1 }), "{example}: {ran:?}");
        }
    }
}
