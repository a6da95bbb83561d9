//! A progress bar for long compiles. It shows only on a terminal, and leaves nothing behind.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sheerleg_wasm::{Module, Options, Result};

/// Less code than this compiles in a blink.
const LONG_COMPILE_BYTES: usize = 2 << 20;

/// Compiles a WebAssembly module.
pub fn compile(bytes: &[u8], options: Options) -> Result<Module> {
    let bar = OnceLock::new();
    Module::with_progress(bytes, options, &|compiled, total| {
        if total >= LONG_COMPILE_BYTES {
            bar.get_or_init(|| new_bar(total)).inc(compiled as u64);
        }
    })
}

fn new_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("Compiling {wide_bar} {decimal_bytes} of {decimal_total_bytes}");
    let bar = ProgressBar::new(total as u64).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is valid"))
}
