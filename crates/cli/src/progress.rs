//! A progress bar for long compiles. It shows only on a terminal, and leaves nothing behind.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};
use sheerleg_wasm::{Module, Options, Result};

/// Less code than this compiles in a blink.
const LONG_COMPILE_BYTES: usize = 2 << 20;

/// A command compiles one module, and `--timeout` may end that from another thread.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Compiles a WebAssembly module.
pub fn compile(bytes: &[u8], options: Options) -> Result<Module> {
    let module = Module::with_progress(bytes, options, &|compiled, total| {
        if total >= LONG_COMPILE_BYTES {
            BAR.get_or_init(|| new_bar(total)).inc(compiled as u64);
        }
    });
    clear();
    module
}

/// Erases the bar for good.
pub fn clear() {
    BAR.get_or_init(ProgressBar::hidden).finish_and_clear();
}

fn new_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("Compiling {wide_bar} {decimal_bytes} of {decimal_total_bytes}");
    ProgressBar::new(total as u64).with_style(style.expect("the template is valid"))
}
