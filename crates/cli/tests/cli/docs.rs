//! The samples of the README, the manual and `--help`. Each must be of a kind that something runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{ROOT, SHEERLEG, finish, sheerleg, shell};

/// The programs that every machine has. A transcript that starts another runs in an ignored test.
const BASIC_PROGRAMS: [&str; 10] = ["sheerleg", "cat", "cut", "echo", "grep", "head", "mkdir", "printf", "tail", "wc"];

/// How the commands begin that start benchmarks, fuzzing or CI itself.
const EXEMPT: [&str; 7] = [
    "bench/",
    "cargo run --release --manifest-path bench/",
    "fuzz/",
    "cargo fuzz ",
    "SHEERLEG_SEEDS=",
    "SHEERLEG_SOAK_SECONDS=",
    ".ci/",
];

struct Sample {
    /// Empty for an indented block.
    language: String,
    text: String,
}

#[derive(Debug, PartialEq)]
enum Runner {
    /// `sheerleg-docs` makes it a doctest.
    Rustdoc,
    Compiler,
    Cargo,
    Shell,
    ShellWithTools,
    Ci,
    /// A synopsis, a diagram, or a command that is exempt.
    NotNeeded,
}

fn pages() -> impl Iterator<Item = (PathBuf, Vec<Sample>)> {
    let manual = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let read = |path: PathBuf| (path.file_name().unwrap().into(), samples(&fs::read_to_string(path).unwrap()));
    pages.chain([Path::new(ROOT).join("README.md")]).map(read)
}

fn samples(page: &str) -> Vec<Sample> {
    let (mut events, mut samples) = (Parser::new_ext(page, Options::ENABLE_TABLES), Vec::new());
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(kind)) = event {
            let language = if let CodeBlockKind::Fenced(language) = kind { language.into() } else { String::new() };
            let inside = events.by_ref().take_while(|event| *event != Event::End(TagEnd::CodeBlock));
            let text =
                inside.filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None });
            samples.push(Sample { language, text: text.collect() });
        }
    }
    samples
}

impl Sample {
    fn runner(&self) -> Option<Runner> {
        let lines = || self.text.lines().map(|line| line.split(" #").next().unwrap().trim());
        match &*self.language {
            "rust" => Some(Runner::Rustdoc),
            "sir" | "wat" => Some(Runner::Compiler),
            "toml" => self.text.starts_with("[dependencies]").then_some(Runner::Cargo),
            "text" => {
                lines().all(|line| !line.starts_with("$ ") && !line.starts_with("cargo ")).then_some(Runner::NotNeeded)
            }
            "" if self.text.starts_with("$ ") => {
                let steps =
                    self.transcript().flat_map(|(command, _)| command.split(" | ").flat_map(|it| it.split(" && ")));
                let is_basic = steps.map(|step| step.split(' ').next().unwrap()).all(|it| BASIC_PROGRAMS.contains(&it));
                Some(if is_basic { Runner::Shell } else { Runner::ShellWithTools })
            }
            "" => {
                let ci = fs::read_to_string(Path::new(ROOT).join(".ci/run")).unwrap();
                let is_step = |line: &str| ci.lines().any(|step| step.trim().strip_prefix("step ") == Some(line));
                let is_exempt =
                    |line: &str| EXEMPT.iter().any(|start| line.rsplit(" && ").next().unwrap().starts_with(start));
                let mut commands = lines().filter(|line| !is_exempt(line)).peekable();
                if commands.peek().is_none() {
                    Some(Runner::NotNeeded)
                } else {
                    commands.all(is_step).then_some(Runner::Ci)
                }
            }
            _ => None,
        }
    }

    /// Each command, and the lines that it prints.
    fn transcript(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        self.text["$ ".len()..].split("\n$ ").map(|part| (part.lines().next().unwrap(), part.lines().skip(1).collect()))
    }
}

/// Whether the lines are those shown, where `...` stands for any lines, or for a part of one.
fn agrees(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|skipped| agrees(rest, &printed[skipped..])),
        ([line, rest @ ..], [first, others @ ..]) => {
            let fits = |(start, end)| first.strip_prefix(start).is_some_and(|rest: &str| rest.ends_with(end));
            line.split_once("...").map_or(line == first, fits) && agrees(rest, others)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}

/// A folder in which `examples/` is the repository's, and where commands may write.
fn playground() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
    folder
}

/// A command must print what is shown, on either stream, and may fail only if that is an error or a trap.
fn check_transcripts(runners: &[Runner]) {
    let path = env::var("PATH").unwrap();
    let path = format!("{}:{path}", Path::new(SHEERLEG).parent().unwrap().display());
    let mut count = 0;
    for (page, samples) in pages() {
        let folder = playground();
        let chosen = samples.iter().filter(|sample| sample.runner().is_some_and(|runner| runners.contains(&runner)));
        for (command, shown) in chosen.flat_map(Sample::transcript) {
            let mut shell = shell(&format!("exec 2>&1; {command}"));
            let ran = finish(shell.current_dir(&folder).env("PATH", &path).env_remove("DEBUGINFOD_URLS"), b"");
            let fails = shown.iter().any(|line| line.starts_with("error: ") || line.starts_with("trap: "));
            let printed: Vec<_> = ran.stdout.lines().collect();
            let is_true = (ran.status != Some(0)) == fails && agrees(&shown, &printed);
            assert!(is_true, "{page:?}: `{command}` ended with {:?} after\n{}", ran.status, ran.stdout);
            count += 1;
        }
    }
    assert!(count > 0);
}

fn samples_for(runner: Runner) -> Vec<(PathBuf, String)> {
    let all = pages().flat_map(|(page, samples)| samples.into_iter().map(move |sample| (page.clone(), sample)));
    let chosen = all.filter(|(_, sample)| sample.runner().as_ref() == Some(&runner));
    let chosen: Vec<_> = chosen.map(|(page, sample)| (page, sample.text)).collect();
    assert!(!chosen.is_empty());
    chosen
}

#[test]
fn something_runs_every_sample() {
    let mut orphans = String::new();
    for (page, samples) in pages() {
        for sample in samples.iter().filter(|sample| sample.runner().is_none()) {
            orphans += &format!("{page:?}:\n{}\n", sample.text);
        }
    }
    assert!(
        orphans.is_empty(),
        "nothing runs these; write `$ ` before a command, or make it a step of .ci/run\n{orphans}"
    );
}

#[test]
fn a_sample_that_nothing_runs_is_noticed() {
    for (page, runner) in [
        ("    sheerleg run program.wasm", None),
        ("- A list\n\n      cargo test --nothing", None),
        ("    .ci/run\n    cargo test --nothing", None),
        ("```rust,ignore\nloop {}\n```", None),
        ("    cargo run -- bench/input", None),
        ("```sh\nls\n```", None),
        ("```text\n$ ls\n```", None),
        ("    cargo test --workspace    # all of them", Some(Runner::Ci)),
        ("    $ echo | sheerleg run -", Some(Runner::Shell)),
        ("    $ sheerleg --help | dot", Some(Runner::ShellWithTools)),
    ] {
        assert_eq!(samples(page)[0].runner(), runner, "{page}");
    }
    assert!(agrees(&["a", "...", "d..."], &["a", "b", "c", "de"]));
    assert!(!agrees(&["a"], &["a", "b"]) && !agrees(&["...", "b"], &["b", "c"]) && !agrees(&["a..."], &["b"]));
}

#[test]
fn programs_compile() {
    for (page, text) in samples_for(Runner::Compiler) {
        let ran = sheerleg(&["compile", "--check-allocation", "-"], text);
        assert_eq!(ran.status, Some(0), "{page:?}: {ran:?}");
    }
}

/// The reader's crate lies beside a checkout named `sheerleg`.
#[test]
fn dependencies_resolve() {
    for (page, text) in samples_for(Runner::Cargo) {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(ROOT, folder.path().join("sheerleg")).unwrap();
        let script = r#""$CARGO" new -q --vcs none reader && cd reader && tail -n +2 >>Cargo.toml &&
            cp ../sheerleg/Cargo.lock . && "$CARGO" tree -q --offline --edges normal"#;
        let ran = finish(shell(script).current_dir(&folder).env("CARGO", env!("CARGO")), text.as_bytes());
        assert!(ran.stdout.contains("sheerleg-native"), "{page:?}: {ran:?}");
    }
}

#[test]
fn transcripts_are_true() {
    check_transcripts(&[Runner::Shell]);
}

#[test]
#[ignore = "needs cc, gdb, perf and graphviz"]
fn transcripts_with_other_tools_are_true() {
    check_transcripts(&[Runner::Shell, Runner::ShellWithTools]);
}

#[test]
fn the_examples_in_each_help_work() {
    let folder = playground();
    let run = |command: &str| finish(shell(command).current_dir(&folder), b"");
    for subcommand in ["", "run", "compile", "wast", "schedule", "cfg"] {
        let help = run(&format!("sheerleg {subcommand} --help")).ok();
        let examples = help.split_once("Examples:\n").expect(subcommand).1.lines();
        let examples: Vec<_> = examples.map_while(|line| line.strip_prefix("  ")).collect();
        assert!(
            examples.len() >= 2 && examples.iter().all(|example| example.contains(&format!("sheerleg {subcommand}")))
        );
        for example in examples {
            let ran = run(example);
            assert_eq!(ran.status, Some(0), "{example}: {ran:?}");
        }
    }
}
