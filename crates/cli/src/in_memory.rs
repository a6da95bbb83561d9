//! Commands on bytes in memory, for fuzzers.

use anyhow::Result;
use clap::ValueEnum;

use crate::input::Input;
use crate::{cfg, schedule};

/// Reads DOT as `sheerleg cfg` does, and gives what it prints for each analysis in each format.
pub fn analyse_dot(bytes: &[u8], function: Option<&str>) -> Result<Vec<u8>> {
    let graph = cfg::dot::read::read(&input(bytes).text()?, function)?.with_roots(&[])?;
    let mut printed = Vec::new();
    for &analysis in cfg::Analysis::value_variants() {
        for &format in cfg::Format::value_variants() {
            cfg::write(&graph, analysis, format, &mut printed)?;
        }
    }
    Ok(printed)
}

/// Reads either form of json-pipeline as `sheerleg schedule` does, and gives what it prints in each format.
pub fn schedule(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut printed = Vec::new();
    schedule::with_schedule(&input(bytes), |schedule, _| {
        schedule::Format::value_variants()
            .iter()
            .try_for_each(|&format| schedule::write(schedule, format, &mut printed))
    })?;
    Ok(printed)
}

fn input(bytes: &[u8]) -> Input {
    Input { name: "<memory>".into(), bytes: bytes.into(), budget: None }
}
