//! The budget of a whole module.

use std::num::NonZero;

use sheerleg_wasm::{Budget, Error, Module, Options};

use crate::binary;

/// Functions that each pass 1,000 values along so many calls, after `prefix`.
fn wide_calls(functions: usize, calls: usize, prefix: &str) -> String {
    let values = "i32 ".repeat(1000);
    let caller = format!("(func (type $wide) {prefix} call $source {})", "call $next ".repeat(calls));
    format!(
        "(type $wide (func (param {values}) (result {values})))
         (func $next (type $wide) unreachable) (func $source (result {values}) unreachable) {}",
        caller.repeat(functions)
    )
}

/// The outcome, which must be the same on any number of threads.
fn outcome(bytes: &[u8], budget: Option<Budget>) -> Result<usize, String> {
    let outcomes = [1, 2, 5].map(|threads| {
        let compiled =
            Module::with_options(bytes, Options { threads: NonZero::new(threads), budget, ..Options::default() });
        compiled.map(|module| module.image().size()).map_err(|error| error.to_string())
    });
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
    outcomes[0].clone()
}

#[track_caller]
fn assert_over(outcome: Result<usize, String>, part: &str) {
    let message = outcome.unwrap_err();
    assert!(
        message.starts_with("compiling the module would exceed its budget of ") && message.ends_with(part),
        "{message}"
    );
}

#[test]
fn by_default_a_small_module_cannot_take_gigabytes() {
    let bytes = binary(&wide_calls(6, 4099, ""));
    assert_over(outcome(&bytes, None), "bytes of memory");
    assert!(matches!(Module::translate(&bytes), Err(Error::OverBudget(_))));
    #[cfg(feature = "rewrite")]
    assert!(matches!(sheerleg_wasm::rewrite(&bytes), Err(Error::OverBudget(_))));
}

#[test]
fn values_that_only_validation_moves_count_as_work() {
    assert_over(outcome(&binary(&wide_calls(8, 3000, "unreachable")), None), "steps of work");
}

/// About 70 KB of ordinary functions. Two are too costly for a thread to compile by itself, and the last may be invalid.
fn mixed(last: &str) -> Vec<u8> {
    let ordinary = format!("(func (param i32) {})", "(i32.store (local.get 0) (i32.const 1))".repeat(100)).repeat(50);
    let costly = format!("(func (type $wide) call $source {})", "call $next ".repeat(140));
    binary(&format!("{} (memory 1) {costly} {ordinary} {costly} {ordinary} (func {last})", wide_calls(0, 0, "")))
}

#[test]
fn each_part_of_a_budget_holds_for_the_sum_of_the_functions() {
    let bytes = mixed("");
    let code = outcome(&bytes, Some(Budget::UNLIMITED)).unwrap();
    assert_eq!(outcome(&bytes, Some(Budget { code, ..Budget::UNLIMITED })), Ok(code));
    assert_over(outcome(&bytes, Some(Budget { code: code * 3 / 4, ..Budget::UNLIMITED })), "bytes of code");
    assert_over(outcome(&bytes, Some(Budget { work: 500_000, ..Budget::UNLIMITED })), "500000 steps of work");
    assert_over(outcome(&bytes, Some(Budget { memory: 1 << 26, ..Budget::UNLIMITED })), "bytes of memory");
}

#[test]
fn whichever_comes_first_of_the_budget_and_a_fault_is_reported() {
    let bytes = mixed("local.get 7");
    assert!(outcome(&bytes, Some(Budget::UNLIMITED)).unwrap_err().contains("unknown local 7"));
    assert_over(outcome(&bytes, Some(Budget { code: 1 << 20, ..Budget::UNLIMITED })), "bytes of code");
}
