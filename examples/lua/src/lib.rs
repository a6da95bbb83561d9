//! An interpreter for a subset of Lua 5.4 that tiers up through Sheerleg. `docs/tiering.md` is the tour.
//!
//! ```
//! use sheerleg_lua::{Mode, compile};
//!
//! let mut output = Vec::new();
//! let (result, _stats) = compile(b"print(7 // 2, 7 / 2)")?.run(Mode::Normal, &mut output);
//! assert!(result.is_ok() && output == b"3\t3.5\n");
//!
//! let (result, _stats) = compile(b"while true do end")?.run(Mode::Limited(1000), &mut output);
//! assert_eq!(result.unwrap_err().to_string(), "1: too many calls or iterations");
//! # Ok::<(), sheerleg_lua::Error>(())
//! ```

mod bytecode;
mod error;
mod heap;
mod interpreter;
mod jit;
mod operations;
mod syntax;
mod value;

use std::io::Write;

pub use error::Error;
pub use jit::{Mode, Stats};

use interpreter::Machine;

/// Bytecode that is ready to run.
pub struct Program(bytecode::Program);

/// Reads source. It refuses nearly all that is outside the subset.
pub fn compile(source: &[u8]) -> Result<Program, Error> {
    syntax::compile(source).map(Program)
}

impl Program {
    /// Runs to the end or to the first error.
    pub fn run(self, mode: Mode, output: &mut dyn Write) -> (Result<(), Error>, Stats) {
        let mut machine = Machine::new(&self.0, mode, output);
        let result = machine.run();
        let Machine { jit, heap, .. } = machine;
        (result, Stats { collections: heap.collections, tables_moved: heap.tables_moved, ..jit.stats })
    }
}
