//! `sheerleg wast`.

mod script;
mod values;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use wast::{Wast, parser};

use self::script::Script;
use crate::input::{Input, Kind, wat};
use crate::output;

/// Run WebAssembly test scripts, and count their assertions
#[derive(clap::Args)]
pub struct Args {
    /// Send each module through `compile --emit wasm` first
    #[arg(long)]
    rewrite: bool,
    /// Scripts, folders to search for .wast files, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let mut files = Vec::new();
    for path in args.paths {
        if path == Path::new("-") || !path.is_dir() {
            files.push(path);
            continue;
        }
        let found = scripts_in(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!found.is_empty(), "there is no .wast file in {}", path.display());
        files.extend(found);
    }
    let mut tally = Tally::default();
    for file in files {
        if let Err(error) = run_file(&file, args.rewrite, &mut tally) {
            output::report(format_args!("error: {error:#}"));
            tally.failed += 1;
        }
    }
    output::print(format_args!("{} passed, {} failed\n", tally.passed, tally.failed))?;
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Links to folders are not followed, so the search ends.
fn scripts_in(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut folders, mut scripts) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|extension| extension == "wast") {
                scripts.push(entry.path());
            }
        }
    }
    scripts.sort();
    Ok(scripts)
}

fn run_file(path: &Path, rewrite: bool, tally: &mut Tally) -> Result<()> {
    let input = Input::read(path)?;
    let (_, text) = input.one_of(&[Kind::Wat])?;
    let buffer = wat::buffer(&text).map_err(|error| input.wat_error(&text, &error))?;
    let wast: Wast = parser::parse(&buffer).map_err(|error| input.wat_error(&text, &error))?;
    let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut script = Script::new(rewrite)?;
    for directive in wast.directives {
        let line = line_ends.partition_point(|&end| end < directive.span().offset()) + 1;
        match script.perform(directive) {
            Ok(assertions) => tally.passed += assertions,
            Err(error) => {
                output::report(format_args!("{}:{line}: {error:#}", input.name));
                tally.failed += 1;
            }
        }
    }
    Ok(())
}
