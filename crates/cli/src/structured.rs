//! `sheerleg compile --emit wasm` and `--emit wgsl`.

use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sheerleg::structured::wasm;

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
    buffers: Option<Vec<u32>>,
    /// With --emit wgsl: the invocations in a workgroup [default: 64]
    #[cfg(feature = "wgsl")]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = shader::workgroup_size, requires = "emit")]
    workgroup_size: Option<[u32; 3]>,
}

pub fn wasm(input: &Input, args: &Args, threads: Option<NonZero<usize>>, destination: &Path) -> Result<()> {
    let bytes = match input.source()? {
        Source::Wasm(bytes) => {
            ensure!(args.memory_pages.is_none(), "{}: WebAssembly keeps its own memory size", input.name);
            sheerleg_wasm::rewrite_on_threads(&bytes, threads).context(input.name.clone())?
        }
        Source::Ir(module) => {
            let mut options = wasm::Options::default();
            options.memory_pages = args.memory_pages.unwrap_or(options.memory_pages);
            wasm::write(&module, &options).context(input.name.clone())?
        }
    };
    output::save_bytes(destination, &bytes)
}

#[cfg(feature = "wgsl")]
pub mod shader {
    use std::collections::HashSet;
    use std::num::NonZero;
    use std::path::Path;

    use anyhow::{Context, Result, bail, ensure};
    use sheerleg::structured::wgsl::{self, Options};
    use sheerleg::{FuncId, Module, Op};

    use super::Args;
    use crate::input::{Input, Source, find_in_ir};
    use crate::output;

    pub fn wgsl(input: &Input, function: Option<&str>, args: &Args, destination: &Path) -> Result<()> {
        let Source::Ir(module) = input.source()? else {
            bail!("{}: a shader is made from IR (.sir), not from WebAssembly", input.name)
        };
        let kernel = match function {
            Some(name) => find_in_ir(&module, name).ok_or_else(|| input.no_function(name))?,
            None => only_root(&module).with_context(|| format!("{}: name the kernel with --function", input.name))?,
        };
        let default = Options::default();
        let options = Options {
            buffer_starts: args.buffers.clone().unwrap_or(default.buffer_starts),
            workgroup_size: args.workgroup_size.unwrap_or(default.workgroup_size),
        };
        output::save(destination, wgsl::write(&module, kernel, &options).context(input.name.clone())?)
    }

    /// The function that no other calls, if there is just one.
    fn only_root(module: &Module) -> Option<FuncId> {
        let (mut roots, mut callees) = (Vec::new(), HashSet::new());
        for (id, body) in module.iter().filter_map(|(id, declared)| Some((id, declared.body()?))) {
            let calls = body.nodes().iter().filter(|node| matches!(node.op, Op::Call | Op::TailCall));
            callees.extend(calls.map(|call| call.callee()).filter(|&callee| callee != id));
            roots.push(id);
        }
        roots.retain(|id| !callees.contains(id));
        roots.pop().filter(|_| roots.is_empty())
    }

    pub fn workgroup_size(text: &str) -> Result<[u32; 3]> {
        let sizes = text.split(',').map(|size| size.trim().parse()).collect::<Result<Vec<NonZero<u32>>, _>>()?;
        ensure!(sizes.len() <= 3, "a workgroup has three dimensions");
        Ok([0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |size| size.get())))
    }
}
