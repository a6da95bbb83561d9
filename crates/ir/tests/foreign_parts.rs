//! A function that the builder has not checked cannot reach a module, whose functions safe code may run.

use sheerleg_ir::{Builder, Copier, Function, Module, Plan, Value};
use sheerleg_testing::{Settings, random_module};

#[test]
fn an_empty_function_is_refused() {
    let error = Module::new().add("empty", Function::default()).unwrap_err();
    assert_eq!(error.to_string(), "`empty` has a body that no builder finished");
}

#[test]
fn a_plan_copies_only_the_graph_that_it_was_made_for() {
    let modules = (0..20).map(|seed| random_module(seed, &Settings::varied(seed)));
    let functions: Vec<_> = modules.map(|(module, entry)| module[entry].body().unwrap().clone()).collect();
    let graph = |f: &Function| -> Vec<Vec<_>> {
        f.blocks().map(|block| f.outgoing(block).map(|edge| (edge, f.target(edge))).collect()).collect()
    };
    let mut plan = Plan::default();
    for planned in &functions {
        plan.reset(planned);
        for source in &functions {
            match Copier::default().copy(source, &plan, u64::MAX, &mut Builder::default()) {
                Ok(copy) => copy.verify().unwrap(),
                Err(error) => {
                    assert_ne!(graph(planned), graph(source));
                    assert_eq!(error.message(), "the plan was made for another function");
                }
            }
        }
    }
}

#[test]
fn an_expansion_cannot_use_a_value_from_another_path() {
    let text = "sir 1\nfunction f(x: i32) -> i32 {\n branch x, left, right
        left:\n a = bswap x\n return a\n right:\n b = bswap x\n return b\n}";
    let module: Module = text.parse().unwrap();
    let source = module[module.find("f").unwrap()].body().unwrap();
    let (mut copier, mut plan) = (Copier::default(), Plan::default());
    plan.reset(source);
    thread_local!(static FIRST: std::cell::OnceCell<Value> = const { std::cell::OnceCell::new() });
    copier.expansion = Some(|b, _, operands| Some(FIRST.with(|first| *first.get_or_init(|| b.clz(operands[0])))));
    let error = copier.copy(source, &plan, u64::MAX, &mut Builder::default()).unwrap_err();
    assert!(error.message().starts_with("a value is used on a path that does not compute it"), "{error}");
}
