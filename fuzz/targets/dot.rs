//! Any bytes are refused as Graphviz, or go through every analysis and format.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = sheerleg_cli::in_memory::analyse_dot(bytes, None);
});
