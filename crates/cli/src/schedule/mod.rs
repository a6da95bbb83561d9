//! `sheerleg schedule`: places a json-pipeline sea of nodes in blocks.

mod drawing;
mod json;
mod numbering;
mod pipeline;
mod text;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use self::numbering::Numbered;
use crate::input::{Input, Kind};
use crate::output;

/// Schedule a json-pipeline graph by global code motion
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The form of the schedule [default: that of the input]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A graph as JSON or as printable text, or - for standard input
    file: PathBuf,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
pub enum Format {
    Json,
    Text,
    Dot,
}

pub fn main(args: Args) -> Result<()> {
    with_schedule(&Input::read(&args.file)?, |schedule, own_format| {
        output::print_with(|out| write(schedule, args.format.unwrap_or(own_format), out))
    })
}

/// Hands on a file's schedule, which borrows from its text, and its format.
pub fn with_schedule(input: &Input, then: impl FnOnce(&Numbered, Format) -> Result<()>) -> Result<()> {
    let (kind, source) = input.one_of(&[Kind::Json, Kind::Pipeline])?;
    let (pipeline, format) = match kind {
        Kind::Json => (json::read(&source), Format::Json),
        _ => (text::read(&source), Format::Text),
    };
    pipeline.and_then(|pipeline| then(&Numbered::new(&pipeline)?, format)).context(input.name.clone())
}

pub fn write(schedule: &Numbered, format: Format, out: &mut impl Write) -> Result<()> {
    Ok(match format {
        Format::Json => json::write(schedule, out),
        Format::Text => {
            text::check_opcodes(schedule.pipeline)?;
            text::write(schedule, out)
        }
        Format::Dot => drawing::write(schedule, out),
    }?)
}
