//! The text form as people write it, and as the manual describes it.

use fastrand::Rng;
use sheerleg_ir::{Builder, Datum, Interpreter, Module, Op, Shape, ShapedOp, Signature, Trap, Type};
use sheerleg_testing::{boundary_values, for_each_seed};

/// Every construct, as the printer writes it.
const PRINTED: &str = r#"sir 1

import "größe in m²?"(f32, i64) -> (i32, f64) fast

function main(v0: i32, v1: i64) -> f64 {
    stack_slot 24
    v2: i64 = stack_address 8
    v3: i64 = function_address main
    store v2, i32 -5, offset 4, u16, class 3
    v4: i64 = memory_load 16, s32
    v5: i32, v6: f64 = call "größe in m²?"(-nan(0x1), v4)
    v7: f64 = call_indirect v3(i32 1, v1)
    v8: i64 = get_pinned context
    set_pinned memory_base, v8
    probe_stack 4096
    trap_if v5, user7
    switch v0, [b3(v6), b2, b3], b1
b1:
    v9: f64 = fsub f64 1e-7, v7
    v10: f64 = select v0, v9, -0.0
    jump b3(v10)
b2 cold:
    trap null_call
b3(v11: f64):
    return v11
}
"#;

fn reprint(text: &str) -> String {
    text.parse::<Module>().unwrap_or_else(|error| panic!("{error}")).to_string()
}

#[test]
fn printed_text_comes_back_unchanged() {
    assert_eq!(reprint(PRINTED), PRINTED);
}

#[test]
fn layout_does_not_matter() {
    let variants = [
        PRINTED.replace('\n', "\r\n"),
        PRINTED.replace('\n', "\r"),
        format!("\u{feff}{PRINTED}"),
        format!("// größe\n\n{}", PRINTED.replace('\n', " // a \"comment\" }\n\n")),
        PRINTED.replace("    ", "\t").replace(", ", "\u{a0},"),
        PRINTED.replace(", ", ",").replace(" = ", "=").replace(": ", ":").trim_end().into(),
        PRINTED.replace("[b3(v6), b2, b3]", "[\nb3(v6),\nb2,\nb3,\n]").replace(" {", "\n{").replace("(v11", "(\nv11"),
    ];
    variants.iter().for_each(|variant| assert_eq!(reprint(variant), PRINTED, "{variant}"));
}

#[test]
fn numbers_keep_every_bit() {
    let mut rng = Rng::with_seed(1);
    for ty in Type::ALL {
        let mut numbers = boundary_values(ty).to_vec();
        numbers.extend((0..500).map(|_| Datum::from_wide_bits(ty, rng.u128(..))));
        let mut b = Builder::new(&Signature::new(&[], &vec![ty; numbers.len()]));
        let values: Vec<_> = numbers.iter().map(|&number| b.constant(number)).collect();
        b.ret(&values);
        let module: Module = format!("sir 1\n{}", b.finish().unwrap()).parse().unwrap();
        assert_eq!(Interpreter::new(&module).call(module.find("f").unwrap(), &[]), Ok(numbers));
    }
}

#[test]
fn any_name_survives() {
    let names = ["", "größe", "a b", "i32", "nan", "7up", "\"\\", "a\r\n\0", "}", "//", "fast", "\u{feff}", "日本語"];
    let mut module = Module::new();
    names.iter().for_each(|&name| _ = module.declare(name, Signature::default()));
    let parsed: Module = module.to_string().parse().unwrap();
    assert!(parsed.iter().map(|(_, declared)| declared.name()).eq(names));
}

#[test]
fn mistakes_are_placed_and_explained() {
    let in_file = [
        ("", "1:1: expected `sir 1`, which starts the text form, found the end of the file"),
        ("sir 2", "1:5: this is version `2` of the text form; only 1 is supported"),
        (
            "\u{feff}sir 1\r\nimport é(i33)",
            "2:10: expected a type (i32, i64, f32, f64, v128, ref or funcref), found `i33`",
        ),
        ("sir 1\nimport f()\nimport f()", "3:8: there is already a function `f`"),
        ("sir 1\nimport \"f()", "2:8: this quoted name is not closed on its line"),
        ("sir 1\nfunction f() {\nreturn\nfunction g() {\nreturn\n}", "2:14: this `{` has no `}` on a line of its own"),
    ];
    let in_body = [
        ("y = plus x, x", "3:5: expected an operation, found `plus`"),
        ("y = add x x", "3:11: expected `,`, found `x`"),
        ("y = add x, z", "3:12: no value `z` is defined above"),
        ("x = add x, x", "3:1: there is already a value `x`"),
        ("y = fadd x, x", "3:5: `fadd` does not apply to i32 and i32"),
        ("y: i64 = add x, x", "3:1: `y` is i32, not i64"),
        ("y = add x, 4294967296", "3:12: `4294967296` is not a number that i32 can hold"),
        ("y: f32 = const 1e39", "3:16: `1e39` is not a number that f32 can hold"),
        ("y = add 1, 2", "3:9: this number needs a type before it, as in `i64 1`"),
        ("y = memory_load x", "3:5: `memory_load` needs its result's type, as in `x: i64 = memory_load ...`"),
        ("y = stack_address 1", "3:19: expected a number from 0 to 0, found `1`"),
        ("y, z = call f(x)", "3:8: the number of results here is 1, not 2"),
        ("call f(x, 1)", "3:1: the arguments must be (i32), not (i32, i64)"),
        ("call g()", "3:6: there is no function or import `g`"),
        ("jump there", "3:6: there is no block `there`"),
        ("y = clz x", "4:1: missing terminator: the block before this is still open"),
        ("next:", "3:1: missing terminator: the block before this is still open"),
        ("return x\nreturn x", "4:1: the block has ended; bind a label before adding more"),
        ("variable v: i32\nreturn v", "4:8: `v` is a variable; read it with `get` first"),
        ("variable v: i32\ny = get v\nreturn y", "4:9: variable `v` may be read before it is set"),
        ("switch x, [a(1)], a(2)\na(y: i32):", "3:19: a switch passes values to `a` only where it first names it"),
        (
            "branch x, a, b\na:\ny = clz x\njump b\nb:\nreturn y",
            "8:1: a value is used on a path that does not compute it; carry it in a variable",
        ),
    ];
    let in_body = in_body.map(|(body, error)| (format!("sir 1\nfunction f(x: i32) -> i32 {{\n{body}\n}}"), error));
    for (text, error) in in_file.map(|(text, error)| (text.to_owned(), error)).into_iter().chain(in_body) {
        assert_eq!(text.parse::<Module>().unwrap_err().to_string(), error, "{text}");
    }
}

#[test]
fn a_reserved_name_is_refused_with_the_advice_to_quote_it() {
    let text = "sir 1
        data NAME = [function NAME, data NAME]
        function NAME(x: i32) -> i32 {
            variable NAME: i32 = 0
            NAME = get NAME
            y = add x, NAME
            z = call NAME(NAME)
            jump NAME
        NAME:
            return NAME
        }
        function parameter(NAME: i32) {
            jump next(NAME)
        next(other: i32):
            return
        }";
    for name in Type::ALL.map(Type::name).into_iter().chain(["nan", "inf"]) {
        let quoted = format!("\"{name}\"");
        text.replace("NAME", &quoted).parse::<Module>().unwrap();
        for (offset, _) in text.match_indices("NAME") {
            let one_bare = [&text[..offset], name, &text[offset + "NAME".len()..]].concat().replace("NAME", &quoted);
            let error = one_bare.parse::<Module>().unwrap_err();
            assert!(error.message().ends_with(&format!("quote it: {quoted}")), "{error}\n{one_bare}");
        }
    }
}

#[test]
fn damaged_text_never_panics() {
    for_each_seed(1500, |seed| {
        let (mut rng, mut pieces) =
            (Rng::with_seed(seed), PRINTED.split_inclusive([' ', '\n', '(', ',']).collect::<Vec<_>>());
        for _ in 0..rng.usize(1..3) {
            let (index, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
            let operation = format!("{} ", rng.choice(Op::ALL).unwrap().name()).leak();
            let cut = &other[..other.floor_char_boundary(rng.usize(..=other.len()))];
            pieces[index] = [other, cut, operation, "", "\n", "\\", "}"][rng.usize(..7)];
        }
        if let Ok(module) = pieces.concat().parse::<Module>() {
            module.iter().filter_map(|(_, declared)| declared.body()).for_each(|body| body.verify().unwrap());
        }
    });
}

fn manual() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md")).unwrap()
}

#[test]
fn the_manuals_example_runs() {
    let manual = manual();
    let module: Module = manual.split("```").find_map(|part| part.strip_prefix("sir\n")).unwrap().parse().unwrap();
    let call = |name, args: &[Datum]| Interpreter::new(&module).call(module.find(name).unwrap(), args).unwrap();
    assert_eq!(call("sum", &[100.into()]), [5050.into()]);
    assert_eq!(call("gcd", &[84i64.into(), 120i64.into()]), [12i64.into()]);
}

#[test]
fn the_manual_lists_exactly_the_operations_with_their_effects() {
    let manual = manual();
    let operations = manual.split("\n## ").find(|section| section.starts_with("Operations")).unwrap();
    let mut listed = Vec::new();
    for row in operations.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        for form in cells[1].split('`').skip(1).step_by(2) {
            let name = form.rsplit("= ").next().unwrap().split(' ').next().unwrap();
            listed.push(format!("{name} {}", cells[2]));
        }
    }
    let written = Op::ALL.iter().filter(|op| op.is_written());
    let mut table: Vec<_> = written.map(|op| format!("{} {:?}", op.name(), op.effect()).to_lowercase()).collect();
    listed.sort();
    table.sort();
    assert_eq!(listed, table);
    for trap in (0..).map_while(Trap::from_code).filter(|trap| !matches!(trap, Trap::User(_))) {
        assert!(manual.contains(&format!("`{}`", trap.name())), "{trap:?}");
    }
}

#[test]
fn the_manual_lists_exactly_the_vector_operations_with_their_shapes() {
    let manual = manual();
    let section = manual.split("\n## ").find(|section| section.starts_with("Vectors")).unwrap();
    let mut listed = Vec::new();
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let shapes = Shape::ALL.into_iter().filter(|shape| {
            let group = if shape.is_float() { "floats" } else { "integers" };
            ["all", group, shape.name()].iter().any(|word| cells[2].contains(word))
        });
        let names = cells[1].split('`').skip(1).step_by(2);
        listed.extend(shapes.flat_map(|shape| names.clone().map(move |name| format!("{name}.{}", shape.name()))));
    }
    let mut table: Vec<_> =
        ShapedOp::all().filter(|shaped| shaped.lane == 0).map(|shaped| shaped.to_string()).collect();
    listed.sort();
    table.sort();
    assert_eq!(listed, table);
}
