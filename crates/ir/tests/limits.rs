//! Past a limit a function is refused, and below it the work follows the function's size.

use sheerleg_ir::Type::I32;
use sheerleg_ir::{BuildErrorKind, Builder, Datum, FuncId, Interpreter, Module, Order, Signature, Value};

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
    let result = b.inline(&callee, &[x])[0];
    b.ret(&[result]);
    let mut module = Module::new();
    let id = module.add("caller", b.finish().unwrap()).unwrap();
    assert_eq!(Interpreter::new(&module).call(id, &[5.into()]).unwrap(), [Datum::from(15)]);
}

#[test]
fn one_merge_stops_at_the_limit_on_phis() {
    let mut b = Builder::default();
    b.start(&signature(), Order::Promised);
    let (variables, exit): (Vec<_>, _) = ((0..20_000).map(|_| b.variable_with(0)).collect(), b.label());
    for variable in variables {
        b.jump_if(b.param(0), exit);
        b.set(variable, 1);
    }
    b.jump(exit);
    b.bind(exit);
    assert_eq!(b.error().map(|error| error.kind()), Some(BuildErrorKind::TooManyPhis));
    assert_eq!(b.type_of(Value::new(50_000)), None, "it went on making phis");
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
