use crate::{ADD_SIR, ADD_WAT, sheerleg};

const PRIMES: &str = "examples/primes.wat";

#[test]
fn the_summary_counts_at_least_the_listed_bytes() {
    let summary = sheerleg(&["compile", "--check-allocation", PRIMES], "").ok();
    let size =
        summary.strip_prefix("examples/primes.wat: 3 functions, ").unwrap().split_once(" bytes of code").unwrap().0;
    let listing = sheerleg(&["compile", "--emit", "asm", PRIMES], "").ok();
    let last_offset = |function: &str| {
        usize::from_str_radix(function.lines().last().unwrap().split(':').next().unwrap().trim(), 16).unwrap()
    };
    assert!(size.parse::<usize>().unwrap() > listing.split("\n\n").map(last_offset).sum());
    assert!(!listing.contains("(bad)"), "{listing}");
    assert_eq!(listing, sheerleg(&["compile", "--emit", "asm", PRIMES], "").ok(), "it depends on addresses");
}

#[test]
fn a_listing_names_callees_and_traps() {
    let sir = "sir 1\nimport \"far\\u{a}away\"(i32)\nfunction f(x: i32) {\n trap_if x, user7\n call \"far\\u{a}away\"(x)\n call f(x)\n return\n}";
    let listing = sheerleg(&["compile", "--skip", "inline", "--emit", "asm", "--function", "f", "-"], sir).ok();
    assert!(listing.starts_with("f:\n     0:  "), "{listing}");
    assert!(
        ["call far\\naway  ; at 5\n", "call f  ; at 6\n", "; user7  ; at 4\n"]
            .iter()
            .all(|part| listing.contains(part)),
        "{listing}"
    );
}

#[test]
fn a_function_is_found_by_name_export_or_index() {
    for emit in ["ir", "asm"] {
        let select = |name| sheerleg(&["compile", "--emit", emit, "--function", name, "-"], ADD_WAT);
        let text = select("sum").ok();
        assert!(text.starts_with("function sum(") || text.starts_with("sum:"), "{text}");
        assert_eq!([select("add").ok(), select("0").ok()], [&*text; 2]);
        select("absent").refuses("there is no function `absent`");
        select("1000").refuses("there is no function `1000`");
    }
}

#[test]
fn emitted_ir_compiles() {
    let ir = sheerleg(&["compile", "--emit", "ir", PRIMES], "").ok();
    assert!(sheerleg(&["compile", "-"], ir).ok().contains(" bytes of code"));
    let ir = sheerleg(&["compile", "--emit", "ir", "-"], ADD_SIR).ok();
    assert_eq!(sheerleg(&["run", "--trust-ir", "--invoke", "add", "-", "3", "4"], ir).ok(), "7\n");
}

#[test]
fn timings_go_to_standard_error() {
    for text in [ADD_WAT, ADD_SIR] {
        let ran = sheerleg(&["compile", "--timings", "-"], text);
        assert!(
            ran.stdout.contains(" bytes of code") && ran.stderr.contains("\nlink ") && ran.stderr.contains("\ntotal ")
        );
    }
}

#[test]
fn timings_count_fallbacks() {
    let nest = format!(
        "(module (func {} {}) (func (result i32) unreachable))",
        "loop call 1 drop ".repeat(8),
        "call 1 br_if 0 end ".repeat(8)
    );
    let stderr = sheerleg(&["compile", "--timings", "-"], nest).stderr;
    assert!(stderr.contains(" 2  fallback: loops planned without their inner loops\n"), "{stderr}");
}

#[test]
fn a_costly_module_is_refused_unless_the_budget_is_lifted() {
    let (values, calls) = ("i32 ".repeat(1000), "call 0 ".repeat(5000));
    let wide = format!("(func (param {values}) (result {values}) unreachable {calls})").repeat(3);
    let text = format!(r#"(module {wide} (func (export "_start")))"#);
    for command in
        [&["run"][..], &["compile"], &["compile", "--emit", "ir"], &["compile", "--emit", "wasm", "-o", "/dev/null"]]
    {
        sheerleg(&[command, &["-"]].concat(), &text).refuses("would exceed its budget of");
        sheerleg(&[command, &["--no-budget", "-"]].concat(), &text).ok();
    }
}
