//! `--emit wgsl`.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sheerleg::structured::wgsl::{self, Options};
use sheerleg::{FuncId, Module, Op};

use super::structured::Args;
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
