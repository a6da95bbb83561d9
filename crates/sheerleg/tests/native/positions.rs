//! Source positions, from the builder to a trap's backtrace.

use sheerleg::{
    Builder, Compiler, Datum, Function, GuardedMemory, Hosts, Module, Order, Pinned, Program, Signature, Trap, Type,
};

use crate::{compile, parse};

/// The positions in each frame of the trap that the module's last function runs into.
fn trap_positions(program: &Program, module: &Module, args: &[Datum]) -> Vec<Vec<u32>> {
    // SAFETY: the functions use no memory but a guarded one.
    let handle = unsafe { program.dynamic_unchecked(module.iter().last().unwrap().0) }.unwrap();
    handle.call(args).unwrap_err().backtrace().frames.iter().map(|frame| frame.positions.clone()).collect()
}

fn alone(function: Function) -> (Program, Module) {
    let mut module = Module::new();
    let id = module.declare("f", function.signature().clone());
    module.define(id, function).unwrap();
    (compile(&module, &Hosts::new()), module)
}

/// Divides by `x - 1` at position 10 and by `x - 2` at 20, if it has positions.
fn two_divisions(order: Order, has_positions: bool) -> Function {
    let mut b = Builder::default();
    b.start(&Signature::new(&[Type::I32], &[Type::I32]), order);
    let mut result = b.param(0);
    for step in [1, 2] {
        if has_positions {
            b.set_position(10 * step);
        }
        let divisor = b.sub(b.param(0), step);
        result = b.div_u(result, divisor);
    }
    b.ret(&[result]);
    b.finish().unwrap()
}

#[test]
fn traps_of_one_kind_keep_their_own_positions() {
    for order in [Order::Any, Order::Promised] {
        let (program, module) = alone(two_divisions(order, true));
        assert_eq!([1, 2].map(|x| trap_positions(&program, &module, &[x.into()])), [[[10]], [[20]]]);
    }
    let plain = two_divisions(Order::Any, false);
    assert!(plain.positions().is_empty() && Compiler::default().compile(&plain, &mut ()).unwrap().positions.is_none());
}

#[test]
fn inlined_code_shows_the_calls_around_it() {
    let wrap = |callee: &Function, position: u32, order| {
        let mut b = Builder::default();
        b.start(callee.signature(), order);
        b.set_position(position);
        let result = b.inline(callee, &[b.param(0)])[0];
        let is_marked = b.eq(b.param(0), position);
        b.trap_if(is_marked, Trap::Unreachable);
        b.ret(&[result]);
        b.finish().unwrap()
    };
    for (order, has_positions) in [(Order::Any, true), (Order::Promised, true), (Order::Any, false)] {
        let (program, module) = alone(wrap(&wrap(&two_divisions(order, has_positions), 300, order), 4000, order));
        let innermost = &[20, 300, 4000][usize::from(!has_positions)..];
        for (x, expected) in [(2, innermost), (300, &[300, 4000]), (4000, &[4000])] {
            assert_eq!(trap_positions(&program, &module, &[x.into()]), [expected]);
        }
    }
}

#[test]
fn text_gives_lines_to_callers_and_to_copied_loops() {
    let module = parse(
        "function count(n: i32, stop: i32) -> i32 {
            jump again(n, 0)
        again(left: i32, sum: i32):
            trap_if stop, user1
            part = div_u 100, left
            more = add sum, part
            fewer = sub left, 1
            jump again(fewer, more)
        }\r\n\r
        function main(n: i32, stop: i32) -> i32 {
            r = call count(n, stop)
            return r
        }",
    );
    let program = compile(&module, &Hosts::new());
    for (n, stop, line) in [(0, 0, 6), (1, 0, 6), (6, 0, 6), (6, 1, 5)] {
        assert_eq!(trap_positions(&program, &module, &[n.into(), stop.into()]), [[line], [13]]);
    }
}

#[test]
fn a_load_keeps_its_position_inside_the_instruction_that_uses_it() {
    let memory = GuardedMemory::reserve().unwrap();
    memory.grow_to(1 << 16).unwrap();
    let mut b = Builder::new(&Signature::new(&[Type::I32], &[]));
    let base = b.constant(memory.base() as u64);
    b.set_pinned(Pinned::MemoryBase, base);
    b.set_position(1);
    let loaded = b.memory_load(Type::I32, b.param(0), 0);
    b.set_position(2);
    let is_zero = b.eq(loaded, 0);
    b.set_position(3);
    b.trap_if(is_zero, Trap::NullCall);
    b.ret(&[]);
    let (program, module) = alone(b.finish().unwrap());
    assert_eq!([1 << 20, 0].map(|address| trap_positions(&program, &module, &[address.into()])), [[[1]], [[3]]]);
}
