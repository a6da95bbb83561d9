//! Any bytes are refused as a module, or are valid and behave as under wasmi.

#![no_main]

use sheerleg_differential::{Route, compare};
use sheerleg_wasm::{Error, Module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Module::new(bytes) {
        Ok(_) => {
            wasmparser::validate(bytes).unwrap();
            compare(bytes, if bytes.len().is_multiple_of(4) { Route::Rewritten } else { Route::Direct }, 0);
        }
        Err(Error::Invalid { .. } | Error::Unsupported { .. } | Error::Limit(_)) => {}
        Err(other) => panic!("{other}"),
    }
});
