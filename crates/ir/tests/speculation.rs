//! Frame states, guards, references and extra entries, as the builder and the interpreter see them.

use std::collections::HashSet;

use sheerleg_flow::Loops;
use sheerleg_ir::{
    BuildError, BuildErrorKind, Builder, Cancel, Copier, Datum, ExitFrame, FuncId, Function, Interpreter, Module, Op,
    Order, Signature, Stop, Type,
};
use sheerleg_testing::{Input, Program, Settings, for_each_seed, interpret, random_plan};

fn speculating(seed: u64) -> Settings {
    Settings { guards: true, references: seed.is_multiple_of(3), ..Settings::varied(seed) }
}

fn assert_same_meaning(seed: u64, program: &Program, module: &Module, entry: FuncId) {
    for body in module.iter().filter_map(|(_, declared)| declared.body()) {
        body.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{body}"));
    }
    let input = Input::random(seed);
    let count = program.guards_met(&input).len();
    for input in [0, count / 3, count / 2, count].map(|index| input.failing_at(index)) {
        if let Some(difference) = interpret(module, entry, &input).difference(&program.evaluate(&input)) {
            panic!("seed {seed}: {difference}\n{module}");
        }
    }
}

#[test]
fn building_printing_and_parsing_keep_the_frames() {
    for_each_seed(100, |seed| {
        let program = Program::random(seed, &speculating(seed));
        let order = if seed % 2 == 0 { Order::Any } else { Order::Promised };
        let (module, entry) = program.build(order).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_same_meaning(seed, &program, &module, entry);
        let parsed = module.to_string().parse().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"));
        assert_same_meaning(seed, &program, &parsed, entry);
    });
}

#[test]
fn copying_keeps_the_frames_or_is_refused() {
    let mut copied = 0;
    for seed in sheerleg_testing::seeds(60) {
        let program = Program::random(seed, &speculating(seed));
        let (module, entry) = program.build(Order::Any).unwrap();
        let (mut copies, mut copier, mut builder) = (Module::new(), Copier::default(), Builder::default());
        for (_, declared) in module.iter() {
            let id = copies.declare(declared.name(), declared.signature().clone());
            if let Some(body) = declared.body() {
                let copy = copier.copy(body, &random_plan(seed, body), u64::MAX, &mut builder);
                copied += usize::from(copy.is_ok());
                copies.define(id, copy.unwrap_or_else(|_| body.clone())).unwrap();
            }
        }
        assert_same_meaning(seed, &program, &copies, entry);
    }
    assert!(copied > 100, "{copied}");
}

#[test]
fn random_programs_use_every_speculative_operation() {
    let modules = (0..30).map(|seed| Program::random(seed, &speculating(seed)).build(Order::Any).unwrap().0);
    let mut seen = HashSet::new();
    for module in modules {
        seen.extend(module.iter().filter_map(|(_, declared)| declared.body()).flat_map(Function::nodes).map(|n| n.op));
    }
    let missing: Vec<_> = Op::ALL.iter().copied().filter(|op| op.is_speculative() && !seen.contains(op)).collect();
    assert_eq!(missing, []);
}

#[test]
fn an_entry_at_any_block_finishes_the_run() {
    for_each_seed(100, |seed| {
        let program = Program::random(seed, &Settings { stack_slots: false, ..Settings::varied(seed) });
        for edges in [1, 3, 8, 20] {
            let resumed =
                program.resume(&Input::random(seed), edges).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let Some(resumed) = resumed else { break };
            resumed.module[resumed.entry].body().unwrap().verify().unwrap();
            let difference = interpret(&resumed.module, resumed.entry, &resumed.input).difference(&resumed.outcome);
            assert_eq!(difference, None, "seed {seed}\n{}", resumed.module);
        }
    });
}

fn count(function: &Function, op: Op) -> usize {
    function.nodes().iter().filter(|node| node.op == op).count()
}

fn parse(body: &str) -> Function {
    let text =
        format!("sir 1\nimport g()\nfunction f(x: i32, y: i32, r: ref) -> i32 {{\n{}\n}}", body.replace(';', "\n"));
    let module: Module = text.parse().unwrap_or_else(|error| panic!("{error}"));
    module[FuncId::new(1)].body().unwrap().clone()
}

fn frames(function: Function, args: &[Datum]) -> Vec<ExitFrame> {
    let mut module = Module::new();
    let id = module.declare("f", function.signature().clone());
    module.define(id, function).unwrap();
    let stop = Interpreter::new(&module).call(id, args);
    let Err(Stop::Deoptimized(exit)) = stop else { panic!("{stop:?}") };
    exit.frames
}

#[test]
fn a_dominated_duplicate_vanishes_and_no_other() {
    let check = |name: &str| {
        format!("a{name} = add x, 1; c{name} = lt_s a{name}, y; guard c{name}, s, 0; checked_mul x, y, s, 1")
    };
    let [a, b, c, d] = ["a", "b", "c", "d"].map(check);
    let start = "s = frame_state 0, 0, (x)";
    let dominated = parse(&format!("{start}; {a}; call g(); branch y, t, e; t:; {b}; jump e; e:; {c}; return x"));
    assert_eq!((count(&dominated, Op::Guard), count(&dominated, Op::CheckedMul)), (1, 1));
    let beside = parse(&format!("{start}; branch y, t, e; t:; {b}; jump e; e:; {d}; return x"));
    assert_eq!((count(&beside, Op::Guard), count(&beside, Op::CheckedMul)), (2, 2));
    let opposite = parse(&format!(
        "{start}; c = lt_s x, y; guard c, s, 0; trap_if c, user0; n = ge_s x, y; trap_if n, user1; return x"
    ));
    assert_eq!(count(&opposite, Op::TrapIf), 1);
}

#[test]
fn an_address_is_taken_again_after_a_call() {
    let read = |name: &str| format!("p{name} = address_of r; q{name} = add p{name}, 8; v{name}: i32 = load q{name}");
    let [a, b, c] = ["a", "b", "c"].map(read);
    let function = parse(&format!("{a}; {b}; call g(); {c}; u = add va, vb; w = add u, vc; return w"));
    assert_eq!(count(&function, Op::AddressOf), 2);
}

/// Two arms that each put a state in a variable: `(x, kept)` under a parent of `(kept)`, as `arm` describes them.
fn merging(arm: impl Fn(&mut Builder, i32) -> (u32, Datum)) -> Result<Function, BuildError> {
    let mut b = Builder::new(&Signature::new(&[Type::I32], &[]));
    let (variable, [left, right, join]) = (b.state_variable(), [(); 3].map(|()| b.label()));
    b.branch(b.param(0), left, right);
    for (label, side) in [(left, 1), (right, 0)] {
        b.bind(label);
        let (position, value) = arm(&mut b, side);
        let value = b.constant(value);
        let parent = b.frame_state(1, 5, &[value], None);
        let state = b.frame_state(2, position, &[b.param(0), value], Some(parent));
        b.set_state(variable, state);
        b.jump(join);
    }
    b.bind(join);
    let state = b.get_state(variable);
    b.deoptimize(state, 0);
    b.finish()
}

#[test]
fn states_merge_slot_by_slot_through_their_parents() {
    let function = merging(|_, side| (9, (10 + side).into())).unwrap();
    function.verify().unwrap();
    assert_eq!(count(&function, Op::Param), 2, "the parameter, and one phi for both slots that differ");
    let frame = |function, position, values: &[i32]| ExitFrame {
        function,
        position,
        values: values.iter().map(|&v| v.into()).collect(),
    };
    assert_eq!(frames(function.clone(), &[3.into()]), [frame(1, 5, &[11]), frame(2, 9, &[3, 11])]);
    assert_eq!(frames(function, &[0.into()]), [frame(1, 5, &[10]), frame(2, 9, &[0, 10])]);
}

#[test]
fn states_of_different_shapes_are_an_error_that_names_both_places() {
    let positions = merging(|_, side| (side as u32, 0.into()));
    let types = merging(|_, side| (0, if side == 0 { 0.into() } else { 0.5.into() }));
    for error in [positions, types].map(Result::unwrap_err) {
        assert!(error.message().contains(&format!("different shapes meet at the label from {}", file!())), "{error}");
        assert_eq!((error.kind(), error.caller().file()), (BuildErrorKind::Undefined, file!()));
    }
}

#[test]
fn a_state_passes_through_a_loop_only_if_the_loop_leaves_it_alone() {
    let build = |changes: bool| {
        let mut b = Builder::new(&Signature::new(&[Type::I32], &[]));
        let (variable, header, first) = (b.state_variable(), b.label(), b.frame_state(0, 0, &[b.param(0)], None));
        let counter = b.variable_with(b.param(0));
        b.set_state(variable, first);
        b.jump(header);
        b.bind(header);
        let (state, left, one) = (b.get_state(variable), b.get(counter), b.constant(1));
        b.guard(left, state, 0);
        let less = b.sub(left, one);
        (0..20).for_each(|_| b.set(counter, less));
        if changes {
            let next = b.frame_state(0, 0, &[less], None);
            b.set_state(variable, next);
        }
        b.jump(header);
        b.finish()
    };
    assert_eq!(frames(build(false).unwrap(), &[4.into()])[0].values, [4.into()]);
    assert!(build(true).unwrap_err().message().contains("it changes in the loop at the label from"));
}

#[test]
fn inlining_chains_the_states() {
    let inner = parse("s = frame_state 3, 30, (y); v = checked_add x, y, s, 0; return v");
    let wrap = |callee: &Function, function: u32, order: Order| {
        let mut b = Builder::default();
        b.start(callee.signature(), order);
        let args = [0, 1, 2].map(|index| b.param(index));
        let state = b.frame_state(function, 10 * function, &args[..1], None);
        let result = b.inline_at(callee, &args, state)[0];
        b.ret(&[result]);
        b.finish().unwrap()
    };
    let outer = wrap(&wrap(&inner, 2, Order::Any), 1, Order::Promised);
    let found = frames(outer, &[i32::MAX.into(), 1.into(), Datum::NULL]);
    let found: Vec<_> = found.iter().map(|frame| (frame.function, frame.position, frame.values[0])).collect();
    assert_eq!(found, [(1, 10, i32::MAX.into()), (2, 20, i32::MAX.into()), (3, 30, 1.into())]);

    let mut b = Builder::new(inner.signature());
    let result = b.inline(&inner, &[b.param(0), b.param(1), b.param(2)])[0];
    b.ret(&[result]);
    assert!(b.finish().unwrap_err().message().contains("use `inline_at`"));
}

/// Two nested counting loops, with an entry into the inner one that sets the first `supplied` variables.
fn nest(supplied: usize, uses_param: bool) -> (Builder, sheerleg_ir::Label) {
    let mut b = Builder::new(&Signature::new(&[Type::I32], &[Type::I32]));
    let (zero, one) = (b.constant(0), b.constant(1));
    let variables = [b.param(0), b.param(0), zero].map(|value| b.variable_with(value));
    let ([rows, columns, total], [outer, inner, latch, done]) = (variables, [(); 4].map(|()| b.label()));
    b.jump(outer);
    b.bind(outer);
    let width = if uses_param { b.param(0) } else { b.constant(3) };
    b.set(columns, width);
    b.jump(inner);
    for (label, counter, again, next) in [(inner, columns, inner, latch), (latch, rows, outer, done)] {
        b.bind(label);
        let (left, sum) = (b.get(counter), b.get(total));
        let (less, more) = (b.sub(left, one), b.add(sum, one));
        b.set(counter, less);
        b.set(total, more);
        b.branch(less, again, next);
    }
    b.bind(done);
    let sum = b.get(total);
    b.ret(&[sum]);
    let entry = b.label_with(&[Type::I32; 3]);
    let values = b.bind(entry).to_vec();
    variables.into_iter().zip(values).take(supplied).for_each(|(variable, value)| b.set(variable, value));
    b.jump(inner);
    (b, entry)
}

#[test]
fn an_entry_into_an_inner_loop_keeps_the_nest() {
    let (mut b, entry) = nest(3, false);
    let (resumed, whole) = (b.finish_at(entry).unwrap(), b.finish().unwrap());
    let loops = Loops::of(&resumed, &[Function::ENTRY]);
    assert_eq!(
        loops.iter().map(|(_, info)| (info.depth, info.irreducible)).collect::<Vec<_>>(),
        [(1, false), (1, false), (2, false)]
    );
    let mut module = Module::new();
    for (function, args, total) in [(resumed, &[2, 1, 100][..], 106), (whole, &[2], 8)] {
        let id = module.declare("f", function.signature().clone());
        module.define(id, function).unwrap();
        let args: Vec<Datum> = args.iter().map(|&arg| arg.into()).collect();
        assert_eq!(Interpreter::new(&module).call(id, &args), Ok(vec![total.into()]));
    }
}

#[test]
fn an_entry_that_lacks_a_live_value_is_an_error_that_names_the_use() {
    for (supplied, uses_param, message) in [(2, false, "variable 2 may be read"), (3, true, "does not compute it")] {
        let (mut b, entry) = nest(supplied, uses_param);
        let error = b.finish_at(entry).unwrap_err();
        assert!(error.message().starts_with("from this entry") && error.message().contains(message), "{error}");
        assert_eq!((error.kind(), error.caller().file()), (BuildErrorKind::Undefined, file!()));
        assert!(b.finish().is_ok());
    }
}

#[test]
fn a_state_is_no_value_and_a_value_is_no_state() {
    let cases = [
        ("s = frame_state 0, 0, (); v = add s, s; return v", "not a value"),
        ("s = frame_state 0, 0, (); t = frame_state 0, 0, (s); return x", "not a value"),
        ("guard x, y, 0; return x", "not a frame state"),
        ("branch x, t, e; t:; s = frame_state 0, 0, (); jump e; e:; guard y, s, 0; return x", "does not compute it"),
        ("s = frame_state 0, 0, (); checked_add r, r, s, 0; return x", "does not apply to ref"),
        ("p = address_of x; return x", "must be ref"),
    ];
    for (body, message) in cases {
        let text = format!("sir 1\nfunction f(x: i32, y: i32, r: ref) -> i32 {{\n{}\n}}", body.replace(';', "\n"));
        let error = text.parse::<Module>().unwrap_err().to_string();
        assert!(error.contains(message), "{body}: {error}");
    }
}

#[test]
fn hints_survive_the_text_form() {
    for hint in ["likely", "unlikely"] {
        let text = parse(&format!("branch x, t, e {hint}; t:; return x; e:; return y")).to_string();
        assert!(text.contains(&format!("b1, b2 {hint}\n")) || text.contains(&format!("b2, b1 {hint}\n")), "{text}");
    }
}

#[test]
fn a_cancelled_builder_gives_an_error() {
    let ((mut b, _), cancel) = (nest(3, false), Cancel::default());
    b.cancel_on(Some(cancel.clone()));
    cancel.cancel();
    assert_eq!(b.finish().unwrap_err().kind(), BuildErrorKind::Cancelled);
}
