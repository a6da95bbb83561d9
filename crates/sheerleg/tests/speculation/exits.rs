//! What a handler is given, and what becomes of its answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use sheerleg::{
    Compiler, Datum, Deoptimization, FuncId, Function, Hosts, Interpreter, Linker, Observer, Op, Program, Stop, Trap,
    Type, enter,
};
use sheerleg_testing::{boundary_values, canonical};

use crate::shapes::{self, Spread};
use crate::{heap, link, parse};

const F: FuncId = FuncId::new(0);

/// Runs with no handler, here and in the interpreter.
fn assert_agree(text: &str, inputs: impl Iterator<Item = Vec<Datum>>) {
    let module = parse(text);
    let function = Program::new(&module, &Hosts::new()).unwrap().dynamic(F).unwrap();
    for args in inputs {
        let found = function.call(&args);
        let found = found.map_err(|error| Stop::Deoptimized(error.host_error::<Deoptimization>().unwrap().clone()));
        let without_context = |stop| match stop {
            Stop::Deoptimized(exit) => Stop::Deoptimized(Deoptimization { context: 0, ..exit }),
            other => other,
        };
        assert_eq!(found.map_err(without_context), Interpreter::new(&module).call(F, &args), "{args:?}\n{module}");
    }
}

fn pairs(ty: Type) -> impl Iterator<Item = Vec<Datum>> {
    let values = boundary_values(ty);
    values.iter().flat_map(move |&x| values.iter().map(move |&y| vec![canonical(x), canonical(y)]))
}

#[test]
fn checked_arithmetic_exits_exactly_on_overflow() {
    for (ty, op) in [Type::I32, Type::I64].into_iter().flat_map(|ty| ["add", "sub", "mul"].map(|op| (ty, op))) {
        let text = |operands: &str| {
            format!(
                "function f(x: {ty}, y: {ty}) -> {ty} {{; s = frame_state 0, 0, (x, y); v = checked_{op} {operands}, s, 3; return v; }}"
            )
        };
        assert_agree(&text("x, y"), pairs(ty));
        for constant in ["0", "1", "-1", "2", "3", "128", "-2147483648", "2147483647"] {
            for operands in [format!("x, {constant}"), format!("{constant}, x")] {
                assert_agree(&text(&operands), boundary_values(ty).iter().map(|&x| vec![x, x]));
            }
        }
    }
}

#[test]
fn a_guard_on_floats_treats_nan_as_the_test_does() {
    for op in ["feq", "fne", "flt", "fle", "fgt", "fge"] {
        for condition in ["c", "n"] {
            let body =
                format!("s = frame_state 0, 0, (x, y); c = {op} x, y; n = eq c, 0; guard {condition}, s, 1; return");
            assert_agree(&format!("function f(x: f64, y: f64) {{; {body}; }}"), pairs(Type::F64).step_by(7));
        }
    }
}

#[test]
fn a_state_may_hold_the_address_of_a_slot_or_a_function() {
    let module = parse(
        "function f(x: i64) -> i64 {; p = stack_slot 8; store p, x; g = function_address f
         s = frame_state 0, 0, (p, g); guard 0, s, 0; trap unreachable; }",
    );
    let (mut linker, seen) = (Linker::default(), Arc::new(Mutex::new(0)));
    let function = seen.clone();
    linker.on_deoptimize(move |exit| {
        *function.lock().unwrap() = exit.frames[0].values[1].bits();
        // SAFETY: the function's stack slots last until the handler returns.
        Ok(vec![(unsafe { *(exit.frames[0].values[0].bits() as *const u64) } + 1).into()])
    });
    let image = link(&module, &[], linker);
    // SAFETY: it takes an integer, and touches only its own slot.
    assert_eq!(unsafe { enter(image.address(F).unwrap(), [41]) }.unwrap(), 42);
    assert_eq!(*seen.lock().unwrap(), image.address(F).unwrap() as u64);
}

#[test]
fn a_handler_may_fail_panic_or_answer_wrongly() {
    let module = parse("function f(x: i32) -> i32 {; s = frame_state 0, 0, (x); guard 0, s, 0; trap unreachable; }");
    let mut hosts = Hosts::new();
    hosts.on_deoptimize(|exit| match exit.frames[0].values[0].bits() {
        0 => Ok(vec![7.into()]),
        1 => Err(Trap::User(9).into()),
        2 => Ok(vec![0.5.into()]),
        _ => panic!("in the handler"),
    });
    let f = Program::new(&module, &hosts).unwrap().typed::<i32, i32>(F).unwrap();
    assert_eq!(f.call(1).unwrap_err().trap(), Some(Trap::User(9)));
    assert!(f.call(2).unwrap_err().to_string().contains("must return (i32), not (f64)"));
    let payload = catch_unwind(AssertUnwindSafe(|| f.call(3))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"in the handler"));
    assert_eq!(f.call(0).unwrap(), 7);
}

#[test]
fn an_exit_with_too_little_stack_for_the_handler_is_a_trap() {
    let module = parse(
        "function f(x: i32) -> i32 {; v = call g(x); w = call f(v); return w; }
         function g(x: i32) -> i32 {; s = frame_state 0, 0, (); guard x, s, 0; return x; }",
    );
    let mut hosts = Hosts::new();
    hosts.on_deoptimize(|_| Ok(vec![0.into()]));
    let f = Program::new(&module, &hosts).unwrap().typed::<i32, i32>(F).unwrap();
    assert_eq!(f.call(0).unwrap_err().trap(), Some(Trap::StackOverflow));
}

fn guards_left_in_loops(text: &str) -> usize {
    struct GuardsInLoops(usize);
    impl Observer for GuardsInLoops {
        fn phase_done(&mut self, _: &'static str, function: &Function) {
            let loops = sheerleg_flow::Loops::of(function, &[Function::ENTRY]);
            let looping = function.blocks().filter(|&block| loops.innermost(block).is_some());
            self.0 = looping.flat_map(|block| function.body(block)).filter(|&v| function[v].op == Op::Guard).count();
        }
    }
    let mut seen = GuardsInLoops(0);
    Compiler::default().compile(parse(text)[F].body().unwrap(), &mut seen).unwrap();
    seen.0
}

#[test]
fn an_invariant_guard_leaves_its_loop() {
    let text = "function f(n: i32, k: i32) -> i32 {; jump again(0)
        again(i: i32):; s = frame_state 0, 0, (i, n); m = add k, 1; c = lt_u m, 10; guard c, s, 0
        d = ne i, 50; guard d, s, 1; j = add i, 1; more = lt_s j, n; branch more, again(j), done; done:; return j; }";
    assert_eq!(guards_left_in_loops(text), 1);
    assert_agree(text, [[5, 2], [5, 20], [99, 2]].into_iter().map(|args| args.map(Datum::from).into()));
}

#[test]
fn a_guard_on_a_load_leaves_its_loop_unless_the_memory_may_change() {
    let cases = [
        (", class 1", "store p, i, offset 4, class 2", false),
        (", class 1", "store q, i, class 1", true),
        (", class 1", "store q, i", true),
        (", class 1", "call f(p, q, i)", true),
        ("", "nothing = add i, 2", true),
    ];
    for (class, statement, stays) in cases {
        let text = format!(
            "function f(p: i64, q: i64, n: i32) {{; jump again(0)
             again(i: i32):; s = frame_state 0, 0, (i); tag: i32 = load p{class}; c = eq tag, 7; guard c, s, 0
                 {statement}; j = add i, 1; more = lt_s j, n; branch more, again(j), done; done:; return; }}"
        );
        assert_eq!(guards_left_in_loops(&text) > 0, stays, "{class}: {statement}");
    }
}

#[test]
fn guards_add_no_instruction_but_their_test() {
    let instructions = |values: u32| {
        let mut compiler = Compiler::default();
        [200, 400].map(|count| {
            compiler.compile(&shapes::guards(count, values, Spread::OneBlock), &mut ()).unwrap().data_start
        })
    };
    let ([few, more], [few_wide, more_wide]) = (instructions(1), instructions(200));
    // A compare, a jump, and the stub's push and jump.
    assert!(more - few <= 200 * (7 + 6 + 5 + 5) && more_wide - few_wide <= 200 * (8 + 4 + 6 + 5 + 5));
}

#[test]
fn memory_grows_with_guards_plus_values() {
    for spread in Spread::ALL {
        let peak = |(count, values)| {
            heap::peak(|| Compiler::default().compile(&shapes::guards(count, values, spread), &mut ()).is_ok()).1
        };
        let [quarter, narrow, full] = [(1000, 200), (4000, 20), (4000, 200)].map(peak);
        assert!(full < 5 * quarter && 2 * full < 3 * narrow, "{spread:?}: {quarter}, {narrow}, {full}");
    }
}

#[test]
fn twenty_thousand_guards_share_two_hundred_values() {
    let (mut linker, function) = (Linker::default(), shapes::guards(20_000, 200, Spread::OneBlock));
    linker.define(F, Compiler::default().compile(&function, &mut ()).unwrap()).unwrap();
    let image = linker.finish().unwrap();
    // An exit lists the values that are in registers, of which AArch64 has twice as many.
    let per_exit = if cfg!(target_arch = "aarch64") { 400 } else { 200 };
    assert!(image.size() < 20_000 * per_exit, "{} bytes", image.size());
    for failing in [0, 1, 777, 19_999] {
        // SAFETY: it takes an integer, and touches no memory.
        let error = unsafe { enter(image.address(F).unwrap(), [failing]) }.unwrap_err();
        let exit = error.host_error::<Deoptimization>().unwrap();
        assert_eq!(u64::from(exit.reason), failing);
        assert!(exit.frames[0].values.iter().map(|value| value.bits()).eq(failing..failing + 200));
    }
}
