//! `compile --emit wasm` and `--emit wgsl`, and `wast --rewrite`.

use std::fs;
use std::path::Path;

use crate::{ADD_SIR, ADD_WAT, command, shared, sheerleg};

#[test]
fn a_module_from_either_kind_of_input_runs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("add.wasm");
    for source in [ADD_WAT, ADD_SIR] {
        assert_eq!(sheerleg(&["compile", "--emit", "wasm", "-o", path.to_str().unwrap(), "-"], source).ok(), "");
        assert_eq!(sheerleg(&["run", "--invoke", "add", "-", "2", "3"], fs::read(&path).unwrap()).ok(), "5\n");
    }
    let piped = command(&["compile", "--emit", "wasm", "examples/primes.wat"]).output().unwrap().stdout;
    assert_eq!(sheerleg(&["run", "--invoke", "count_primes", "-", "1000"], piped).ok(), "168\n");
}

#[test]
fn what_a_module_cannot_be_made_from_is_refused() {
    let emit =
        |options: &[&str], source: &str| sheerleg(&[&["compile", "--emit", "wasm"], options, &["-"]].concat(), source);
    let guarded = "sir 1\nfunction f(c: i32) {\n s = frame_state 0, 0, ()\n guard c, s, 1\n return\n}";
    emit(&[], guarded).refuses("<stdin>: WebAssembly cannot express `guard`, in `f`");
    emit(&[], "(module (func (result i32)))").refuses("not a valid WebAssembly module");
    emit(&["--function", "add"], ADD_WAT).refuses("takes no --function");
    emit(&["--memory-pages", "3"], ADD_WAT).refuses("keeps its own memory size");
    sheerleg(&["compile", "--emit", "ir", "--memory-pages", "3", "-"], ADD_SIR).refuses("is for --emit wasm");
    sheerleg(&["run", "--trust-ir", "-"], "sir 1\nfunction main() {\n intrinsic 1() reads\n return\n}")
        .refuses("cannot express `intrinsic`");
}

#[test]
#[cfg(feature = "wgsl")]
fn a_shader_is_made_from_the_function_that_nothing_calls() {
    let emit =
        |options: &[&str], source: &str| sheerleg(&[&["compile", "--emit", "wgsl"], options, &["-"]].concat(), source);
    let kernel = format!("{ADD_SIR}function double(x: i32) {{\n y = call add(x, x)\n memory_store 0, y\n return\n}}\n");
    let shader = emit(&["--workgroup-size", "8,4", "--buffers", "0,256"], &kernel).ok();
    for part in ["@workgroup_size(8, 4, 1)", "@binding(2)", "fn fn_add(", "fn main("] {
        assert!(shader.contains(part), "{part} is not in {shader}");
    }
    let two = format!("{kernel}function other() {{\n return\n}}");
    emit(&[], &two).refuses("name the kernel with --function");
    assert!(!emit(&["--function", "other"], &two).ok().contains("fn_add"));
    emit(&[], &ADD_SIR.replace("i32", "i64")).refuses("WGSL cannot express `add` on i64, in `add`");
    emit(&[], ADD_WAT).refuses("a shader is made from IR");
    sheerleg(&["compile", "--emit", "wasm", "--buffers", "0", "-"], &kernel).refuses("are for --emit wgsl");
    assert_eq!(emit(&["--workgroup-size", "0"], &kernel).status, Some(2));
}

#[test]
#[ignore = "needs ../shared"]
fn the_specification_passes_after_rewriting() {
    let plain = sheerleg(&["wast", "../shared/wasm-spec"], "").ok();
    assert_eq!(sheerleg(&["wast", "--rewrite", "../shared/wasm-spec"], "").ok(), plain);
}

/// The benchmark's `rewritten` section runs them under Wasmtime and V8.
#[test]
#[ignore = "needs ../shared"]
fn each_program_prints_the_same_and_barely_grows() {
    let (folder, mut growths) = (tempfile::tempdir().unwrap(), Vec::new());
    let after = folder.path().join("after.wasm");
    for before in shared::programs() {
        sheerleg(&["compile", "--emit", "wasm", "-o", after.to_str().unwrap(), before.to_str().unwrap()], "").ok();
        let expected = fs::read_to_string(before.with_extension("expected")).unwrap();
        assert_eq!(sheerleg(&["run", after.to_str().unwrap()], "").ok(), expected, "{before:?}");
        growths.push((code_bytes(&after) / code_bytes(&before)).ln());
    }
    let mean = (growths.iter().sum::<f64>() / growths.len() as f64).exp();
    assert!(mean <= 1.05, "the code grows by a factor of {mean}");
}

fn code_bytes(module: &Path) -> f64 {
    let bytes = fs::read(module).unwrap();
    let bodies = wasmparser::Parser::new(0).parse_all(&bytes).map(|payload| match payload.unwrap() {
        wasmparser::Payload::CodeSectionEntry(body) => body.as_bytes().len(),
        _ => 0,
    });
    bodies.sum::<usize>() as f64
}
