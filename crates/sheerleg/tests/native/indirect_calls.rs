//! Indirect calls that the optimizer makes direct, or inlines behind a test.

use sheerleg::{Compiler, Function, Hosts, Module, Observer, Op, Trap};

use crate::{compile, parse};

/// `sum` adds what a function gives for each number from `n` down to `last`.
const LOOP: &str = "function twice(x: i64) -> i64 {
        y = shl x, 1
        return y
    }
    function share(x: i64) -> i64 {
        y = div_u 6, x
        return y
    }
    function minus(x: i64) -> i64 {
        y = sub 0, x
        return y
    }
    function sum(f: i64, n: i64, last: i64) -> i64 {
        jump again(n, 0)
    again(i: i64, total: i64):
        part: i64 = call_indirect f(i)
        more = add total, part
        next = sub i, 1
        is_done = eq i, last
        branch is_done, done, again(next, more)
    done:
        return more
    }";

fn taking_addresses(names: &[&str]) -> Module {
    let taker = |name| format!("\nfunction address_{name}() -> i64 {{\n p = function_address {name}\n return p\n}}");
    parse(&names.iter().map(taker).fold(LOOP.to_owned(), |text, taker| text + &taker))
}

/// How often an optimized function has each operation.
fn counts<const N: usize>(module: &Module, name: &str, ops: [Op; N]) -> [usize; N] {
    struct Latest(Function);
    impl Observer for Latest {
        fn phase_done(&mut self, _: &'static str, function: &Function) {
            self.0 = function.clone();
        }
    }
    let mut latest = Latest(Function::default());
    Compiler::default().compile_member(module, module.find(name).unwrap(), &mut latest).unwrap();
    ops.map(|op| latest.0.nodes().iter().filter(|node| node.op == op).count())
}

#[test]
fn one_or_two_functions_whose_addresses_are_taken_are_inlined_and_others_still_called() {
    let all = ["share", "twice", "minus"];
    for taken in 0..=all.len() {
        let module = taking_addresses(&all[..taken]);
        let [divisions, calls] = counts(&module, "sum", [Op::DivU, Op::CallIndirect]);
        assert_eq!((divisions > 0, calls > 0), (taken == 1 || taken == 2, true), "{taken} taken");

        let program = compile(&module, &Hosts::new());
        let address = |name| program.image().address(module.find(name).unwrap()).unwrap().addr() as i64;
        // SAFETY: it is given only the addresses of functions with the signature that it calls.
        let sum = unsafe { program.typed_unchecked::<(i64, i64, i64), i64>(module.find("sum").unwrap()) }.unwrap();
        assert_eq!(all.map(|name| sum.call((address(name), 3, 1)).unwrap()), [11, 12, -6]);
        let error = sum.call((address("share"), 3, 0)).unwrap_err();
        let frames = error.backtrace().frames.iter().map(|frame| (frame.name.as_str(), frame.positions[0]));
        assert_eq!((error.trap(), frames.collect()), (Some(Trap::DivisionByZero), vec![("share", 7), ("sum", 17)]));
    }
}

#[test]
fn a_call_of_a_constant_address_is_direct_if_the_signature_fits() {
    let module = parse(
        "import host(i64) -> i64
        function share(x: i64) -> i64 {
            y = div_u 6, x
            return y
        }
        function apply(f: i64, x: i64) -> i64 {
            y: i64 = call_indirect f(x)
            return y
        }
        function through_apply(x: i64) -> i64 {
            f = function_address share
            y = call apply(f, x)
            return y
        }
        function to_host(x: i64) -> i64 {
            f = function_address host
            y: i64 = call_indirect f(x)
            return y
        }
        function misfit(x: i32) -> i64 {
            f = function_address share
            y: i64 = call_indirect f(x)
            return y
        }",
    );
    let found = ["through_apply", "to_host", "misfit"]
        .map(|name| counts(&module, name, [Op::DivU, Op::Call, Op::CallIndirect]));
    assert_eq!(found, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]);
}
