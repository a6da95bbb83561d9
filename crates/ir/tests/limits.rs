//! Past a limit a function is refused, and below it the work follows the function's size.

use sheerleg_ir::Type::I32;
use sheerleg_ir::{BuildErrorKind, Builder, Datum, FuncId, Interpreter, Module, Order, Signature, Value, Variable};

fn signature() -> Signature {
    Signature::new(&[I32], &[I32])
}

/// A loop with two entries that counts its own variable down to zero.
fn two_entry_loop(b: &mut Builder, count: Value) {
    let (left, first, second, done) = (b.variable_with(count), b.label(), b.label(), b.label());
    let is_odd = b.and(count, 1);
    b.branch(is_odd, first, second);
    b.bind(first);
    let fewer = b.sub(left, 1);
    b.set(left, fewer);
    b.jump(second);
    b.bind(second);
    b.branch(left, first, done);
    b.bind(done);
}

#[test]
fn loops_with_two_entries_in_a_row_take_steps_in_proportion() {
    const LOOPS: u64 = 1000;
    let mut b = Builder::new(&signature());
    b.limit_phis(50 * LOOPS);
    (0..LOOPS).for_each(|_| two_entry_loop(&mut b, Value::new(0)));
    b.ret(&[b.param(0)]);
    b.finish().unwrap().verify().unwrap();
}

#[test]
fn an_inlined_result_may_come_from_before_a_loop_with_two_entries() {
    let mut b = Builder::new(&signature());
    let x = b.param(0);
    let chosen = b.if_else(x, |b| b.mul(x, 3), |b| b.add(x, 1));
    two_entry_loop(&mut b, x);
    b.ret(&[chosen]);
    let callee = b.finish().unwrap();

    b.start(&signature(), Order::Promised);
    let result = b.inline(&callee, &[b.param(0)])[0];
    b.ret(&[result]);
    let mut module = Module::new();
    let id = module.add("caller", b.finish().unwrap()).unwrap();
    assert_eq!(Interpreter::new(&module).call(id, &[5.into()]).unwrap(), [Datum::from(15)]);
}

/// Leaves many edges, on each of which one more variable has changed.
fn staircase(b: &mut Builder, steps: usize) -> Vec<Variable> {
    let (variables, exit): (Vec<_>, _) = ((0..steps).map(|_| b.variable_with(0)).collect(), b.label());
    for (step, &variable) in (0u32..).zip(&variables) {
        let leaves = b.xor(b.param(0), step);
        b.jump_if(leaves, exit);
        b.set(variable, 1);
    }
    b.jump(exit);
    b.bind(exit);
    variables
}

#[test]
fn reading_variables_stops_at_the_limit_on_phis() {
    let mut b = Builder::default();
    b.start(&signature(), Order::Promised);
    let variables = staircase(&mut b, 20_000);
    assert!(b.error().is_none(), "nothing has been read");
    variables.iter().for_each(|&variable| _ = b.get(variable));
    assert_eq!(b.error().map(|error| error.kind()), Some(BuildErrorKind::TooManyPhis));
    assert_eq!(b.type_of(Value::new(90_000)), None, "it went on making phis");
}

/// An interpreter's loop, each of whose cases has temporaries of its own, and may fall into the next.
fn switch_with_temporaries(b: &mut Builder, cases: usize) {
    let temporaries: Vec<_> = (0..4 * cases).map(|_| b.variable_with(0)).collect();
    let (sum, left) = (b.variable_with(0), b.variable_with(b.param(0)));
    let open = b.begin_loop();
    b.jump_unless(left, open.exit);
    let (fewer, labels): (_, Vec<_>) = (b.sub(left, 1), (0..cases).map(|_| b.label()).collect());
    b.set(left, fewer);
    b.switch(left, &labels, open.next);
    for (case, (&label, own)) in labels.iter().zip(temporaries.chunks(4)).enumerate() {
        if !b.has_ended() {
            b.jump(label);
        }
        b.bind(label);
        let mut previous = sum;
        for &variable in own.iter().chain([&sum]) {
            let next = b.add(previous, case as u32);
            b.set(variable, next);
            previous = variable;
        }
        b.jump_if(sum, open.next);
    }
    b.end_loop(open);
    let total = b.get(sum);
    b.ret(&[total]);
}

#[test]
fn dead_variables_take_steps_in_proportion() {
    const CASES: usize = 5000;
    for order in [Order::Any, Order::Promised] {
        let mut b = Builder::default();
        b.start(&signature(), order);
        b.limit_phis((20 * Builder::EAGER_VARIABLES * CASES) as u64);
        switch_with_temporaries(&mut b, CASES);
        let mut module = Module::new();
        let id = module.add("run", b.finish().unwrap()).unwrap();
        module[id].body().unwrap().verify().unwrap();
        let result = Interpreter::new(&module).call(id, &[100.into()]).unwrap();
        assert_eq!(result, [Datum::from(5 * (0..100).sum::<i32>())]);
    }
}

#[test]
fn a_nest_of_loops_makes_phis_only_for_what_is_read() {
    const DEPTH: usize = 4000;
    for order in [Order::Any, Order::Promised] {
        let mut b = Builder::default();
        b.start(&signature(), order);
        let variables: Vec<_> = (0..DEPTH).map(|_| b.variable_with(0)).collect();
        let loops: Vec<_> = (0..DEPTH).map(|_| b.begin_loop()).collect();
        let next = b.add(variables[DEPTH - 1], 1);
        variables.iter().for_each(|&variable| b.set(variable, next));
        for open in loops.into_iter().rev() {
            let is_done = b.ge_s(variables[DEPTH - 1], b.param(0));
            b.jump_if(is_done, open.exit);
            b.end_loop(open);
        }
        b.ret(&[next]);
        let mut module = Module::new();
        let id = module.add("run", b.finish().unwrap()).unwrap();
        assert_eq!(Interpreter::new(&module).call(id, &[7.into()]).unwrap(), [Datum::from(7)]);
    }
}

#[test]
fn one_merge_of_frame_states_stops_at_the_limit() {
    let mut b = Builder::default();
    b.start(&signature(), Order::Promised);
    let (variables, x): (Vec<_>, _) = ((0..1000).map(|_| b.state_variable()).collect(), b.param(0));
    let set_all = |b: &mut Builder| {
        let state = b.frame_state(0, 0, &vec![x; 50_000], None);
        variables.iter().for_each(|&variable| b.set_state(variable, state));
    };
    b.if_else(x, set_all, set_all);
    assert_eq!(b.error().map(|error| error.kind()), Some(BuildErrorKind::TooManyPhis));
}

#[test]
fn a_function_without_a_merge_is_held_to_the_size() {
    let mut b = Builder::new(&signature());
    let (cases, default) = (vec![b.label(); Builder::MAX_SIZE], b.label());
    b.switch(b.param(0), &cases, default);
    for label in [cases[0], default] {
        b.bind(label);
        b.ret(&[b.param(0)]);
    }
    assert_eq!(b.finish().unwrap_err().message(), "the function exceeds 8388608 nodes and arguments");
}

#[test]
fn a_call_is_refused_before_its_results_pass_the_size() {
    let mut b = Builder::new(&signature());
    b.call(FuncId::new(0), &Signature::new(&[], &vec![I32; Builder::MAX_SIZE]), &[]);
    assert_eq!(b.error().map(|error| error.kind()), Some(BuildErrorKind::Limit));
}

#[test]
fn a_client_may_lower_the_limit_on_size() {
    let mut b = Builder::default();
    b.limit_size(100);
    for (results, refusal) in [(200, Some("the function exceeds 100 nodes and arguments")), (50, None)] {
        b.start(&signature(), Order::Promised);
        b.call(FuncId::new(0), &Signature::new(&[], &vec![I32; results]), &[]);
        assert_eq!(b.error().map(|error| error.message()), refusal);
    }
}

#[test]
fn parameters_and_results_are_limited() {
    for count in [Builder::MAX_PARAMS, Builder::MAX_PARAMS + 1] {
        let types = vec![I32; count];
        for signature in [Signature::new(&types, &[]), Signature::new(&[], &types)] {
            let kind = Builder::new(&signature).error().map(|error| error.kind());
            assert_eq!(kind, (count > Builder::MAX_PARAMS).then_some(BuildErrorKind::Limit));
        }
    }
}

#[test]
fn too_many_zeros_are_refused_before_any_is_made() {
    let text = "sir 1\ndata a = [zeros 1000000000]\ndata b = [1, zeros 1000000000]\nnonsense\n";
    assert_eq!(text.parse::<Module>().unwrap_err().to_string(), "3:14: the module's data exceeds 1073741824 bytes");
}
