//! Deep and huge input, on a small stack and under a cap on processor time that quadratic work would exceed.

use std::fs::File;

use crate::{Ran, finish, sheerleg, shell};

const DEPTH: usize = 50_000;

fn capped(arguments: &str, input: &str) -> Ran {
    finish(&mut shell(&format!("ulimit -s 2048; ulimit -t 20; sheerleg {arguments} -")), input.as_bytes())
}

fn nest(open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(DEPTH), inside, &close.repeat(DEPTH)].concat()
}

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|level| line(level, level + 1)).collect()
}

#[test]
fn deep_webassembly_text_runs() {
    let blocks = nest("(block (br_if $out (local.get 0))", "(return (i32.const 1))", ")");
    let sum = nest("(i32.eqz ", "(i32.const 7)", ")");
    let notes = nest("(;", "", ";)") + &nest("(@a ", "", ")");
    let module = format!("(module {notes} (func (export \"f\") (result i32) (local i32) (block $out {blocks}) {sum}))");
    assert_eq!(capped("run --invoke f", &module).ok(), "1\n");
    capped("compile", &nest("(", "", ")")).refuses("<stdin>:1:2: ");
    for script in
        [nest("(thread $t ", "", ")"), format!("(assert_return (invoke \"f\") {})", nest("(either ", "", ")"))]
    {
        assert!(capped("wast", &format!("(module) {script}")).stderr.contains("nesting too deep"));
    }
}

#[test]
fn a_label_is_the_innermost_of_its_name() {
    let module = r#"(func (export "f") (param i32) (result i32)
        (block $a (block $b (block $a (block (block $b) (br_table $a $b 3 (local.get 0))))
            (br_if $a (i32.const 0)) (return (i32.const 10)))
          (if $b (i32.const 1) (then (br $b)) (else (br $a))) (return (i32.const 11)))
        (i32.const 12))"#;
    let results = ["0", "1", "2"].map(|case| sheerleg(&["run", "--invoke", "f", "-", case], module).ok());
    assert_eq!(results, ["10\n", "11\n", "12\n"]);
    sheerleg(&["run", "-"], "(func (block $gone) (br $gone))").refuses("<stdin>:1:25: unknown label");
}

#[test]
fn deep_ir_is_read() {
    for opening in ["(", "i32x4(", "i32 "] {
        let text = format!("sir 1\nfunction f() -> i32 {{\n return {}\n}}", opening.repeat(DEPTH));
        capped("compile", &text).refuses("<stdin>:3:");
    }
    let states = each(DEPTH, |parent, state| format!("s{state} = frame_state 0, 0, (c), s{parent}\n"));
    let text =
        format!("sir 1\nfunction f(c: i32) {{\ns0 = frame_state 0, 0, (c)\n{states}guard c, s{DEPTH}, 1\nreturn\n}}");
    assert_eq!(capped("compile --emit ir", &text).ok().matches("frame_state").count(), DEPTH + 1);
}

#[test]
fn deep_literals_are_kept() {
    let literal = nest("[", "", "]");
    let json =
        capped("schedule --format json", &format!("pipeline {{\ni0 = start\ni1 = return ^i0, {literal}\n}}")).ok();
    assert!(capped("schedule --format text", &json).ok().contains(&literal));
    capped("schedule", &literal).refuses("invalid type");
}

#[test]
fn deep_subgraphs_are_read() {
    let dot = format!("digraph {{ a -> {} }}", nest("{", "b", "}"));
    assert_eq!(capped("cfg --show dominators", &dot).ok(), "a: (root)\nb: a\n");
}

#[test]
fn dot_that_multiplies_is_refused() {
    let (nodes, long) = (each(3000, |node, _| format!("n{node} ")), "x".repeat(100_000));
    for statements in [
        format!("{{ {nodes} }} -> {{ {nodes} }}"),
        "subgraph s { a } -> b;".repeat(5000),
        format!("node [label={long}] {nodes}"),
        format!("edge [label={long}] a -> {{ {nodes} }}"),
        format!("{long} [label=\"{}\"]", "\\N".repeat(3000)),
    ] {
        capped("cfg --show loops", &format!("digraph {{ {statements} }}")).refuses("the graph is too large");
    }
}

#[test]
fn quadratic_answers_are_refused() {
    const LOOPS: usize = 2500;
    let loops =
        each(LOOPS, |outer, inner| format!("h{outer} -> h{inner}; h{outer} -> x; t{inner} -> t{outer} -> h{outer};"));
    let dot = format!("digraph {{ e -> h0; {loops} h{LOOPS} -> t{LOOPS}; t0 -> x }}");
    capped("cfg --show frontiers", &dot).refuses("the frontiers have more than");
    capped("cfg --show regions --format json", &dot).refuses("the regions have more than");
    let regions = capped("cfg --show regions", &dot).ok();
    assert_eq!(regions.matches("-loop (entry").count(), LOOPS);

    let loops = each(LOOPS, |n, inner| {
        format!(
            "ih{n} = region ^ij{n}, ^ic{n}\nij{inner} = jump ^ih{n}\nit{n} = region ^ic{inner}\nic{n} = if ^it{n}\n"
        )
    });
    let innermost = format!("ih = region ^ij{LOOPS}\nic{LOOPS} = jump ^ih");
    let pipeline =
        format!("pipeline {{\ni0 = start\nij0 = jump ^i0\n{loops}{innermost}\nie = region ^ic0\nir = return ^ie\n}}");
    capped("schedule", &pipeline).refuses("the frontiers have more than");
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.wat");
    File::create(&path).unwrap().set_len((1 << 30) + 1).unwrap();
    sheerleg(&["compile", path.to_str().unwrap()], "").refuses("it is larger than 1 GiB");
}
