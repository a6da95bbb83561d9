//! Sheerleg's instruction selection, register allocation and encoding. It returns bytes and tables, and knows nothing
//! of the host that it runs on.

mod allocate;
mod code;
mod division;
mod frame;
mod layout;
mod machine;
mod registers;
mod select;
pub mod x64;

pub use code::{Code, CompileError, Relocation, depth_at};
use sheerleg_ir::Function;
use sheerleg_opt::{Observer, Optimizer};

/// Compiles one function at a time, and keeps its buffers between them.
#[derive(Default)]
pub struct Compiler {
    /// Whether to prove each register allocation with the symbolic checker, which is slow.
    pub check_allocation: bool,
    optimizer: Optimizer,
    selection: select::Selection<x64::Rule>,
    allocator: allocate::Allocator,
    frame: frame::Frame,
    layout: layout::Layout,
    emitter: x64::Buffers,
    code: Code,
}

impl Compiler {
    /// Optimizes a function and compiles it for x86-64-v3.
    pub fn compile(&mut self, function: &Function, observer: &mut dyn Observer) -> Result<&Code, CompileError> {
        let is_missing = |op: sheerleg_ir::Op| op.is_vector() || op.is_tail_call() || op == sheerleg_ir::Op::FrameToken;
        if function.nodes().iter().any(|node| node.ty == sheerleg_ir::Type::V128 || is_missing(node.op)) {
            return Err(CompileError::Limit("vectors and tail calls cannot be compiled yet".into()));
        }
        let (function, schedule) = self.optimizer.run(function, observer);

        let mut lowering = x64::Lower::new(function);
        self.selection.run(function, schedule, lowering.context_in_place(), &mut lowering);
        observer.phase_done("selection", function);

        let (machine, file) = (&mut self.selection.machine, lowering.register_file());
        self.allocator.analyze(machine);
        observer.phase_done("liveness", function);
        self.allocator.assign(machine, file);
        observer.phase_done("allocation", function);
        self.allocator.resolve(machine, &file);
        let allocation = &self.allocator.allocation;
        self.frame.plan(machine, allocation, &file, lowering.outgoing_bytes(), function.stack_bytes())?;
        observer.phase_done("spills and moves", function);
        if self.check_allocation {
            allocate::check(machine, allocation, &file).map_err(CompileError::Internal)?;
            observer.phase_done("allocation check", function);
        }

        self.layout.plan(machine, allocation, &self.frame);
        let (rules, frame, layout) = (&self.selection.rules[..], &self.frame, &self.layout);
        self.emitter.emit(&x64::Program { function, machine, rules, allocation, frame, layout }, &mut self.code)?;
        observer.phase_done("encoding", function);
        Ok(&self.code)
    }
}
