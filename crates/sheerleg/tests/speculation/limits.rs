//! Cancelling, and budgets. The benchmark measures how soon a cancellation takes effect.

use sheerleg::{Cancel, CompileError, Compiler, Function, Limits, Observer, Stopped, Type};

use crate::heap;
use crate::shapes::{self, Spread};

/// Cancels as a phase ends, and counts the phases.
struct CancelAfter(usize, usize, Cancel);

impl Observer for CancelAfter {
    fn phase_done(&mut self, _: &'static str, _: &Function) {
        self.1 += 1;
        if self.1 == self.0 {
            self.2.cancel();
        }
    }
}

#[test]
fn cancelling_in_any_phase_leaves_the_compiler_fit_for_more() {
    let (mut compiler, mut all) = (Compiler::default(), CancelAfter(0, 0, Cancel::default()));
    for function in [shapes::blocks(300, Type::Ref), shapes::guards(100, 30, Spread::Diamonds)] {
        all.1 = 0;
        let whole = compiler.compile(&function, &mut all).unwrap().clone();
        for phase in 1..all.1 {
            let mut observer = CancelAfter(phase, 0, Cancel::default());
            compiler.limits.cancel = Some(observer.2.clone());
            assert_eq!(compiler.compile(&function, &mut observer), Err(CompileError::Stopped(Stopped::Cancelled)));
            assert!(observer.1 <= phase + 1, "{} phases ran after phase {phase}", observer.1 - phase);
            compiler.limits.cancel = None;
            assert_eq!(compiler.compile(&function, &mut ()), Ok(&whole));
        }
    }
}

fn compile(function: &Function, limits: Limits) -> Result<(), CompileError> {
    let mut compiler = Compiler::default();
    compiler.limits = limits;
    compiler.compile(function, &mut ()).map(drop)
}

fn samples() -> Vec<Function> {
    let guards = Spread::ALL.map(|spread| shapes::guards(400, 200, spread));
    guards.into_iter().chain([Type::I64, Type::Ref].map(|ty| shapes::blocks(400, ty))).collect()
}

#[test]
fn a_compilation_stays_within_its_memory_or_ends_in_an_error() {
    for function in samples() {
        let (_, needed) = heap::peak(|| compile(&function, Limits::default()));
        for memory in [needed / 100, needed / 2, needed - 1, 2 * needed, 8 * needed] {
            let (result, used) = heap::peak(|| compile(&function, Limits { memory, ..Limits::default() }));
            assert!(used <= memory, "{used} bytes of {memory}");
            match result {
                Ok(()) => {}
                Err(error) => assert!(memory < 8 * needed && error.to_string().contains("memory budget"), "{error}"),
            }
        }
    }
}

#[test]
fn a_budget_of_work_refuses_only_the_larger_function() {
    let limits = Limits { work: 20_000, ..Limits::default() };
    assert_eq!(compile(&shapes::blocks(100, Type::I64), limits.clone()), Ok(()));
    let error = compile(&shapes::blocks(3000, Type::I64), limits).unwrap_err();
    assert!(error.to_string().contains("work budget of 20000"), "{error}");
}
