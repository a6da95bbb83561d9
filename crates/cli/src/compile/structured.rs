//! `--emit wasm`, and the options of both targets without goto.

use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sheerleg::structured::wasm;

use super::Emit;
use crate::input::{Input, Source};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// With --emit wasm from IR: the memory's size, in pages of 64 KiB [default: 16]
    #[arg(long, value_name = "N", requires = "emit")]
    memory_pages: Option<u16>,
    /// With --emit wgsl: the address at which each storage buffer starts [default: 0]
    #[cfg(feature = "wgsl")]
    #[arg(long, value_name = "0,N,...", value_delimiter = ',', requires = "emit")]
    pub buffers: Option<Vec<u32>>,
    /// With --emit wgsl: the invocations in a workgroup [default: 64]
    #[cfg(feature = "wgsl")]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = super::shader::workgroup_size, requires = "emit")]
    pub workgroup_size: Option<[u32; 3]>,
}

impl Args {
    /// Refuses an option that this output would ignore.
    pub(super) fn check(&self, emit: Option<Emit>) -> Result<()> {
        ensure!(self.memory_pages.is_none() || emit == Some(Emit::Wasm), "--memory-pages is for --emit wasm");
        #[cfg(feature = "wgsl")]
        ensure!(
            self.buffers.is_none() && self.workgroup_size.is_none() || emit == Some(Emit::Wgsl),
            "--buffers and --workgroup-size are for --emit wgsl"
        );
        Ok(())
    }
}

pub fn wasm(input: &Input, args: &Args, threads: Option<NonZero<usize>>, destination: &Path) -> Result<()> {
    let bytes = match input.source()? {
        Source::Wasm(bytes) => {
            ensure!(args.memory_pages.is_none(), "{}: WebAssembly keeps its own memory size", input.name);
            sheerleg_wasm::rewrite_within(&bytes, threads, input.budget_for(&bytes)).context(input.name.clone())?
        }
        Source::Ir(module) => {
            let mut options = wasm::Options::default();
            options.memory_pages = args.memory_pages.unwrap_or(options.memory_pages);
            wasm::write(&module, &options).context(input.name.clone())?
        }
    };
    output::save_bytes(destination, &bytes)
}
