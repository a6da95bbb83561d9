//! Seeded random programs for Sheerleg's tests.
//!
//! A [`Program`] is plain data. [`Program::evaluate`] runs it with no builder and no SSA, so it can judge everything
//! from the builder down. Programs always end, and neither a NaN's bits nor an address reaches their [`Outcome`].
//!
//! ```
//! use sheerleg_ir::Order;
//! use sheerleg_testing::{Input, Program, Settings, interpret};
//!
//! let (program, input) = (Program::random(7, &Settings::varied(7)), Input::random(7));
//! let (module, entry) = program.build(Order::Any).unwrap();
//! assert_eq!(interpret(&module, entry, &input).difference(&program.evaluate(&input)), None);
//! ```

mod build;
mod evaluate;
mod generate;
mod kernels;
mod outcome;
mod patterns;
mod plans;
mod program;
mod resume;
mod runner;
mod values;

use std::ops::Range;

pub use generate::Settings;
pub use kernels::{INVOCATION_BYTES, interpret_kernel, random_kernel};
pub use outcome::{DISPLACEMENT, HostCall, Input, MEMORY_BYTES, Outcome, interpret};
pub use plans::random_plan;
pub use program::Program;
pub use resume::Resumed;
pub use runner::{command, emulator};
use sheerleg_ir::{FuncId, Module, Order};
pub use values::{Arithmetic, boundary_values, canonical, nan_bits_vary, shuffle_pattern};

/// A random module and its entry function, whose parameters are those of [`Input::args`] and whose result is an
/// `i64`. Odd seeds are built in promised order where they can be.
///
/// # Panics
/// If the builder refuses the program.
pub fn random_module(seed: u64, settings: &Settings) -> (Module, FuncId) {
    let order = if seed % 2 == 1 { Order::Promised } else { Order::Any };
    Program::random(seed, settings).build(order).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
}

/// The seeds that a test should try: the first `count`, unless `SHEERLEG_SEEDS` holds another count or a range such
/// as `17..18`.
///
/// # Panics
/// If the variable holds anything else.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SHEERLEG_SEEDS") else { return 0..count };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("SHEERLEG_SEEDS must be a count, or a range such as 17..18");
    number(start)..number(end)
}

/// Runs a check on each of the [`seeds`], and reports all that fail or panic rather than the first alone.
///
/// # Panics
/// If any does.
#[track_caller]
pub fn for_each_seed(count: u64, check: impl Fn(u64) + std::panic::RefUnwindSafe) {
    let failed: Vec<_> =
        seeds(count).filter(|&seed| std::panic::catch_unwind(|| check(seed)).is_err()).take(10).collect();
    assert!(failed.is_empty(), "seeds {failed:?} failed; run one alone with SHEERLEG_SEEDS=N..N+1");
}
