//! A function that the builder has not checked cannot reach a module, whose functions safe code may run.

use sheerleg_ir::{Builder, Copier, Function, Module, Plan};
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
