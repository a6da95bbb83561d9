//! Operands that are numbers or variables, the structured helpers, and the sparse switch.

use sheerleg_ir::{BuildError, Builder, Datum, Function, Interpreter, Module, Op, Order, Signature, Type, Value};

const ORDERS: [Order; 2] = [Order::Any, Order::Promised];

fn build(order: Order, from: Type, to: Type, body: impl Fn(&mut Builder, Value)) -> Result<Function, BuildError> {
    let mut b = Builder::default();
    b.start(&Signature::new(&[from], &[to]), order);
    let x = b.param(0);
    body(&mut b, x);
    b.finish()
}

/// The function, verified, as a closure.
fn interpret(function: Function) -> impl Fn(Datum) -> Datum {
    function.verify().unwrap();
    let mut module = Module::new();
    let id = module.add("f", function).unwrap();
    move |x| Interpreter::new(&module).call(id, &[x]).unwrap()[0]
}

/// Compares a function from `i32` to `i32` with a plain one, in both orders.
#[track_caller]
fn check(expected: impl Fn(i32) -> i32, body: impl Fn(&mut Builder, Value)) {
    for order in ORDERS {
        let function = interpret(build(order, Type::I32, Type::I32, &body).unwrap());
        (-3..40).for_each(|x| assert_eq!(function(x.into()), expected(x).into(), "{order:?}, {x}"));
    }
}

#[track_caller]
fn refuses(ty: Type, complaint: &str, body: impl Fn(&mut Builder, Value)) {
    for order in ORDERS {
        let error = build(order, ty, ty, &body).unwrap_err();
        assert!(error.message().contains(complaint) && error.caller().file() == file!(), "{error}");
    }
}

#[test]
fn numbers_take_the_type_of_their_place() {
    let apply = |x: Datum, operation: fn(&mut Builder, Value) -> Value| {
        let function = build(Order::Any, x.ty(), x.ty(), |b, x| {
            let result = operation(b, x);
            b.ret(&[result]);
        });
        interpret(function.unwrap())(x)
    };
    assert_eq!(apply(5i64.into(), |b, x| b.add(x, -7)), (-2i64).into());
    assert_eq!(apply((-1i64).into(), |b, x| b.and(x, u32::MAX)), 0xffff_ffffi64.into());
    assert_eq!(apply(5.into(), |b, x| b.sub(1usize, x)), (-4).into());
    assert_eq!(apply(5.into(), |b, x| b.select(x, 7, 8)), 7.into());
    assert_eq!(apply(5i64.into(), |b, x| b.select(0, x, 8)), 8i64.into());
    assert_eq!(apply(3f32.into(), |b, x| b.fmul(x, 0.1)), (3f32 * 0.1).into());
    assert_eq!(apply(3f64.into(), |b, x| b.fdiv(x, 2)), 1.5.into());
    let through_variable = |b: &mut Builder, x: Value| {
        let variable = b.variable_with(x);
        b.set(variable, -1);
        b.mul(3, variable)
    };
    assert_eq!(apply(5i64.into(), through_variable), (-3i64).into());
}

#[test]
fn numbers_that_would_change_are_refused() {
    refuses(Type::I32, "4294967296 does not fit the type i32", |b, x| _ = b.add(x, 1i64 << 32));
    refuses(Type::I32, "-2147483649 does not fit", |b, x| _ = b.add(x, i64::from(i32::MIN) - 1));
    refuses(Type::I64, "1.0 does not fit the type i64", |b, x| _ = b.add(x, 1.0));
    refuses(Type::F32, "16777217 does not fit the type f32", |b, x| _ = b.fadd(x, (1 << 24) + 1));
    refuses(Type::F32, "1e300 does not fit the type f32", |b, x| _ = b.fadd(x, 1e300));
}

#[test]
fn choices_merge_values_and_variables() {
    check(
        |x| if x > 9 { x * 2 - 1 } else { 7 - x } + if x & 1 == 1 { 100 } else { 0 },
        |b, x| {
            let (is_large, is_odd, bonus) = (b.gt_s(x, 9), b.and(x, 1), b.variable_with(0));
            let [p, q] = b.if_else(is_large, |b| [b.mul(x, 2), b.constant(1)], |b| [b.constant(7), x]);
            b.if_then(is_odd, |b| b.set(bonus, 100));
            let difference = b.sub(p, q);
            let sum = b.add(difference, bonus);
            b.ret(&[sum]);
        },
    );
}

#[test]
fn arms_may_return() {
    check(
        |x| x.clamp(0, 5),
        |b, x| {
            let (is_negative, is_large, [zero, five]) = (b.lt_s(x, 0), b.gt_s(x, 5), [0, 5].map(|n| b.constant(n)));
            b.if_then(is_negative, |b| b.ret(&[zero]));
            let mut choice = b.begin_if(is_large);
            b.ret(&[five]);
            b.begin_else(&mut choice);
            b.ret(&[x]);
            b.end_if(choice);
            assert!(b.has_ended());
        },
    );
}

#[test]
fn loops_nest_break_and_continue() {
    let expected = |x: i32| {
        let inner = |n: i32| (-1..n).filter(|i| i % 3 != 0).take_while(|&i| i != 20).sum::<i32>();
        (1..=x).map(inner).sum()
    };
    check(expected, |b, x| {
        let (left, sum) = (b.variable_with(x), b.variable_with(0));
        b.while_loop(
            |b| b.gt_s(left, 0),
            |b, _| {
                b.for_range(-1, left, |b, i, inner| {
                    let (rest, is_last) = (b.rem_s(i, 3), b.eq(i, 20));
                    b.jump_unless(rest, inner.next);
                    b.if_then(is_last, |b| b.jump(inner.exit));
                    let more = b.add(sum, i);
                    b.set(sum, more);
                });
                let less = b.sub(left, 1);
                b.set(left, less);
            },
        );
        let sum = b.get(sum);
        b.ret(&[sum]);
    });
}

#[test]
fn constant_conditions_leave_dead_helpers_harmless() {
    check(
        |x| x + 2,
        |b, x| {
            b.if_then(0, |b| b.for_range(0, x, |b, i, _| b.ret(&[i])));
            let step = b.match_keys(9, &[&[1], &[8, 9]], |b, arm| b.constant(arm.map_or(0, |arm| arm as i32 + 1)));
            let sum = b.add(x, step);
            b.ret(&[sum]);
        },
    );
}

#[test]
fn misuse_names_the_clients_line() {
    refuses(Type::I64, "must be (i64), not (i32)", |b, x| _ = b.if_else(1, |_| x, |b| b.constant(0)));
    refuses(Type::I64, "a condition must be i32", |b, x| b.if_then(x, |_| ()));
    refuses(Type::I32, "already has an `else`", |b, x| {
        let mut choice = b.begin_if(x);
        b.begin_else(&mut choice);
        b.begin_else(&mut choice);
    });
    refuses(Type::F64, "`lt_s` does not apply", |b, x| b.for_range(0, x, |_, _, _| ()));
    refuses(Type::F64, "takes an integer", |b, x| b.match_keys(x, &[&[1]], |_, _| ()));
    refuses(Type::I32, "key -1 twice", |b, x| b.match_keys(x, &[&[-1], &[0xffff_ffff]], |_, _| ()));
    refuses(Type::I32, "4294967296 does not fit", |b, x| b.match_keys(x, &[&[1 << 32]], |_, _| ()));
}

/// A function that gives the arm of the key that equals its argument, or else -1.
fn switch(order: Order, ty: Type, arms: &[Vec<i64>]) -> Function {
    let keys: Vec<&[i64]> = arms.iter().map(Vec::as_slice).collect();
    let function = build(order, ty, Type::I32, |b, x| {
        let arm = b.match_keys(x, &keys, |b, arm| b.constant(arm.map_or(-1, |arm| arm as i32)));
        b.ret(&[arm]);
    });
    function.unwrap()
}

#[test]
fn a_sparse_switch_agrees_with_a_linear_search() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (ty, order) = ([Type::I32, Type::I64][seed as usize % 2], ORDERS[seed as usize / 2 % 2]);
        let (mut arms, mut keys) = (vec![Vec::new(); random.usize(1..6)], Vec::new());
        for _ in 0..random.usize(0..7) {
            let starts = [-4, i64::MAX - 4, i64::MIN, i64::from(i32::MAX) - 4, random.i64(..), random.i64(0..200)];
            let (mut key, widest_gap) = (random.choice(starts).unwrap(), random.choice([1, 1, 3, 30]).unwrap());
            for _ in 0..random.usize(1..12) {
                key = ty.signed(key as u64);
                if !keys.contains(&key) {
                    keys.push(key);
                    random.choice(&mut arms).unwrap().push(key);
                }
                key = key.wrapping_add(random.i64(1..=widest_gap));
            }
        }
        let function = interpret(switch(order, ty, &arms));
        for probe in keys.iter().chain(&[0]).flat_map(|key| [-1, 0, 1, 1 << 32].map(|step| key.wrapping_add(step))) {
            let expected = arms.iter().position(|keys| keys.contains(&ty.signed(probe as u64)));
            let found = function(Datum::new(ty, probe as u64));
            assert_eq!(found, expected.map_or(-1, |arm| arm as i32).into(), "seed {seed}, {probe}");
        }
    }
}

#[test]
fn close_keys_share_a_table_and_far_ones_a_tree() {
    let shape = |arms: Vec<Vec<i64>>| {
        let function = switch(Order::Any, Type::I32, &arms);
        [Op::Switch, Op::Eq, Op::LeU, Op::LtS].map(|op| function.nodes().iter().filter(|node| node.op == op).count())
    };
    assert_eq!(shape((-5..50).map(|key| vec![key * 2]).collect()), [1, 0, 0, 0]);
    assert_eq!(shape((0..20).map(|key| vec![key, key + 1_000_000]).collect()), [2, 0, 0, 0]);
    assert_eq!(shape((0..16).map(|key| vec![key * 1000]).collect()), [0, 16, 0, 7]);
    assert_eq!(shape(vec![(0..10_000).collect()]), [0, 0, 1, 0]);
}
