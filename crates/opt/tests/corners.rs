//! Cases that the generators seldom or never make, each of which the optimizer could get wrong.

mod common;

use sheerleg_ir::{Builder, Datum, Function, Interpreter, Module, Signature, Trap, Type, Value};
use sheerleg_opt::Optimizer;

fn parse(text: &str) -> Module {
    format!("sir 1\n{}", text.replace(';', "\n")).parse().unwrap()
}

/// What the function `f` gives, which must be the same once the module is optimized.
#[track_caller]
fn result(module: &Module, args: &[Datum]) -> Datum {
    let run = |module: &Module| {
        let mut interpreter = Interpreter::new(module);
        (interpreter.memory, interpreter.fuel) = ((0..=u8::MAX).collect(), 1_000_000);
        interpreter.call(module.find("f").unwrap(), args).unwrap()[0]
    };
    let optimized = common::optimize(module, &mut Optimizer::default()).0;
    assert_eq!(run(&optimized), run(module), "{optimized}");
    run(module)
}

fn body<'a>(module: &'a Module, name: &str) -> &'a Function {
    module[module.find(name).unwrap()].body().unwrap()
}

/// A function of one `i64` that sums what `trip` gives for each number below that.
fn summing(trip: impl FnOnce(&mut Builder, Value) -> Value) -> Function {
    let mut b = Builder::new(&Signature::new(&[Type::I64], &[Type::I64]));
    let (count, zero, [test, step, done]) = (b.param(0), b.constant(0u64), [(); 3].map(|()| b.label()));
    let [index, sum] = [(); 2].map(|()| b.variable_with(zero));
    b.jump(test);
    b.bind(test);
    let more = b.lt_u(index, count);
    b.branch(more, step, done);
    b.bind(step);
    let number = b.get(index);
    let term = trip(&mut b, number);
    let (total, next) = (b.add(sum, term), b.add(index, 1));
    b.set(sum, total);
    b.set(index, next);
    b.jump(test);
    b.bind(done);
    let total = b.get(sum);
    b.ret(&[total]);
    b.finish().unwrap()
}

#[test]
fn a_byte_that_a_loop_reads_with_and_without_its_sign_follows_the_store() {
    let module = parse(
        "function f(p: i32, n: i32) -> i32 {; jump again(n, 0)
        again(left: i32, sum: i32):
            a: i32 = memory_load p, u8, class 1; b: i32 = memory_load p, s8, class 1
            next = add a, 1; memory_store p, next, u8, class 1
            both = add a, b; total = add sum, both; less = sub left, 1
            branch less, again(less, total), done
        done:; return total; }",
    );
    assert_eq!(result(&module, &[10.into(), 4.into()]), (2 * (10 + 11 + 12 + 13)).into());
}

#[test]
fn an_offset_does_not_wrap_around_as_a_sum_does() {
    let module = parse(
        "function f(p: i32) -> i32 {
            q = add p, 8; memory_store q, i32 1; r: i32 = memory_load p, offset 8; return r; }",
    );
    let mut interpreter = Interpreter::new(&module);
    interpreter.memory = vec![0; 16];
    assert_eq!(interpreter.call(module.find("f").unwrap(), &[(-8).into()]), Err(Trap::MemoryOutOfBounds.into()));
}

#[test]
fn a_loop_notices_the_very_trip_on_which_an_extended_counter_wraps_around() {
    for (extend, lowest) in [("extend_u", 0), ("extend_s", i32::MIN)] {
        for (step, passes, last) in [(1, "ge_s", lowest.wrapping_sub(1)), (-1, "le_s", lowest)] {
            let module = parse(&format!(
                "function f(start: i32, first: i64, n: i32) -> i32 {{; jump test(start, 0)
                test(i: i32, trips: i32):; more = lt_u trips, n; branch more, body, done
                body:; wide = {extend} i; ok = {passes} wide, first; branch ok, on, done
                on:; j = add i, {step}; next = add trips, 1; jump test(j, next)
                done:; return trips; }}"
            ));
            for distance in 0..20 {
                let start = last - step * distance;
                let first = if lowest == 0 { i64::from(start.cast_unsigned()) } else { start.into() };
                assert_eq!(result(&module, &[start.into(), first.into(), 99.into()]), (distance + 1).into());
            }
        }
    }
}

/// Both keep their slots in memory, and `outer` reads its own after the call.
const NESTED_SLOTS: &str = "
    function inner(x: i64) -> i64 {
        p = stack_slot 8; store p, i64 -1; q = add p, x; r: i64 = load q, u8; return r; }
    function outer(x: i64) -> i64 {
        p = stack_slot 8; store p, i64 7; low = and x, 1; y = call inner(low)
        high = shr_u x, 60; q = add p, high; r: i64 = load q, u8; s = add r, y; return s; }";

#[test]
fn a_call_within_an_inlined_function_does_not_take_that_functions_slot() {
    let mut module = parse(NESTED_SLOTS);
    let f = summing(|b, index| b.inline(body(&module, "outer"), &[index])[0]);
    module.add("f", f).unwrap();
    assert_eq!(result(&module, &[3u64.into()]), (3 * (7 + 255u64)).into());
}

#[test]
fn a_slot_is_immutable_only_for_one_call() {
    let mut module = parse(
        "function low(x: i64, at: i64) -> i64 {
            p = stack_slot 16; q = add p, at; store q, x; r: i64 = load p, immutable; return r; }",
    );
    let f = summing(|b, index| {
        let at = b.shr_u(index, 62);
        b.inline(body(&module, "low"), &[index, at])[0]
    });
    module.add("f", f).unwrap();
    assert_eq!(result(&module, &[10u64.into()]), 45u64.into());
}

#[test]
fn an_immutable_load_follows_the_memory_base() {
    let module = parse(
        "function f(p: i32) -> i32 {
            a: i32 = memory_load p, u8, immutable
            base = get_pinned memory_base; other = add base, 16; set_pinned memory_base, other
            b: i32 = memory_load p, u8, immutable
            set_pinned memory_base, base; r = sub b, a; return r; }",
    );
    assert_eq!(result(&module, &[1.into()]), 16.into());
}

#[test]
fn an_immutable_load_waits_for_the_store_that_first_fills_its_bytes() {
    let module = parse(
        "function f(x: i64, n: i32) -> i64 {; p = stack_slot 16; q = add p, x; store p, i64 1; jump again(n, 0)
        again(left: i32, sum: i64):
            store q, i64 7; a: i64 = load p, immutable
            total = add sum, a; less = sub left, 1
            branch less, again(less, total), done
        done:; return total; }",
    );
    assert_eq!(result(&module, &[0u64.into(), 4.into()]), 28u64.into());
}

#[test]
fn a_load_stays_behind_an_exit_that_keeps_its_address_from_being_used() {
    let module = parse(
        "function f(p: i64, n: i32) -> i32 {; jump test(n, 0)
        test(left: i32, sum: i32):; branch left, body, done
        body:; odd = and left, 1; branch odd, done, read
        read:; a: i32 = load p, class 1; total = add sum, a; less = sub left, 2; jump test(less, total)
        done:; return sum; }",
    );
    assert_eq!(result(&module, &[0u64.into(), 5.into()]), 0.into());
}

#[test]
fn a_loops_first_test_sees_the_store_before_it() {
    let module = parse(
        "function f(x: i64, n: i32) -> i32 {
            p = stack_slot 8; q = add p, x; store p, i32 0, class 1
            c = stack_slot 8; d = add c, x; store c, i32 3, class 2; jump test(n, 0)
        test(left: i32, sum: i32):; store q, left, class 1; more: i32 = load p, class 1; branch more, body, done
        body:; a: i32 = load d, class 2; total = add sum, a; less = sub left, 1; jump test(less, total)
        done:; return sum; }",
    );
    assert_eq!(result(&module, &[0u64.into(), 4.into()]), 12.into());
}

#[test]
fn a_loop_of_many_nodes_that_cost_nothing_is_not_unrolled() {
    let f = summing(|b, index| {
        let (low, mut test) = (b.wrap(index), b.ne(index, 3u64));
        (0..2000).for_each(|_| test = b.lt_u(test, low));
        b.extend_u(test)
    });
    let (nodes, mut module) = (f.nodes().len(), Module::new());
    module.add("f", f).unwrap();
    assert!(body(&common::optimize(&module, &mut Optimizer::default()).0, "f").nodes().len() < 2 * nodes);
}

#[test]
fn a_cell_may_be_read_as_immutable_and_stored_again() {
    let text =
        "function f(x: i64, n: i32) -> i64 {; p = stack_slot 16; q = add p, x; store q, x, class 1; jump again(n, 0)
        again(left: i32, sum: i64):
            a: i64 = load q, class 1, immutable; store q, x, class 1
            total = add sum, a; less = sub left, 1
            branch less, again(less, total), done
        done:; return total; }";
    assert_eq!(result(&parse(text), &[3u64.into(), 4.into()]), 12u64.into());
}

#[test]
fn a_store_that_waits_for_the_end_of_a_loop_spares_a_slot_that_shares_its_space() {
    let mut module = parse(
        "function first(x: i64, at: i64) -> i64 {
            p = stack_slot 16; q = add p, at; store q, x, class 1; return x; }
        function second(x: i64, at: i64) -> i64 {
            p = stack_slot 16; high = shr_u x, 62; q = add p, high; store q, i64 100, class 2
            last = eq x, 50; branch last, out, on
        out:; r: i64 = load p, class 2; wrong = ne r, 100; trap_if wrong, user1; trap user0
        on:; return x; }",
    );
    let f = summing(|b, index| {
        let count = b.param(0);
        let at = b.shr_u(count, 62);
        let x = b.inline(body(&module, "first"), &[index, at])[0];
        b.inline(body(&module, "second"), &[x, at])[0]
    });
    let id = module.add("f", f).unwrap();
    let optimized = common::optimize(&module, &mut Optimizer::default()).0;
    assert_eq!(Interpreter::new(&optimized).call(id, &[99u64.into()]), Err(Trap::User(0).into()));
}

#[test]
fn a_frame_state_that_a_copy_cannot_carry_keeps_the_original() {
    let module = parse(
        "function f(n: i32) -> i32 {; c = and n, 64; branch c, next(1, n), start
        start:; jump next(0, n)
        next(state: i32, left: i32):
            s = frame_state 0, 0, (left); switch state, [even, odd], done
        even:; less = sub left, 1; jump spin(less)
        spin(x: i32):; ok = lt_u x, 99; guard ok, s, 0; y = sub x, 2; big = gt_s y, 9; branch big, spin(y), on
        on:; branch less, next(1, less), done
        odd:; half = shr_u left, 1; guard left, s, 1; bit = and left, 1; branch bit, next(0, half), stay
        stay:; jump next(1, half)
        done:; return left; }",
    );
    assert_eq!(result(&module, &[4.into()]), 1.into());
}

#[test]
fn a_long_chain_in_a_loop_takes_no_stack() {
    let f = summing(|b, index| {
        let count = b.param(0);
        let (low, mut test) = (b.wrap(count), b.ne(count, 3u64));
        (0..1100).for_each(|_| test = b.lt_u(test, low));
        b.trap_if(test, Trap::User(0));
        let done = b.gt_u(index, 900u64);
        b.trap_if(done, Trap::User(1));
        index
    });
    let mut module = Module::new();
    module.add("f", f).unwrap();
    let run = move || {
        let mut optimizer = Optimizer::default();
        optimizer.controls().switch_off("hoist").unwrap();
        common::optimize(&module, &mut optimizer).0.len()
    };
    assert_eq!(std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap(), 1);
}
