//! Any bytes are refused as Lua, or are a program that does the same when interpreted and under stress.

#![no_main]

use sheerleg_lua::{Mode, compile};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let run = |mode| {
        let mut output = Vec::new();
        let (result, _) = compile(source).ok()?.run(mode, &mut output);
        Some((String::from_utf8_lossy(&output).replace("-nan", "nan"), result.map_err(|error| error.to_string())))
    };
    let Some(wanted) = run(Mode::Limited(200)) else { return };
    // A table prints as its address.
    if !wanted.0.contains(": 0x") && !wanted.1.as_ref().is_err_and(|error| error.contains("too many")) {
        assert_eq!(run(Mode::Stress), Some(wanted));
    }
});
