use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{finish, piped, sheerleg};

pub fn answer(args: &str, input: impl AsRef<[u8]>) -> String {
    piped(args, input).ok()
}

pub fn json(args: &str, input: impl AsRef<[u8]>) -> serde_json::Value {
    answer(&format!("{args} --format json"), input).parse().unwrap()
}

pub fn assert_refused(args: &str, input: &str, cause: &str) {
    piped(args, input).refuses(cause);
}

const LOOP: &str = "digraph { a -> b; b -> c [label=more]; c -> b; b -> d }";

const LIKE_GCC: &str = r#"digraph "two.c.015t.cfg" {
subgraph "cluster_f" { label="f ()";
    subgraph cluster_0_1 { label="loop 1";
    f2 [shape=record,label="{\<bb\ 2\>:\l\
|if\ (x\ \|\ \"y\")\l\
}"];
    }
    f0 [shape=Mdiamond,label="ENTRY"];
    f0:s -> f2:n [style="solid,bold"];
    f2:s -> f2:n [color=forestgreen];
    f2:s -> f1:n [color=darkorange];
    f0:s -> f1:n [style="invis",constraint=true];
}
subgraph "cluster_g" { label="g ()"; g0 -> g1 }
}"#;

const LIKE_LLVM: &str = r#"digraph "CFG for 'f' function" {
    Node0x1 [shape=record,label="{entry:\l  br i1 %c\l|{<s0>T|<s1>F}}"];
    Node0x1:s0 -> Node0x2;
    Node0x1:s1 -> Node0x3;
}
digraph "CFG for 'g' function" { Node0x4 }"#;

const AWKWARD: &str =
    r#"digraph { "say \"hi\"" -> "a\\" -> <b\> -> "node" -> "x&amp;y"; "node" [label="\"]; evil -> a [label=\""] }"#;

const COUNTDOWN: &str = r#"(module
  (import "host" "tick" (func $tick))
  (func $other)
  (func $count (param i32)
    (block (loop (call $tick) (br_table 0 0 1 0 (local.get 0))))
    (call $tick)))"#;

#[test]
fn each_analysis_in_text_and_json() {
    for (analysis, text) in [
        ("dominators", "a: (root)\nb: a\nc: b\nd: b\n"),
        ("post-dominators", "a: b\nb: d\nc: b\nd: (root)\n"),
        ("frontiers", "a: {}\nb: {b}\nc: {b}\nd: {}\n"),
        ("loops", "loop at b, depth 1: b, c\n"),
        ("regions", "sequence (entry a; no exit)\n  a\n  while-loop (entry b; exit to d)\n    b\n    c\n  d\n"),
    ] {
        assert_eq!(answer(&format!("cfg --show {analysis}"), LOOP), text);
    }
    assert_eq!(json("cfg --show post-dominators", LOOP), json!({"a": "b", "b": "d", "c": "b", "d": null}));
    assert_eq!(json("cfg --show frontiers", LOOP), json!({"a": [], "b": ["b"], "c": ["b"], "d": []}));
    let irreducible =
        json!([{"id": 0, "header": "b", "parent": null, "depth": 1, "irreducible": true, "nodes": ["b", "c"]}]);
    assert_eq!(json("cfg --show loops", "digraph { a -> b -> c -> b; a -> c }"), irreducible);
    let exits = json!([{"from": "b", "to": "d", "condition": "#1"}]);
    let repeat =
        json!({"id": 2, "kind": "while-loop", "container": 0, "members": [3, 4], "entry": "b", "exits": exits});
    assert_eq!(json("cfg --show regions", LOOP)[2], repeat);
}

#[test]
fn fuzzers_get_what_the_command_prints() {
    let in_each_format =
        |args: &str, input| ["text", "json", "dot"].map(|it| answer(&format!("{args} --format {it}"), input));
    let analyses = ["dominators", "post-dominators", "frontiers", "loops", "regions"];
    let printed = analyses.map(|show| in_each_format(&format!("cfg --show {show}"), LOOP).concat()).concat();
    assert_eq!(sheerleg_cli::in_memory::analyse_dot(LOOP.as_bytes(), None).unwrap(), printed.as_bytes());
    let pipeline = "pipeline {\n i0 = start\n i1 = return ^i0\n}";
    let [text, json, dot] = in_each_format("schedule", pipeline);
    assert_eq!(sheerleg_cli::in_memory::schedule(pipeline.as_bytes()).unwrap(), (json + &text + &dot).as_bytes());
}

#[test]
fn roots_are_named_or_have_no_predecessor_or_come_first() {
    let two = "digraph { a -> c; b -> c -> d }";
    assert_eq!(json("cfg --show dominators", two), json!({"a": null, "b": null, "c": null, "d": "c"}));
    assert_eq!(json("cfg --show dominators --root b", two), json!({"b": null, "c": "b", "d": "c"}));
    assert_eq!(json("cfg --show dominators --root c --root d", two), json!({"c": null, "d": null}));
    assert_eq!(json("cfg --show dominators", "digraph { z -> a -> z }"), json!({"z": null, "a": "z"}));
    assert_eq!(json("cfg --show regions", "digraph {}"), json!([]));
}

#[test]
fn reads_what_compilers_write() {
    assert_eq!(
        json("cfg --show dominators", LIKE_GCC),
        json!({"f0": null, "f2": "f0", "f1": "f2", "g0": null, "g1": "g0"})
    );
    assert_eq!(json("cfg --show dominators --function g", LIKE_GCC), json!({"g0": null, "g1": "g0"}));
    let drawing = answer("cfg --show regions --format dot --function f", LIKE_GCC);
    assert!(
        drawing.contains(r#""f2\l<bb 2>:\lif (x | \"y\")\l""#)
            && drawing.contains(r#""f2" -> "f1" [label=" false\l"]"#)
    );
    assert!(drawing.contains(r#"label="self-loop\lentry f2\lexit to f1\l""#));
    assert_eq!(json("cfg --show dominators --function g", LIKE_LLVM), json!({"Node0x4": null}));
    assert_eq!(json("cfg --show regions --function f", LIKE_LLVM)[1]["exits"][1]["condition"], "F");
}

#[test]
fn overloads_stay_apart() {
    let source = r#"digraph "f.cc" {
        subgraph "cluster_S::f" { label="S::f ()"; a0 -> a1 }
        subgraph "cluster_S::f" { label="S::f ()"; b0 -> b1 }
    }"#;
    for name in ["S::f", "f"] {
        let cause = format!("2 functions are called `{name}`; choose one (there are: {name}#1, {name}#2)");
        assert_refused(&format!("cfg --show dominators --function {name}"), source, &cause);
        assert_eq!(
            json(&format!("cfg --show dominators --function {name}#1"), source),
            json!({"a0": null, "a1": "a0"})
        );
        assert_eq!(
            json(&format!("cfg --show dominators --function {name}#2"), source),
            json!({"b0": null, "b1": "b0"})
        );
    }
    for name in ["f#0", "f#3", "f#"] {
        assert_refused(&format!("cfg --show loops --function {name}"), source, "(there are: S::f)");
    }
    assert_eq!(json("cfg --show dominators", source), json!({"a0": null, "a1": "a0", "b0": null, "b1": "b0"}));
    let twice = "digraph f { a -> b } digraph f { b -> a }";
    assert_eq!(json("cfg --show dominators --function f#2", twice), json!({"b": null, "a": "b"}));
}

#[test]
fn a_subgraphs_name_belongs_to_its_parent() {
    let apart = "digraph { subgraph p { subgraph s { a } } subgraph q { x -> subgraph s { b } } }";
    assert_eq!(json("cfg --show dominators", apart), json!({"a": null, "x": null, "b": "x"}));
    assert_refused("cfg --show dominators --function s", apart, "2 functions are called `s`");
    let reopened = apart.replace("subgraph q", "subgraph p");
    assert_eq!(json("cfg --show dominators", &reopened), json!({"a": "x", "x": null, "b": "x"}));
    assert_eq!(json("cfg --show dominators --function s", &reopened), json!({"a": null, "b": null}));
    let wrapped = "digraph f { subgraph cluster_f { a } }";
    assert_eq!(json("cfg --show dominators --function f", wrapped), json!({"a": null}));
}

#[test]
fn finds_rustcs_functions_by_their_paths() {
    let source = r#"digraph __crate__ {
        subgraph cluster_Mir_0_1 { label=<fn walk(_1: &amp;[u32]) -&gt; u8<br align="left"/>let _2: u8;>; walk }
        subgraph cluster_Mir_0_2 { label=<fn m::walk() -&gt; ()<br align="left"/>>; inner }
        subgraph cluster_Mir_0_3 { label=<fn m::walk::{closure#0}(_1: u8) -&gt; u8>; closure }
        subgraph cluster_Mir_0_4 { label=<fn &lt;fn(u8) -&gt; u8 as Tr&gt;::go(_1: u8) -&gt; ()>; go }
        subgraph cluster_Mir_0_5 { label=<fn Foo::&lt;T&gt;::new() -&gt; Foo&lt;T&gt;>; foo }
        subgraph cluster_Mir_0_6 { label=<fn Bar::new() -&gt; Bar>; bar }
        subgraph cluster_Mir_0_7 { label=<fn constant() -&gt; u8>; k0 -> k1 -> k2 }
        subgraph cluster_Mir_0_7 { label=<fn constant() -&gt; u8>; k0 -> k2 -> k1 }
    }"#;
    let dominators = |name| sheerleg(&["cfg", "--show", "dominators", "--function", name, "-"], source);
    for (name, node) in [
        ("walk", "walk"),
        ("m::walk", "inner"),
        ("m::walk::{closure#0}", "closure"),
        ("<fn(u8) -> u8 as Tr>::go", "go"),
        ("go", "go"),
        ("Foo::<T>::new", "foo"),
        ("Mir_0_6", "bar"),
    ] {
        assert_eq!(dominators(name).ok(), format!("{node}: (root)\n"));
    }
    dominators("new").refuses("2 functions are called `new`; choose one (there are: Foo::<T>::new, Bar::new)");
    dominators("alk").refuses("there is no function `alk` (there are: walk, m::walk, ");
    assert_eq!(dominators("constant#1").ok(), "k0: (root)\nk1: k0\nk2: k1\n");
    assert_eq!(dominators("constant#2").ok(), "k0: (root)\nk2: k0\nk1: k2\n");
    assert_refused("cfg --show dominators", source, "two functions called `constant` have a node `k0`");
}

#[test]
fn reads_the_whole_grammar() {
    let source = "\u{feff}# 1 \"file\"\r\n/* a\n comment */ STRICT DiGraph é { // more\r\n rankdir = LR
        node1 -> {-1.5, <<b>x</b>>} -> subgraph s { \"a\" + \"b\" } [weight=2; color=red][]
        { edge [style=\"bold, invis\"]; node1 -> ab; node1 -> seen [style=solid] }
        ab -> hidden; ab -> hidden [style=invis]; seen -> subgraph t { u }; \"se\\\r\nen\":p:ne -> subgraph t { v } }";
    let expected = json!({"node1": null, "-1.5": "node1", "<b>x</b>": "node1", "ab": "node1", "seen": "node1",
        "hidden": null, "u": "seen", "v": "seen"});
    assert_eq!(json("cfg --show dominators", source), expected);
}

#[test]
fn a_no_break_space_is_a_space() {
    let source = "digraph { subgraph s { label=<fn f() -&gt; u8> a -> b } }".replace(' ', "\u{a0}");
    assert_eq!(json("cfg --show dominators --function f", source), json!({"a": null, "b": "a"}));
}

#[test]
fn drawings_read_back_as_the_same_graph() {
    for source in [LOOP, LIKE_GCC, AWKWARD] {
        for analysis in ["dominators", "loops", "regions"] {
            let drawing = answer(&format!("cfg --show {analysis} --format dot"), source);
            assert_eq!(json("cfg --show dominators", drawing), json("cfg --show dominators", source));
        }
    }
}

#[test]
fn reads_wasm_and_ir() {
    let loops = json("cfg --show loops --function count", COUNTDOWN);
    assert_eq!(loops.as_array().map(Vec::len), Some(1));
    let drawing = answer("cfg --show regions --format dot --function count", COUNTDOWN);
    assert!([r#"" 0-1, default\l""#, r#"" 2\l""#, "call tick("].iter().all(|part| drawing.contains(part)), "{drawing}");
    let ir = format!("// A comment, as in DOT.\n{}", answer("compile --emit ir", COUNTDOWN));
    assert_eq!(json("cfg --show loops --function count", ir), loops);
    assert_eq!(json("cfg --show dominators", "(module (func unreachable))"), json!({"b0": null}));
}

#[test]
fn faults_name_the_line_or_the_choices() {
    for (options, source, message) in [
        ("", "digraph {\n a -> ;\n}", "line 2: expected a node after `->`, but found `;`"),
        ("", "digraph {\n a [label=\"x]\n}", "line 2: this string is never closed"),
        ("", "digraph {\n\n 0x1f -> a }", "line 3: `0x1f` is not a number"),
        ("", "digraph { if.then -> a }", "a dot after `if` needs quotation marks"),
        ("", "digraph { a -> b", "but found the end of the file"),
        ("", "graph { a -- b }", "undirected"),
        ("", "digraph { a } digraph { a }", "two graphs have a node `a`"),
        (" --root x", LOOP, "there is no node `x` (there are: a, b, c, d)"),
        (" --function x", LIKE_GCC, "there is no function `x` (there are: f, g)"),
        ("", COUNTDOWN, "choose a function with --function (there are: tick, other, count)"),
        (" --function tick", "sir 1\nimport tick()", "is an import"),
    ] {
        assert_refused(&format!("cfg --show loops{options}"), source, message);
    }
}

#[test]
#[ignore = "needs gcc and graphviz"]
fn graphviz_draws_what_gcc_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"int puts(const char *); int f(int n) { while (n--) if (n & 1) puts("{|\\\"<"); return n; }"#;
    fs::write(folder.path().join("f.c"), source).unwrap();
    let gcc = Command::new("gcc").current_dir(&folder).args(["-c", "-fdump-tree-cfg-graph=dump", "f.c"]).status();
    assert!(gcc.unwrap().success());
    let dump = fs::read_to_string(folder.path().join("dump.dot")).unwrap();
    assert_eq!(json("cfg --show loops --function f", &dump).as_array().map(Vec::len), Some(1));

    let long = format!("digraph {{ a [label=\"{}\"] }}", "line\\l".repeat(4000));
    for (source, text) in
        [(&*dump, "puts (&quot;{|\\\\\\&quot;&lt;&quot;);"), (AWKWARD, "x&amp;amp;y"), (&long, "line")]
    {
        for analysis in ["dominators", "post-dominators", "frontiers", "loops", "regions"] {
            let drawing = answer(&format!("cfg --show {analysis} --format dot"), source);
            let mut dot = Command::new("dot");
            dot.arg("-Tsvg").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            assert!(finish(&mut dot, drawing.as_bytes()).ok().contains(text), "{text}");
        }
    }
}
