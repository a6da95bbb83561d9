//! Programs that fail, and source as editors save it.

use super::*;

/// Each runs as the body of a hot function, whose `x` turns from 1 into the given value.
#[rustfmt::skip]
const FAILURES: &[(&str, &str, &str)] = &[
    ("return x + 1", "nil", "attempt to perform arithmetic on a nil value (local 'x')"),
    ("return 2.5 * ({x})[1]", "true", "attempt to perform arithmetic on a boolean value (field 'integer index')"),
    ("return (true and x) + 1", "nil", "attempt to perform arithmetic on a nil value (local 'x')"),
    ("return -({x})[3 - (2)]", "nil", "attempt to perform arithmetic on a nil value (field 'integer index')"),
    ("return -(x or 1)", "{}", "attempt to perform arithmetic on a table value"),
    ("return 7 // x", "0", "attempt to divide by zero"),
    ("return 7 % x", "0", "attempt to perform 'n%0'"),
    ("return 1 > x", "nil", "attempt to compare nil with number"),
    ("return x <= x", "{}", "attempt to compare two table values"),
    ("local t = {{}} return t[x][1]", "2", "attempt to index a nil value (field '?')"),
    ("local t = x == 1 and {} t[1] = 1", "2", "attempt to index a boolean value (local 't')"),
    ("return #(x == 1 and {} or x)", "2", "attempt to get length of a number value"),
    ("local t = {} t[x] = 1", "nil", "table index is nil"),
    ("local t = {} t[x] = 1", "0 / 0", "table index is NaN"),
    ("for i = 1, 2, x do end", "0", "'for' step is zero"),
    ("for i = 1, x do end", "nil", "bad 'for' limit (number expected, got nil)"),
    ("for i = x, 2 do end", "{}", "bad 'for' initial value (number expected, got table)"),
    ("return math.floor(x)", "nil", "bad argument #1 to 'floor' (number expected, got nil)"),
    ("if x == 2 then math.sqrt() end", "2", "bad argument #1 to 'sqrt' (number expected, got no value)"),
    ("if x == 2 then missing(x) end", "2", "attempt to call a nil value (global 'missing')"),
    ("if x == 2 then return 1 + f(x) end", "2", "stack overflow"),
];

/// Each word is put on a line of its own, and the one that starts with `@` is blamed for indexing nil.
#[rustfmt::skip]
const BLAMED_WORDS: &[&str] = &[
    "if t[1] @then end", "while @t[1] do end", "return t[1] @+ 1", "return 1 + @t[1] ;", "return t[1] @or 1",
    "return ( t[1] @)", "return t[1] @, 1", "print( t[1] @)", "return { t[1] @; 2 }", "return { t[1] ; @}",
    "return @t[1] [2]", "for i = @t[1] , 2 do end", "local x = @t[1] ;",
];

fn check_failures(run: impl Fn(&Path) -> Outcome) {
    for (body, value, message) in FAILURES {
        let file = file(format!(
            "\nfunction f(x) {body} end\nfor i = 1, 400 do local x = 1 if i == 400 then print(i) x = {value} end f(x) end"
        ));
        assert_eq!(
            run(file.path()),
            Outcome { output: "400\n".into(), error: Some(format!("2: {message}")) },
            "{body}"
        );
    }
    for statement in BLAMED_WORDS {
        let line = 2 + statement.split(' ').position(|word| word.starts_with('@')).unwrap();
        let file = file(format!("local t\n{}", statement.replace('@', "").replace(' ', "\n")));
        let error = format!("{line}: attempt to index a nil value (local 't')");
        assert_eq!(run(file.path()).error, Some(error), "{statement}");
    }
}

#[test]
fn errors_in_hot_code_have_their_line() {
    MODES.into_iter().for_each(|mode| check_failures(|path| run(mode, path)));
}

#[test]
#[ignore = "needs lua5.4"]
fn lua_gives_the_same_errors() {
    check_failures(run_reference);
}

fn error_of(source: impl AsRef<[u8]>) -> String {
    run(&[], file(source).path()).error.expect("an error")
}

#[test]
fn the_rest_of_lua_is_refused_by_name() {
    #[rustfmt::skip]
    let cases = [
        ("print('a')", "string"), ("print[[a]]", "string"), ("print(1 .. 2)", "concatenation"),
        ("print(2 ^ 2)", "exponentiation"), ("print(1 << 2)", "bitwise operator"), ("print(~1)", "bitwise operator"),
        ("repeat until true", "repeat"), ("goto done", "goto"), ("::top::", "labels"), ("function f(...) end", "varargs"),
        ("for k, v in next, {} do end", "generic for"), ("local function f() end", "local function"),
        ("local f = function() end", "anonymous function"), ("local x function f() return x end", "closure"),
        ("x = 1", "global variable"), ("print(print)", "function value"), ("local f = 1 f()", "call through local"),
        ("local t = {} t[1]()", "call of anything but"), ("local t = {} t:m()", "method"), ("local t = {} t.x = 1", "field"),
        ("local t = {x = 1}", "named field"), ("local t = {[1] = 1}", "explicit key"), ("print(math.abs(1))", "math.abs"),
        ("local math print(math.sqrt(1))", "local 'math'"), ("print(type(1))", "library function 'type'"),
        ("local x <const> = 1", "<const>"), ("local t = {} t[1.5] = 1", "key that is not an integer"),
    ];
    for (source, construct) in cases {
        let error = error_of(format!("\n{source}"));
        assert!(error.starts_with("2: unsupported") && error.contains(construct), "{source}: {error}");
    }
}

#[test]
fn bad_source_names_the_cause() {
    assert_eq!(error_of("if true then\nprint(1)"), "2: 'end' expected (to close 'if' at line 1) near '<eof>'");
    assert_eq!(error_of("local 1"), "1: <name> expected near '1'");
    assert_eq!(error_of("print(1x)"), "1: malformed number near '1x'");
    assert_eq!(error_of("return 1 print(2)"), "1: '<eof>' expected near 'print'");
    assert_eq!(error_of("break"), "1: break outside loop");
    assert_eq!(error_of("--[==[\n]]"), "2: unfinished long comment (starting at line 1)");
    assert_eq!(error_of(b"\xff\xfep\0"), "1: the file is in UTF-16; save it as UTF-8");
    assert!(error_of(format!("print({}1)", "1, ".repeat(300))).contains("too many registers"));
    for opener in ["(", "{", "- ", "1 + ", "f(", "f{", "t[", "not ", "1 and "] {
        assert!(error_of(format!("return {}", opener.repeat(100_000))).contains("nested more than"), "{opener}");
    }
    for opener in ["do ", "if 1 then ", "while 1 do ", "for i = 1, 2 do ", "function f() "] {
        assert!(error_of(opener.repeat(100_000)).contains("nested more than"), "{opener}");
    }
    assert!(run(&[], &std::env::temp_dir().join("no such file.lua")).error.unwrap().contains("No such file"));
}

#[test]
fn code_that_is_nested_nearly_to_the_limit_runs() {
    #[rustfmt::skip]
    let cases = [
        ("x = ", "(", "x", ")", 990), ("x = ", "- ", "x", "", 990), ("x = ", "x * ", "x", "", 990), ("x = ", "x and ", "x", "", 990),
        ("x = ", "#{", "x", "}", 120), ("", "if x then ", "", "end ", 990), ("", "function f() ", "", "end ", 990),
    ];
    for (start, opener, middle, closer, depth) in cases {
        let (openers, closers) = (opener.repeat(depth), closer.repeat(depth));
        let file = file(format!("local x = 1 for i = 1, 110 do {start}{openers}{middle}{closers} end print(x)"));
        MODES.into_iter().for_each(|mode| assert_eq!(run(mode, file.path()).output, "1\n", "{opener} {mode:?}"));
    }
}

#[test]
fn line_endings_marks_and_comments_change_nothing() {
    let lines: [&[u8]; 5] =
        [b"#!/usr/bin/env lua", b"--[=[ caf\xe9 ]]", b"]=] print(1) -- 'one'", b"--[ print(2)", b"print(#3)"];
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let file = file([mark.as_bytes(), &lines.join(ending.as_bytes())].concat());
        let error = Some("5: attempt to get length of a number value".into());
        assert_eq!(run(&[], file.path()), Outcome { output: "1\n".into(), error });
    }
    assert_eq!(run(&[], file("").path()), Outcome { output: String::new(), error: None });
}
