//! Sheerleg's instruction selection, register allocation and encoding. It returns bytes and tables, and knows nothing
//! of the host that it runs on.

mod code;
pub mod x64;

pub use code::{Code, CompileError, Relocation, depth_at};
use sheerleg_ir::Function;
use sheerleg_opt::Observer;

/// Compiles one function at a time, and keeps its buffers between them.
#[derive(Default)]
pub struct Compiler {
    /// Whether to prove each register allocation with the symbolic checker, which is slow.
    pub check_allocation: bool,
    code: Code,
}

impl Compiler {
    /// Optimizes a function and compiles it for x86-64-v3.
    pub fn compile(&mut self, _function: &Function, _observer: &mut dyn Observer) -> Result<&Code, CompileError> {
        let _ = &self.code;
        Err(CompileError::Internal("the back end is incomplete".into()))
    }
}
