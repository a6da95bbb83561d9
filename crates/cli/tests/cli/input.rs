use std::fs;

use crate::{ADD_SIR, ADD_WAT, sheerleg};

#[test]
fn text_is_read_as_people_save_it() {
    for text in [ADD_WAT, ADD_SIR] {
        let windows = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n").replace("  ", "\t"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.as_bytes(), &wide, text.trim_end().as_bytes()] {
            assert_eq!(sheerleg(&["run", "--invoke", "add", "-", "40", "2"], bytes).ok(), "42\n");
        }
    }
}

#[test]
fn a_comment_may_hold_any_character() {
    let wat = format!(";; \0 \u{202e} é\n{ADD_WAT}");
    assert_eq!(sheerleg(&["run", "--invoke", "add", "-", "40", "2"], wat).ok(), "42\n");
}

#[test]
fn content_decides_the_kind_of_file() {
    let folder = tempfile::tempdir().unwrap();
    let binary = b"\0asm\x01\0\0\0\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x07\x0a\x01\x06_start\0\0\x0a\x06\x01\x04\0\x41\x09\x0b";
    let (wat, sir) =
        (br#"(func (export "_start") (result i32) i32.const 9)"#, b"sir 1\nfunction main() -> i32 {\n return 9\n}");
    for name in ["a.wasm", "a.wat", "a.sir", "größe"] {
        for bytes in [&binary[..], wat, sir] {
            let path = folder.path().join(name);
            fs::write(&path, bytes).unwrap();
            assert_eq!(sheerleg(&["run", path.to_str().unwrap()], "").ok(), "9\n", "{name}");
        }
    }
}

#[test]
fn each_bad_input_is_one_error() {
    for verb in ["run", "compile"] {
        for (bytes, cause) in [
            (&b""[..], "<stdin>: the file is empty"),
            (b"\x7fELF\x02\x01\x01\0\xff", "this is not UTF-8 text"),
            (b"(module\n;; caf\xe9\n)", "<stdin>:2:7: this is not UTF-8"),
            (b"int main() {}", "this is text that starts with \"int main() {}\", not"),
            (b"\0asm\x01\0\0\0\x01\x7f", "not a valid WebAssembly module"),
            (b"(module\r\n  (func i32.nope))", "<stdin>:2:9: "),
            (b"(module (func (result i32)))", "type mismatch"),
            (b"(module (memory 1) (memory 1))", "multi memory"),
            (b"sir 1\nfunction main() {\n    nope\n}", "<stdin>:3:5: "),
        ] {
            sheerleg(&[verb, "-"], bytes).refuses(cause);
        }
        sheerleg(&[verb, "absent.wasm"], "").refuses("cannot read absent.wasm");
        sheerleg(&[verb, "examples"], "").refuses("cannot read examples");
    }
}
