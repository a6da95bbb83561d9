//! Any bytes are refused as a pipeline in either form, or are scheduled and written in every format.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = sheerleg_cli::in_memory::schedule(bytes);
});
