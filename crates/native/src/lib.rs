//! Sheerleg's instruction selection, register allocation and encoding. It returns bytes and tables, and knows nothing
//! of the host that it runs on.

#![forbid(unsafe_code)]

mod aarch64;
mod allocate;
mod block_order;
mod bulk;
pub mod c;
mod calls;
mod code;
mod combined_loads;
mod division;
mod emit;
mod exits;
mod flags;
mod frame;
mod lane_products;
mod layout;
mod machine;
mod origins;
mod positions;
mod registers;
mod remainders;
mod select;
mod stream;
mod switch;
mod target;
mod unwind;
mod x64;

pub use code::{Code, CompileError, Relocation, depth_at, popped_at};
use emit::Isa;
pub use exits::{Location, RuntimeWord, Speculation};
pub use frame::STACK_MARGIN;
use origins::Detail;
pub use positions::Positions;
use select::Lowering;
use sheerleg_ir::{FuncId, Function, Module};
use sheerleg_opt::{Limits, Member, Meter, Observer, Optimizer, PassControls, Schedule};
pub use target::{FUNCTION_ALIGNMENT, ShortCalls, Target};
pub use unwind::{FrameRow, SavedRegisters};

/// The most steps for each of the two jobs that can outgrow a function: keeping frame states, and mapping references.
const MAX_TRACKING_STEPS: u64 = 1 << 24;

/// Compiles one function at a time, and keeps its buffers between them.
#[derive(Default)]
pub struct Compiler {
    /// The processor to compile for.
    pub target: Target,
    /// Whether to prove each register allocation with the symbolic checker, which is slow.
    pub check_allocation: bool,
    /// Whether [`Code::frame_rows`] must be true at every instruction, which lengthens the unwind table.
    pub exact_unwind: bool,
    /// Whether functions leave out their touch of the stack [`STACK_MARGIN`] bytes down. Then they need no more stack
    /// than their frames, but a signal that arrives just before they run out of it ends the process.
    pub omit_stack_margin: bool,
    /// Whether indirect branches must pass Intel's IBT and Arm's BTI.
    pub landing_pads: bool,
    /// Whether [`Code::positions`] need only be true of the instructions that can trap or that call. That is quicker and
    /// smaller, but a frame that is interrupted between those shows no position and no inlined function.
    pub sparse_positions: bool,
    /// What may end a compilation early.
    pub limits: Limits,
    optimizer: Optimizer,
    common: Common,
    x64: Particular<x64::X64>,
    aarch64: Particular<aarch64::Aarch64>,
}

/// The buffers that serve any target.
#[derive(Default)]
struct Common {
    allocator: allocate::Allocator,
    frame: frame::Frame,
    layout: layout::Layout,
    code: Code,
    sparse_positions: bool,
}

/// Those of one target.
struct Particular<T: Isa> {
    selection: select::Selection<T::Rule>,
    emitter: emit::Buffers<T>,
}

impl<T: Isa> Default for Particular<T> {
    fn default() -> Self {
        Particular { selection: Default::default(), emitter: Default::default() }
    }
}

impl Compiler {
    /// Optimizes a function and compiles it for the [target](Self::target).
    pub fn compile(&mut self, function: &Function, observer: &mut dyn Observer) -> Result<&Code, CompileError> {
        self.compile_with(function, None, observer)
    }

    /// Like [`compile`](Self::compile) for a function of a module, whose other functions may be inlined into it.
    pub fn compile_member(
        &mut self,
        module: &Module,
        id: FuncId,
        observer: &mut dyn Observer,
    ) -> Result<&Code, CompileError> {
        let body = module.get(id).and_then(|declared| declared.body());
        let body = body.ok_or_else(|| CompileError::Limit(format!("function {} has no body", id.index())))?;
        self.compile_with(body, Some(Member { module, id }), observer)
    }

    /// The switches of the optimizer's passes, for finding one that is at fault.
    pub fn passes(&mut self) -> &mut PassControls {
        self.optimizer.controls()
    }

    fn compile_with(
        &mut self,
        function: &Function,
        member: Option<Member>,
        observer: &mut dyn Observer,
    ) -> Result<&Code, CompileError> {
        let mut meter = Meter::new(&self.limits);
        self.common.frame.is_exact = self.exact_unwind;
        self.common.frame.has_margin = !self.omit_stack_margin;
        self.common.frame.has_landing_pads = self.landing_pads;
        self.common.sparse_positions = self.sparse_positions;
        let (function, schedule) = self.optimizer.run_within(function, member, &mut meter, observer)?;
        match self.target {
            Target::X86_64 => {
                self.common.generate(&mut self.x64, function, schedule, self.check_allocation, &mut meter, observer)
            }
            Target::Aarch64 => {
                self.common.generate(&mut self.aarch64, function, schedule, self.check_allocation, &mut meter, observer)
            }
        }
    }
}

impl Common {
    fn generate<T: Isa>(
        &mut self,
        Particular { selection, emitter }: &mut Particular<T>,
        function: &Function,
        schedule: &Schedule,
        check_allocation: bool,
        meter: &mut Meter,
        observer: &mut dyn Observer,
    ) -> Result<&Code, CompileError> {
        let usage = calls::Usage::of(function);
        if usage.has_intrinsic {
            return Err(CompileError::Limit("native code cannot express `intrinsic`".into()));
        }
        let follows_values = observer.follows_values();
        selection.roots.reset(match function.positions().is_empty() {
            _ if follows_values => Detail::Values,
            true => Detail::Nothing,
            false if self.sparse_positions => Detail::Traps,
            false => Detail::Positions,
        });
        (selection.machine.cancel, selection.machine.room) =
            (meter.flag().clone(), meter.room().min(MAX_TRACKING_STEPS));
        selection.run(function, schedule, usage);
        pay_for_tracking(meter, selection.machine.exits.steps, "frame states", "blocks with guards")?;
        observer.phase_done("selection", function);

        let (machine, file) = (&mut selection.machine, T::Rule::register_file(usage));
        machine.room = meter.room().min(MAX_TRACKING_STEPS);
        meter.spend(self.allocator.analyze(machine))?;
        observer.phase_done("liveness", function);
        self.allocator.assign(machine, file);
        meter.spend(0)?;
        observer.phase_done("allocation", function);
        self.allocator.resolve(machine, &file);
        pay_for_tracking(meter, self.allocator.allocation.tracing_steps, "references", "calls and blocks")?;
        let allocation = &self.allocator.allocation;
        self.frame.plan(
            machine,
            allocation,
            &file,
            selection.outgoing_bytes,
            function.stack_bytes(),
            T::Rule::ABI.preserved(function),
        )?;
        (self.frame.popped, self.frame.grown) = (selection.popped.most, selection.popped.most - selection.popped.own);
        self.allocator.count_fallbacks(observer);
        observer.phase_done("spills and moves", function);
        if check_allocation {
            allocate::check(machine, allocation, &file).map_err(CompileError::Internal)?;
            observer.phase_done("allocation check", function);
        }

        self.layout.plan(machine, allocation, &self.frame);
        let program = emit::Program {
            function,
            schedule,
            blocks: &selection.order.blocks,
            roots: &selection.roots,
            usage,
            machine,
            allocation,
            frame: &self.frame,
            layout: &self.layout,
        };
        meter.spend(0)?;
        emitter.emit(&program, &selection.rules, &mut self.code)?;
        self.code.positions = emitter.tracer.positions(function, &emitter.stream).map(Into::into);
        if follows_values {
            observer.scheduled(schedule);
            emitter.tracer.report(function, selection, &emitter.stream, observer);
        }
        self.code.work = meter.work();
        observer.phase_done("encoding", function);
        Ok(&self.code)
    }
}

fn pay_for_tracking(meter: &mut Meter, steps: u64, values: &str, places: &str) -> Result<(), CompileError> {
    meter.spend(steps)?;
    if steps > MAX_TRACKING_STEPS {
        let cause = format!("the function's {values} live across too many {places}");
        return Err(CompileError::Limit(format!("{cause}: following them exceeds {MAX_TRACKING_STEPS} steps")));
    }
    Ok(())
}
