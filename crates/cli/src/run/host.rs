//! What a WebAssembly guest is given.

use anyhow::Result;
#[cfg(target_os = "linux")]
use sheerleg_wasm::wasi::Wasi;
use sheerleg_wasm::{Linker, Store};

use super::Args;

#[cfg(target_os = "linux")]
pub(super) fn prepare(args: &Args) -> Result<(Store<Wasi>, Linker<Wasi>)> {
    let program = args.path().file_name().unwrap_or_default();
    let mut wasi = Wasi::builder().inherit_stdio().args([program]).args(args.guest_args());
    for dir in &args.dir {
        let (host, guest) = dir.split_once("::").unwrap_or((dir, dir));
        wasi = wasi.dir(host, guest);
    }
    for variable in &args.env {
        if let Some((name, value)) = variable.split_once('=') {
            wasi = wasi.env(name, value);
        } else if let Some(value) = std::env::var_os(variable) {
            wasi = wasi.env(variable, value);
        }
    }
    let mut linker = Linker::new();
    linker.wasi(|wasi| wasi);
    Ok((Store::new(wasi.build()?), linker))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prepare(_: &Args) -> Result<(Store, Linker<()>)> {
    anyhow::bail!("WebAssembly runs only on Linux, and this is {}", std::env::consts::OS)
}
