//! Files as people save them, and files of the wrong kind.

use std::fs;

use crate::{ADD_SIR, ADD_WAT, Ran, piped, sheerleg};

const WAT: &str = "\
;; Größe
(module
  (func $\"größe\" (result i32)
    i32.const 42)
  (export \"größe\" (func $\"größe\")))
";
const WAST: &str = "\
(module
  (func (export \"größe\") (result i32) i32.const 42))
;; Größe
(assert_return (invoke \"größe\") (i32.const 42))
";
const SIR: &str = "\
// Größe
sir 1
function größe() -> i32 {
  幅 = add 40, i32 2
  return 幅
}
";
const DOT: &str = "\
// Größe
digraph {
  größe -> \"幅\" -> \"one\\
 name\"
}
";
const PIPELINE: &str = "\
# Größe
pipeline {
  i0 = start
  iß = größe \"幅\", [1,  2]
  i2 = return ^i0, iß
}
";
const JSON: &str = r#"{"nodes": [
  {"opcode": "start", "control": [], "literals": [], "inputs": []},
  {"opcode": "größe", "control": [], "literals": ["幅", [1,
    2]], "inputs": []},
  {"opcode": "return", "control": [0], "literals": [], "inputs": [1]}
]}
"#;

#[test]
fn text_is_read_as_people_save_it() {
    let literals = r#""größe","control":[],"literals":["幅",[1,2]]"#;
    for (arguments, text, result) in [
        ("run --invoke größe", WAT, "42\n"),
        ("run --trust-ir --invoke größe", SIR, "42\n"),
        ("wast", WAST, "1 passed, 0 failed\n"),
        ("cfg --show dominators", DOT, "größe: (root)\n幅: größe\none name: 幅\n"),
        ("schedule --format json", PIPELINE, literals),
        ("schedule", JSON, literals),
    ] {
        let plain = piped(arguments, text).ok();
        assert!(plain.contains(result), "{plain}");
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let [little, big] =
            [u16::to_le_bytes, u16::to_be_bytes].map(|it| windows.encode_utf16().flat_map(it).collect());
        let spaced = format!("\n \n{}\n\n", text.replace("\n  ", " \t\n\n\t").replace("  ", "\t"));
        for variant in [little, big, windows.into_bytes(), spaced.into(), text.trim_end().into()] {
            assert_eq!(piped(arguments, &variant).ok(), plain, "{}", String::from_utf8_lossy(&variant));
        }
    }
    assert_eq!(piped("cfg --show dominators", "digraph { \"a\r\nb\" -> \"a\nb\" }").ok(), "a\nb: (root)\n");
}

#[test]
fn a_wrong_kind_of_file_is_named() {
    let (programs, graphs, pipelines) = ("run compile cfg", "cfg", "schedule");
    let elf = fs::read(std::env::current_exe().unwrap()).unwrap();
    let files: [(&[u8], &str, &str); 15] = [
        (&elf[..4096], "", "this is a file in the ELF format, not "),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0", "", "this is a file in the GZ format, not "),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "", "this is a file in the PNG format, not "),
        (b"\0\0\0\0", "", "this is a binary file, not "),
        (b"", "", "the file is empty"),
        (b"\xef\xbb\xbf\r\n", "", "the file is empty"),
        (b"// Later.\n", "", "the file holds only comments"),
        (b"/* C */\nint main() {}", "", "this is text that starts with \"int main() {}\", not "),
        (b"\0asm\x0d\0\x01\0", "", "this is a WebAssembly component, not "),
        (b"\0asm\x01\0\0\0", programs, "this is a binary WebAssembly module, not "),
        (ADD_WAT.as_bytes(), "run compile cfg wast", "this is WebAssembly text, not JSON or json-pipeline text"),
        (ADD_SIR.as_bytes(), programs, "this is Sheerleg's IR, not "),
        (DOT.as_bytes(), graphs, "this is Graphviz DOT, not "),
        (PIPELINE.as_bytes(), pipelines, "this is json-pipeline text, not "),
        (JSON.as_bytes(), pipelines, "this is JSON, not "),
    ];
    for command in ["run", "compile", "cfg --show loops", "schedule", "wast"] {
        let arguments: Vec<_> = command.split(' ').collect();
        let assert_says = |ran: Ran, message| assert!(ran.status == Some(1) && ran.stderr.contains(message), "{ran:?}");
        for (bytes, _, message) in files.iter().filter(|(_, readers, _)| !readers.contains(arguments[0])) {
            assert_says(piped(command, bytes), *message);
        }
        let folder =
            if command == "wast" { "there is no .wast file in docs" } else { "cannot read docs: it is a folder" };
        assert_says(sheerleg(&[&arguments[..], &["docs"]].concat(), ""), folder);
        assert_says(sheerleg(&[&arguments[..], &["absent"]].concat(), ""), "cannot read absent: No such file");
    }
    piped("run", WAST).refuses("this is a test script, for `sheerleg wast`");
    piped("run", "(component)").refuses("component");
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
    for name in ["a.wasm", "a.wat", "a.sir", "a.dot", "größe"] {
        for bytes in [&binary[..], wat, sir] {
            let path = folder.path().join(name);
            fs::write(&path, bytes).unwrap();
            assert_eq!(sheerleg(&["run", "--trust-ir", path.to_str().unwrap()], "").ok(), "9\n", "{name}");
        }
    }
    // The name counts only where the content says nothing.
    let path = folder.path().join("a.sir");
    for (text, cause) in [(DOT, "this is Graphviz DOT"), ("function f() {}", "a.sir:1:1: ")] {
        fs::write(&path, text).unwrap();
        sheerleg(&["run", path.to_str().unwrap()], "").refuses(cause);
    }
}

#[test]
fn each_bad_input_is_one_error() {
    for verb in ["run --trust-ir", "compile"] {
        for (bytes, cause) in [
            (&b"(module\n;; caf\xe9\n)"[..], "<stdin>:2:7: this is not UTF-8"),
            (b"\0asm\x01\0\0\0\x01\x7f", "not a valid WebAssembly module"),
            (b"(module\r\n  (func i32.nope))", "<stdin>:2:9: "),
            (b"(module (func (result i32)))", "type mismatch"),
            (b"(module (memory 1) (memory 1))", "multi memory"),
            (b"sir 1\nfunction main() {\n    nope\n}", "<stdin>:3:5: "),
        ] {
            piped(verb, bytes).refuses(cause);
        }
    }
}
