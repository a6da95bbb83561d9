//! `sheerleg cfg`: analyses a control-flow graph.

mod dominance;
pub mod dot;
mod drawing;
mod graph;
mod loops;
mod program;
mod regions;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sheerleg_flow::{Dominators, PostDominators, Regions};

use self::graph::Cfg;
use crate::input::{Input, Kind};
use crate::{limits, output};

/// Show the dominators, loops or regions of a control-flow graph
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The analysis
    #[arg(long, value_enum)]
    show: Analysis,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// An entry; may be repeated [default: the nodes with no predecessor, or else the first]
    #[arg(long = "root", value_name = "NODE")]
    roots: Vec<String>,
    /// The function to analyse, in a file that has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// A Graphviz, .wasm, .wat or .sir file, or - for standard input
    file: PathBuf,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
pub enum Analysis {
    Dominators,
    PostDominators,
    Frontiers,
    Loops,
    Regions,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
pub enum Format {
    Text,
    Json,
    Dot,
}

pub fn main(args: Args) -> Result<()> {
    let (input, function) = (Input::read(&args.file)?, args.function.as_deref());
    let cfg = match input.one_of(&[Kind::Dot, Kind::Wasm, Kind::Wat, Kind::Ir])? {
        (Kind::Dot, text) => dot::read::read(&text, function).context(input.name.clone())?,
        _ => program::read(&input, function)?,
    };
    let cfg = cfg.with_roots(&args.roots).context(input.name)?;
    output::print_with(|out| write(&cfg, args.show, args.format, out))
}

pub fn write(cfg: &Cfg, analysis: Analysis, format: Format, out: &mut impl Write) -> Result<()> {
    let dominators = || Dominators::of(cfg, &cfg.roots);
    Ok(match analysis {
        Analysis::Dominators => dominance::write_tree(cfg, &dominators(), format, out),
        Analysis::PostDominators => dominance::write_tree(cfg, PostDominators::of(cfg).tree(), format, out),
        Analysis::Frontiers => {
            dominance::write_frontiers(cfg, &limits::frontiers(&cfg.walk, &dominators())?, format, out)
        }
        Analysis::Loops => loops::write(cfg, format, out),
        Analysis::Regions => {
            let regions = Regions::of(cfg, &cfg.roots);
            if let Format::Json = format {
                limits::check_exits(&regions, cfg.blocks.len())?;
            }
            regions::write(cfg, &regions, format, out)
        }
    }?)
}

/// Indents text by its depth, up to a limit that keeps a deep nest's size linear.
fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(40))
}
