//! The input steers wasm-smith, and its module must behave as under wasmi.

#![no_main]

use sheerleg_differential::{Route, compare, smith_module};

libfuzzer_sys::fuzz_target!(|entropy: &[u8]| {
    if let Some(module) = smith_module(entropy) {
        compare(&module, if entropy[0] & 4 == 0 { Route::Direct } else { Route::Rewritten }, entropy[0].into());
    }
});
