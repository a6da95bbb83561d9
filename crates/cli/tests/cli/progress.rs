//! The progress bar.

use std::process::Command;

use crate::sheerleg;

/// A module of 2 MiB of code that compiles at once: 32 functions of 65,536 `nop`s.
fn long_module() -> Vec<u8> {
    let body = [&[0x82, 0x80, 0x04, 0][..], &[0x01; 1 << 16], &[0x0b]].concat();
    let start = b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x21\x20";
    [&start[..], &[0; 32], &[0x0a, 0xa1, 0x81, 0x80, 0x01, 32], &body.repeat(32)].concat()
}

#[test]
fn a_pipe_gets_no_bar() {
    assert!(sheerleg(&["compile", "-"], long_module()).ok().contains("32 functions"));
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn a_terminal_gets_a_bar_for_long_compiles_alone() {
    let on_terminal = |arguments: &str, module: &[u8]| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.wasm"), module).unwrap();
        let mut script = Command::new("script");
        script.args(["-qec", &format!("\"$SHEERLEG\" {arguments} m.wasm"), "/dev/null"]).current_dir(&folder);
        let output = script.env("SHEERLEG", env!("CARGO_BIN_EXE_sheerleg")).env("TERM", "xterm").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for arguments in ["compile --threads 1", "compile --threads 2", "run"] {
        let shown = on_terminal(arguments, &long_module());
        let (before, after) = shown.rsplit_once("\x1b[2K").expect("the line is erased");
        assert!(before.contains("Compiling") && before.contains("of 2.10 MB"), "{shown:?}");
        assert!(!after.contains("Compiling"), "{shown:?}");
    }
    assert!(!on_terminal("compile", b"\0asm\x01\0\0\0").contains("Compiling"));
}
