//! `sheerleg schedule`: places a json-pipeline sea of nodes in blocks.

mod drawing;
mod json;
mod numbering;
mod pipeline;
mod text;

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::input::Input;
use crate::stream;
use numbering::Numbered;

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
enum Format {
    Json,
    Text,
    Dot,
}

pub fn main(args: Args) -> Result<()> {
    let input = Input::read(&args.file)?;
    let source = input.text()?;
    let is_json = source.trim_start().starts_with(['{', '[']);
    let in_file = || input.name.clone();
    let pipeline = if is_json { json::read(&source) } else { text::read(&source) }.with_context(in_file)?;
    let schedule = Numbered::new(&pipeline).with_context(in_file)?;
    match args.format.unwrap_or(if is_json { Format::Json } else { Format::Text }) {
        Format::Json => stream::print(|out| json::write(&schedule, out)),
        Format::Text => {
            text::check_opcodes(&pipeline).with_context(in_file)?;
            stream::print(|out| text::write(&schedule, out))
        }
        Format::Dot => stream::print(|out| drawing::write(&schedule, out)),
    }
}
