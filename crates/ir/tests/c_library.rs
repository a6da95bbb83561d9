//! Calls of the C library's functions on bytes, done in place.

use sheerleg_ir::{Datum, Interpreter, Module, Op};

fn module(imports: &str, body: &str) -> Module {
    let text = format!(
        "sir 1\n{imports}\ndata a writable = [\"0123456789abcdefXYZ\"]\ndata b = [\"0123456789abcdeFxyz\"]
        function f(n: i64) -> i32 {{\np = data_address a\nq = data_address b\n{}\n}}",
        body.replace(';', "\n")
    );
    text.parse().unwrap_or_else(|error| panic!("{error} in {text}"))
}

const IMPORTS: &str = "import memcmp(i64, i64, i64) -> i32\nimport memcpy(i64, i64, i64) -> i64
    import memmove(i64, i64, i64)\nimport memset(i64, i32, i64) -> i64";

/// The interpreter has no imports, so a call that stays is an error.
#[test]
fn short_runs_need_no_call() {
    for (body, wanted) in [
        ("r = call memcmp(p, q, 15); return r", 0),
        ("r = call memcmp(p, q, 19); return r", 1),
        ("r = call memcmp(q, p, 16); s = lt_s r, 0; return s", 1),
        ("r = call memcmp(q, p, 16); jump out(r); out(s: i32):; return s", -1),
        ("r = call memcmp(q, p, 16); s = eq r, 1; return s", 0),
        ("r = call memcmp(p, q, 0); s = eq r, 0; return s", 1),
        ("r = call memcmp(q, p, 19); branch r, other, same; other:; return 7; same:; return 8", 7),
        ("t = call memcpy(p, q, 17); r: i32 = load t, offset 16, u16; return r", i32::from_le_bytes(*b"xY\0\0")),
        ("t = add p, 1; call memmove(t, p, 18); r: i32 = load p, offset 15; return r", i32::from_le_bytes(*b"efXY")),
        ("t = call memset(p, 0x141, 5); r: i32 = load t, offset 3; return r", i32::from_le_bytes(*b"AA56")),
    ] {
        let module = module(IMPORTS, body).with_c_library().unwrap();
        let results = Interpreter::new(&module).call(module.find("f").unwrap(), &[0i64.into()]);
        assert_eq!(results, Ok(vec![Datum::from(wanted)]), "{body}");
    }
}

/// The order of this many bytes takes a loop, which here lies within another.
#[test]
fn a_longer_comparison_keeps_the_values_around_it() {
    let body = "s = stack_slot 40; t = stack_slot 40; call memset(s, 1, 40); jump top(0, 0); top(i: i32, total: i32):; \
                call memset(t, 1, 40); store t, i, offset 37, u8; r = call memcmp(s, t, 40); m = mul total, 3; \
                sum = add m, r; next = add i, 1; more = lt_s next, 3; branch more, top(next, sum), end; end:; return sum";
    let module = module(IMPORTS, body).with_c_library().unwrap();
    let results = Interpreter::new(&module).call(module.find("f").unwrap(), &[0i64.into()]);
    assert_eq!(results, Ok(vec![Datum::from(9 - 1)]));
}

#[test]
fn other_sizes_stay_calls() {
    for size in ["n", "129"] {
        let body = format!("call memmove(p, q, {size}); r = call memcmp(p, q, {size}); return r");
        let module = module(IMPORTS, &body).with_c_library().unwrap();
        let nodes = module[module.find("f").unwrap()].body().unwrap().nodes();
        assert_eq!(nodes.iter().filter(|node| node.op == Op::Call).count(), 2);
    }
}

#[test]
fn a_namesake_with_a_body_or_another_signature_is_left_alone() {
    let own = "function memcmp(p: i64, q: i64, n: i64) -> i32 {\nreturn 5\n}";
    for imports in [own, "import memcmp(i64, i64, i32) -> i32", "import memcmp(i64, i64, i64) -> i32 fast"] {
        assert!(module(imports, "r = call memcmp(p, q, 4); return r").with_c_library().is_none(), "{imports}");
    }
}
