//! What only the interpreter does: fuel, limits and the refusal of undefined behaviour.

use sheerleg_ir::{Datum, FuncId, Interpreter, Module, Stop, Trap};

/// Runs `body` as `f(n: i32) -> i32`.
fn run(body: &str, n: i32) -> Result<Vec<Datum>, Stop> {
    let text = format!("sir 1\nfunction f(n: i32) -> i32 {{\n{}\n}}\nimport host() -> i32", body.replace(';', "\n"));
    let module: Module = text.parse().unwrap();
    let mut interpreter = Interpreter::new(&module);
    (interpreter.fuel, interpreter.memory) = (1_000_000, vec![1, 2, 3, 0x84]);
    interpreter.call(FuncId::new(0), &[n.into()])
}

#[track_caller]
fn assert_invalid(body: &str, complaint: &str) {
    let stop = run(body, 0).unwrap_err();
    assert!(matches!(&stop, Stop::Invalid(message) if message.contains(complaint)), "{stop}");
}

#[test]
fn deep_recursion_needs_no_native_stack() {
    let depth = "branch n, more, done; more:; m = sub n, 1; d = call f(m); r = add d, 1; return r; done:; return 0";
    assert_eq!(run(depth, 50_000), Ok(vec![50_000.into()]));
}

#[test]
fn endless_programs_stop() {
    assert_eq!(run("jump again; again:; jump again", 0), Err(Stop::OutOfFuel));
    assert_eq!(
        run("p = stack_slot 0x1000_0000; store p, n; r = call f(n); return r", 0),
        Err(Trap::StackOverflow.into())
    );
}

#[test]
fn memory_ends_where_its_buffer_does() {
    let load = "r: i32 = memory_load n, offset 1, s16; return r";
    assert_eq!(run(load, 1), Ok(vec![i32::from(0x8403u16 as i16).into()]));
    assert_eq!(run(load, 2), Err(Trap::MemoryOutOfBounds.into()));
    assert_eq!(run(load, -1), Err(Trap::MemoryOutOfBounds.into()));
    let moved =
        "a = get_pinned memory_base; b = add a, 2; set_pinned memory_base, b; r: i32 = memory_load n, u8; return r";
    assert_eq!(run(moved, 0), Ok(vec![3.into()]));
}

#[test]
fn undefined_behaviour_is_an_error() {
    assert_invalid("r: i32 = load 4096; return r", "outside the stack slots");
    assert_invalid("p = stack_slot 8; store p, n, offset 5; return n", "outside the stack slots");
    assert_invalid("call_indirect 0(); return n", "no function");
    assert_invalid("p = function_address f; call_indirect p(); return n", "called as () -> ()");
    assert_invalid("r = call host(); return r", "`host`");
}

#[test]
fn wrong_arguments_and_host_results_are_errors() {
    let module: Module = "sir 1\nimport host(i32) -> i64".parse().unwrap();
    let call = |id, args: &[Datum]| {
        let echo = |_, args: &[Datum], _: &mut Vec<u8>| Ok(args.to_vec());
        Interpreter::new(&module).call_with_host(FuncId::new(id), args, echo).unwrap_err().to_string()
    };
    assert_eq!(call(0, &[]), "the arguments of `host` must be (i32), not ()");
    assert_eq!(call(0, &[1.into()]), "the results of `host` must be (i64), not (i32)");
    assert_eq!(call(1, &[]), "function 1 is not declared");
}
