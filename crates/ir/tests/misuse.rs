//! Every misuse of the builder is an error that names the line, and none panics.

use fastrand::Rng;
use sheerleg_ir::BuildErrorKind::{self, Control, Limit, TooManyPhis, Undefined};
use sheerleg_ir::Type::{F32, F64, I32, I64};
use sheerleg_ir::{
    Access, Builder, Datum, FrameState, FuncId, Label, Module, Narrow, Op, Order, Pinned, Signature, StateVariable,
    Trap, Type, Value, Variable,
};
use sheerleg_testing::for_each_seed;

const BOTH: &[Order] = &[Order::Any, Order::Promised];

/// How many variables to declare first, so that the next get their phis at each merge, or on demand.
const UNUSED: [usize; 2] = [0, Builder::EAGER_VARIABLES];

fn declare_unused(b: &mut Builder, count: usize) {
    (0..count).for_each(|_| _ = b.variable(I32));
}

/// Gives the line of the call that it wraps.
macro_rules! blame {
    ($call:expr) => {{
        let _ = $call;
        line!()
    }};
}

fn signature() -> Signature {
    Signature::new(&Type::NUMBERS, &[])
}

/// `misuse` gets an `i32`, `i64`, `f32` and `f64`, and gives the line at fault.
#[track_caller]
fn assert_refused(
    orders: &[Order],
    kind: BuildErrorKind,
    text: &str,
    misuse: impl Fn(&mut Builder, [Value; 4]) -> u32,
) {
    let mut b = Builder::default();
    for (&order, unused) in orders.iter().flat_map(|order| UNUSED.map(|unused| (order, unused))) {
        b.start(&signature(), order);
        declare_unused(&mut b, unused);
        let params = [0, 1, 2, 3].map(|index| b.param(index));
        let line = misuse(&mut b, params);
        b.ret(&[]);
        let error = b.finish().unwrap_err();
        assert_eq!((error.kind(), error.caller().file(), error.caller().line()), (kind, file!(), line), "{error}");
        assert!(error.message().contains(text), "{error}");

        b.start(&signature(), order);
        b.ret(&[]);
        b.finish().expect("the builder recovers").verify().unwrap();
    }
}

#[track_caller]
fn assert_ill_typed(text: &str, misuse: impl Fn(&mut Builder, [Value; 4]) -> u32) {
    assert_refused(BOTH, BuildErrorKind::Type, text, misuse);
}

#[test]
fn numbers_must_fit_the_operations_signedness() {
    const LARGE: u32 = 3_000_000_000;
    assert_ill_typed("3000000000 does not fit a signed i32", |b, [i, ..]| blame!(b.lt_s(i, i64::from(LARGE))));
    assert_ill_typed("does not fit a signed i32", |b, [i, ..]| blame!(b.div_s(LARGE, i)));
    assert_ill_typed("does not fit a signed i32", |b, [i, ..]| blame!(b.shr_s(LARGE, i)));
    assert_ill_typed("does not fit a signed i32", |b, _| blame!(b.for_range(0u32, LARGE, |_, _, _| ())));
    assert_ill_typed("does not fit a signed i32", |b, _| blame!(b.extend_s(LARGE)));
    assert_ill_typed("does not fit a signed i64", |b, [_, l, ..]| blame!(b.ge_s(l, u64::MAX)));
    assert_ill_typed("does not fit a signed i64", |b, _| blame!(b.convert_s(F64, 1u64 << 63)));
    assert_ill_typed("does not fit a signed i32", |b, [i, ..]| blame!(b.overflowing_add_s(i, LARGE)));
    assert_ill_typed("-1 does not fit an unsigned i32", |b, [i, ..]| blame!(b.lt_u(i, -1)));
    assert_ill_typed("does not fit an unsigned i64", |b, [_, l, ..]| blame!(b.rem_u(l, -8)));
    assert_ill_typed("does not fit an unsigned i32", |b, _| blame!(b.extend_u(-1)));
    assert_ill_typed("does not fit an unsigned i32", |b, [i, ..]| blame!(b.overflowing_mul_u(-2, i)));

    let mut b = Builder::new(&signature());
    let (i, l) = (b.param(0), b.param(1));
    _ = [b.lt_s(i, i32::MIN), b.lt_s(i, i32::MAX), b.lt_u(i, u32::MAX), b.lt_s(l, LARGE), b.lt_u(l, u64::MAX)];
    _ = [b.add(i, LARGE), b.and(i, -1), b.eq(i, LARGE), b.shr_u(i, -1)];
    assert!(b.error().is_none());
}

#[test]
fn wrong_operand_types() {
    assert_ill_typed("`add` does not apply to i32 and i64", |b, [i, l, ..]| blame!(b.add(i, l)));
    assert_ill_typed("`add` does not apply to f32", |b, [_, _, f, _]| blame!(b.add(f, f)));
    assert_ill_typed("`fneg` does not apply to i32", |b, [i, ..]| blame!(b.fneg(i)));
    assert_ill_typed("`wrap` does not apply to i32", |b, [i, ..]| blame!(b.wrap(i)));
    assert_ill_typed("to give f64", |b, [i, ..]| blame!(b.bitcast(F64, i)));
    assert_ill_typed("`clz`", |b, [i, ..]| blame!(b.binary(Op::Clz, i, i)));
    assert_ill_typed("`jump`", |b, [i, ..]| blame!(b.unary(Op::Jump, i)));
    assert_ill_typed("condition must be i32", |b, [i, l, ..]| blame!(b.select(l, i, i)));
    assert_ill_typed("second choice", |b, [i, l, ..]| blame!(b.select(i, i, l)));
    assert_ill_typed("condition must be i32", |b, [_, l, ..]| blame!(b.trap_if(l, Trap::Unreachable)));
    assert_ill_typed("address must be i64", |b, [i, ..]| blame!(b.load(I32, i, 0)));
    assert_ill_typed("address must be i32", |b, [i, l, ..]| blame!(b.memory_store(l, i, 0)));
    assert_ill_typed("f32 cannot be narrowed", |b, [_, l, ..]| {
        blame!(b.load(F32, l, Access::at(0).narrow(Narrow::U8)))
    });
    assert_ill_typed("narrowed to 32", |b, [i, l, ..]| blame!(b.store(l, i, Access::at(0).narrow(Narrow::U32))));
    assert_ill_typed("pinned", |b, [i, ..]| blame!(b.set_pinned(Pinned::Context, i)));
    assert_ill_typed("must be (), not (i32)", |b, [i, ..]| blame!(b.ret(&[i])));
    assert_ill_typed("the arguments", |b, [i, ..]| blame!(b.call(FuncId::new(0), &signature(), &[i])));
    assert_ill_typed("callee's address", |b, all| blame!(b.call_indirect(all[0], &signature(), &all)));
    assert_ill_typed("variable's value must be i64", |b, [i, ..]| {
        let variable = b.variable(I64);
        blame!(b.set(variable, i))
    });
    assert_ill_typed("passed to the label", |b, [i, ..]| {
        let label = b.label_with(&[I64]);
        blame!(b.jump(label.with(&[i])))
    });
    assert_ill_typed("index of a switch", |b, [_, l, ..]| {
        let label = b.label();
        blame!(b.switch(l, &[label], label))
    });
}

#[test]
fn handles_from_elsewhere() {
    assert_ill_typed("not a value", |b, _| blame!(b.clz(b.param(4))));
    assert_ill_typed("not a value", |b, _| blame!(b.clz(Value::new(99))));
    assert_ill_typed("label is not", |b, _| blame!(b.jump(Label::new(3))));
    assert_ill_typed("label is not", |b, _| blame!(b.mark_cold(Label::new(3))));
    assert_ill_typed("variable is not", |b, _| blame!(b.get(Variable::new(999))));
}

type Handles = (Value, Variable, Label, StateVariable, FrameState);

/// A handle of each kind, whose plain ids are those of the first that any function makes.
fn handles(b: &mut Builder) -> Handles {
    (b.param(0), b.variable_with(1), b.label(), b.state_variable(), b.frame_state(0, 0, &[], None))
}

#[test]
fn handles_of_another_function() {
    let misuses: [fn(&mut Builder, Handles); _] = [
        |b, (value, ..)| _ = b.add(value, 1),
        |b, (value, ..)| _ = b.select(1, value, value),
        |b, (value, ..)| b.memory_store(0, value, 0),
        |b, (value, ..)| _ = b.call(FuncId::new(0), &Signature::new(&[I32], &[]), &[value]),
        |b, (value, ..)| _ = b.frame_state(0, 0, &[value], None),
        |b, (value, ..)| _ = b.variable_with(value),
        |b, (_, variable, ..)| _ = b.get(variable),
        |b, (_, variable, ..)| b.set(variable, 2),
        |b, (_, variable, ..)| {
            let header = b.label();
            b.jump(header);
            b.bind_loop(header, &[variable]);
        },
        |b, (_, _, label, ..)| b.mark_cold(label),
        |b, (_, _, label, ..)| b.jump(label),
        |b, (_, _, label, ..)| b.switch(b.param(0), &[label], label),
        |b, (_, _, label, ..)| {
            b.ret(&[]);
            b.bind(label);
        },
        |b, (.., variable, _)| {
            let state = b.frame_state(0, 0, &[], None);
            b.set_state(variable, state);
        },
        |b, (.., state)| b.guard(b.param(0), state, 0),
    ];
    for (&order, (index, misuse)) in BOTH.iter().flat_map(|order| misuses.iter().enumerate().map(move |it| (order, it)))
    {
        let [mut b, mut other] = [(); 2].map(|()| Builder::default());
        let [earlier, foreign] = [&mut b, &mut other].map(|b| {
            b.start(&signature(), order);
            handles(b)
        });
        for given in [None, Some(earlier), Some(foreign)] {
            b.start(&signature(), order);
            let own = handles(&mut b);
            misuse(&mut b, given.unwrap_or(own));
            let refusal = b.error().map(|error| (error.kind(), error.message().contains("this function")));
            assert_eq!(refusal, given.map(|_| (BuildErrorKind::Type, true)), "misuse {index}: {:?}", b.error());
        }
    }
}

#[test]
fn broken_control_flow() {
    assert_refused(BOTH, Control, "missing terminator", |b, _| {
        let label = b.label();
        blame!(b.bind(label))
    });
    assert_refused(BOTH, Control, "has ended", |b, [i, ..]| {
        b.ret(&[]);
        blame!(b.clz(i))
    });
    assert_refused(BOTH, Control, "has ended", |b, [i, ..]| {
        let variable = b.variable_with(i);
        b.ret(&[]);
        blame!(b.get(variable))
    });
    assert_refused(BOTH, Control, "already bound", |b, _| {
        let label = b.label();
        b.jump(label);
        b.bind(label);
        b.ret(&[]);
        blame!(b.bind(label))
    });
    assert_refused(BOTH, Control, "never bound", |b, [i, ..]| {
        let (line, lost, bound) = (line!(), b.label(), b.label());
        b.branch(i, lost, bound);
        b.bind(bound);
        line
    });
}

#[test]
fn finishing_too_soon() {
    let mut b = Builder::new(&signature());
    b.set_position(17);
    let (line, error) = (line!(), b.finish().unwrap_err());
    assert_eq!((error.kind(), error.caller().line(), error.position()), (Control, line, Some(17)));
    assert_eq!(b.finish().unwrap_err().message(), "no function has been started");
    assert_eq!(Builder::default().finish().unwrap_err().message(), "no function has been started");
}

#[test]
fn building_on_after_finishing() {
    for (&order, succeeds) in BOTH.iter().flat_map(|order| [(order, false), (order, true)]) {
        let mut b = Builder::default();
        b.start(&Signature::new(&[I32], &[I32]), order);
        let one = b.constant(1);
        b.ret(&[one][..usize::from(succeeds)]);
        assert_eq!(b.finish().is_ok(), succeeds);
        let (_, label) = (b.constant(1), b.label());
        b.bind(label);
        b.trap(Trap::Unreachable);
        let (line, error) = (line!(), b.finish().unwrap_err());
        assert_eq!((error.message(), error.caller().line()), ("no function has been started", line));
    }
}

/// Runs `arm` on one of two paths, and leaves their join open.
fn sometimes<T>(b: &mut Builder, condition: Value, arm: impl FnOnce(&mut Builder) -> T) -> T {
    let (then, join) = (b.label(), b.label());
    b.branch(condition, then, join);
    b.bind(then);
    let result = arm(b);
    b.jump(join);
    b.bind(join);
    result
}

#[test]
fn reading_what_some_path_lacks() {
    assert_refused(BOTH, Undefined, "before it is set", |b, [i, ..]| {
        let variable = b.variable(I32);
        sometimes(b, i, |b| b.set(variable, i));
        blame!(b.get(variable))
    });
    assert_refused(BOTH, Undefined, "does not compute it", |b, [i, ..]| {
        let value = sometimes(b, i, |b| b.clz(i));
        blame!(b.ctz(value))
    });
}

#[test]
fn reading_what_one_entry_of_a_loop_lacks() {
    for set_first in [false, true] {
        assert_refused(&[Order::Any], Undefined, "before it is set", |b, [i, ..]| {
            let (variable, [setter, reader, other, done]) = (b.variable(I32), [(); 4].map(|()| b.label()));
            if set_first {
                b.branch(i, setter, other)
            } else {
                b.branch(i, other, setter)
            }
            b.bind(setter);
            b.set(variable, i);
            b.jump(reader);
            b.bind(reader);
            let (line, value) = (line!(), b.get(variable));
            b.branch(value, other, done);
            b.bind(other);
            b.jump(reader);
            b.bind(done);
            line
        });
    }
}

#[test]
fn broken_promises() {
    let assert_broken = |text, misuse: fn(&mut Builder, [Value; 4]) -> u32| {
        assert_refused(&[Order::Promised], BuildErrorKind::Order, text, misuse);
    };
    assert_broken("already bound", |b, _| {
        let label = b.label();
        b.jump(label);
        b.bind(label);
        blame!(b.jump(label))
    });
    assert_broken("already bound", |b, [i, ..]| {
        let (passed, ahead) = (b.label(), b.label());
        b.jump(passed);
        b.bind(passed);
        blame!(b.switch(i, &[ahead], passed))
    });
    assert_broken("does not list it", |b, [i, ..]| {
        let (variable, header) = (b.variable_with(i), b.label());
        b.jump(header);
        b.bind_loop(header, &[]);
        let zeros = b.clz(i);
        let line = blame!(b.set(variable, zeros));
        b.jump_if(i, header);
        line
    });
    assert_broken("second entry", |b, [i, ..]| {
        let (header, side) = (b.label(), b.label());
        b.branch(i, header, side);
        b.bind_loop(header, &[]);
        b.jump(side);
        b.bind(side);
        blame!(b.jump(header))
    });
}

#[test]
fn passing_limits() {
    assert_refused(BOTH, Limit, "stack slots", |b, _| blame!(b.stack_slot(u32::MAX)));
    assert_refused(BOTH, Limit, "stack probe", |b, _| blame!(b.probe_stack(u32::MAX)));
    for &order in BOTH {
        let mut b = Builder::default();
        b.start(&signature(), order);
        b.limit_phis(10);
        let (condition, zero) = (b.param(0), b.constant(0));
        let variables = [(); 20].map(|()| b.variable_with(condition));
        sometimes(&mut b, condition, |b| variables.map(|variable| b.set(variable, zero)));
        b.ret(&[]);
        assert_eq!(b.finish().unwrap_err().kind(), TooManyPhis);
    }
}

#[test]
fn a_module_refuses_bodies_that_disagree_with_it() {
    let caller = |callee, callee_signature: &Signature| {
        let mut b = Builder::new(&Signature::default());
        b.call(FuncId::new(callee), callee_signature, &[]);
        b.ret(&[]);
        b.finish().unwrap()
    };
    let (plain, mut module) = (Signature::default(), Module::new());
    let (f, twin) = (module.declare("f", plain.clone()), module.declare("f", signature()));
    assert_eq!((module.find("f"), module.find("f.1")), (Some(f), Some(twin)));
    let mut refusal = |id, body| module.define(id, body).unwrap_err().to_string();
    assert_eq!(refusal(FuncId::new(2), caller(0, &plain)), "function 2 is not declared");
    assert_eq!(refusal(f, caller(2, &plain)), "`f` refers to function 2, which is not declared");
    assert_eq!(
        refusal(twin, caller(0, &plain)),
        "`f.1` is declared as (i32, i64, f32, f64) -> (), but its body is () -> ()"
    );
    let fast = plain.clone().with_convention(sheerleg_ir::Convention::Fast);
    assert_eq!(refusal(f, caller(0, &fast)), "`f` calls `f` as () -> () fast, but that is declared as () -> ()");
    module.define(f, caller(0, &plain)).unwrap();
    assert_eq!(module.define(f, caller(0, &plain)).unwrap_err().to_string(), "`f` is already defined");
}

/// Makes one call with small handles, which may or may not exist.
fn call_at_random(b: &mut Builder, rng: &mut Rng) {
    let values = [(); 3].map(|()| Value::new(rng.usize(..14)));
    let labels = [(); 3].map(|()| Label::new(rng.usize(..5)));
    let (ty, variable) = (Type::NUMBERS[rng.usize(..4)], Variable::new(rng.usize(..3)));
    let (op, [x, y, z], some) = (Op::ALL[rng.usize(..Op::ALL.len())], values, &values[..rng.usize(..2)]);
    match rng.u8(..28) {
        0 => _ = b.constant(Datum::new(ty, rng.u64(..3))),
        1 => _ = b.binary(op, x, y),
        2 => _ = b.convert(op, ty, x),
        3 => _ = b.select(x, y, z),
        4 => _ = b.label_with(&[ty][..rng.usize(..2)]),
        5 => _ = b.bind(labels[0]),
        6 => _ = b.bind_loop(labels[0], &[variable]),
        7 => b.jump(labels[0].with(some)),
        8 => b.branch(x, labels[0].with(some), labels[1]),
        9 => b.switch(x, &labels[1..], labels[0]),
        10 => b.ret(some),
        11 => b.trap(Trap::User(1)),
        12 => b.trap_if(x, Trap::NullCall),
        13 => _ = b.variable(ty),
        14 => _ = b.get(variable),
        15 => b.set(variable, x),
        16 => _ = b.memory_load(ty, x, 0),
        17 => b.store(x, y, 0),
        18 => _ = b.stack_slot(rng.u32(..) >> rng.u32(..32)),
        19 => _ = b.call_indirect(x, &Signature::new(&[], &[ty]), some),
        20 => b.mark_cold(labels[0]),
        21 => _ = b.get_pinned(Pinned::Context),
        22 => b.limit_phis(rng.u64(..9)),
        23 => _ = b.function_address(FuncId::new(0)),
        24 => b.start(&signature(), BOTH[rng.usize(..2)]),
        25 => b.recycle(Default::default()),
        _ => {
            if rng.bool() {
                b.ret(&[]);
            }
            if let Ok(function) = b.finish() {
                function.verify().unwrap();
            }
        }
    }
}

#[test]
fn random_calls_never_panic() {
    for_each_seed(2000, |seed| {
        let (mut b, mut rng) = (Builder::default(), Rng::with_seed(seed));
        (0..60).for_each(|_| call_at_random(&mut b, &mut rng));
    });
}

/// Well-typed code on a random graph, which may use anything anywhere and keeps no promise.
fn build_tangle(seed: u64, order: Order, unused: usize) -> Option<Module> {
    let (mut b, mut rng, signature) = (Builder::default(), Rng::with_seed(seed), Signature::new(&[I32, I32], &[I32]));
    b.start(&signature, order);
    declare_unused(&mut b, unused);
    let labels: Vec<_> = (0..rng.usize(1..7)).map(|_| b.label()).collect();
    let mut values = vec![b.param(0), b.param(1), b.constant(0), b.constant(1)];
    let variables = [b.variable_with(values[0]), b.variable_with(values[3]), b.variable(I32)];
    for block in 0..=labels.len() {
        match (block.checked_sub(1), rng.u8(..8)) {
            (None, _) => {}
            (Some(index), 0) => _ = b.bind(labels[index]),
            (Some(index), skipped) => _ = b.bind_loop(labels[index], &variables[usize::from(skipped == 1)..]),
        }
        let visible = values.len();
        let mut x = values[rng.usize(..visible)];
        for _ in 0..rng.usize(..5) {
            let (y, variable) = (values[rng.usize(..values.len())], variables[rng.usize(..5) % 3]);
            match rng.u8(..6) {
                0 => x = b.get(variable),
                1 | 2 => b.set(variable, x),
                3 => x = b.memory_load(I32, values[2], 0),
                4 => b.memory_store(values[2], x, 0),
                _ => x = b.sub(y, x),
            }
            values.push(x);
        }
        values.truncate(if rng.u8(..4) == 0 { values.len() } else { visible });
        let earliest = if rng.u8(..3) == 0 { 0 } else { block.min(labels.len() - 1) };
        let targets = [(); 3].map(|()| labels[rng.usize(earliest..labels.len())]);
        match rng.u8(..6) {
            0 => b.jump(targets[0]),
            1 => b.switch(x, &targets[1..], targets[0]),
            2..5 if block < labels.len() => b.branch(x, targets[0], targets[1]),
            _ => b.ret(&[x]),
        }
    }
    let (function, mut module) = (b.finish().ok()?, Module::new());
    function.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{function}"));
    let id = module.declare("f", signature);
    module.define(id, function).ok().map(|()| module)
}

#[test]
fn whatever_both_orders_accept_is_sound_and_means_the_same() {
    for_each_seed(3000, |seed| {
        if let [Some(any), Some(promised)] = [Order::Any, Order::Promised].map(|order| build_tangle(seed, order, 0)) {
            assert_same_results(seed, &any, &promised);
        }
    });
}

#[test]
fn variables_read_on_demand_are_refused_alike_and_mean_the_same() {
    for_each_seed(3000, |seed| {
        for &order in BOTH {
            match UNUSED.map(|unused| build_tangle(seed, order, unused)) {
                [Some(eager), Some(on_demand)] => assert_same_results(seed, &eager, &on_demand),
                [eager, on_demand] => assert_eq!(eager.is_some(), on_demand.is_some(), "seed {seed}, {order:?}"),
            }
        }
    });
}

fn assert_same_results(seed: u64, first: &Module, second: &Module) {
    for args in [[0, 1], [1, 0], [3, 1]] {
        let [expected, found] = [first, second].map(|module| {
            let mut interpreter = sheerleg_ir::Interpreter::new(module);
            (interpreter.memory, interpreter.fuel) = (vec![2, 0, 0, 0], 500);
            interpreter.call(FuncId::new(0), &args.map(Datum::from)).ok()
        });
        assert!(expected.is_none() || found.is_none() || expected == found, "seed {seed}\n{first}{second}");
    }
}
