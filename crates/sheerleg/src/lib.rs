//! An optimizing JIT compiler back end that compiles at a baseline compiler's speed.
//!
//! Build each function with a [`Builder`], gather them in a [`Module`], compile that into a [`Program`], and call it:
//!
//! ```
#![doc = include_str!("../examples/divide.rs")]
//! ```
//!
//! An [`Interrupt`] stops a call from another thread.
//!
//! A front end that manages its own functions uses the layer beneath: [`Compiler`], [`Linker`], [`Image`], [`enter`],
//! [`catch_host`] and [`GuardedMemory`]. Code for any [`Target`] compiles anywhere, and runs on Linux on that processor.

#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    expect(
        dead_code,
        unreachable_code,
        unused_imports,
        reason = "this host runs no code, so what running needs goes unused"
    )
)]

mod activation;
mod code_memory;
mod debugging;
#[cfg(feature = "object")]
mod elf;
mod error;
mod float_mode;
mod guarded_memory;
mod host_call;
mod image;
mod interrupt;
mod linker;
mod os;
mod program;
mod registry;
mod run_error;
mod speculation;
mod stacks;
mod veneers;

pub use activation::{enter, enter_guest};
#[cfg(all(feature = "gdb", target_os = "linux"))]
pub use debugging::name_for_gdb;
pub use debugging::name_for_perf;
#[cfg(feature = "object")]
pub use elf::to_object;
pub use error::Error;
pub use float_mode::DefaultFloatMode;
pub use guarded_memory::GuardedMemory;
pub use host_call::{HostCall, catch_host};
pub use image::{Image, MachineCode};
pub use interrupt::Interrupt;
pub use linker::Linker;
pub use program::{Dynamic, HostFunction, HostResult, Hosts, Program, Sandboxed, Typed, Values, Word};
pub use run_error::{Backtrace, Cause, Frame, HostError, RunError};
pub use sheerleg_ir::{
    Access, AliasClass, ArmResult, Block, BuildError, BuildErrorKind, Builder, CallEffect, Cancel, Convention, Data,
    DataDeclaration, DataId, Datum, Declaration, Deoptimization, Edge, Effect, Effects, ExitFrame, FrameState, FuncId,
    Function, If, Interpreter, Intrinsic, IntrinsicEffect, JumpTarget, Label, Listing, Loop, Module, ModuleError,
    Narrow, Node, NodePositions, Op, Operand, Order, ParseError, Pinned, Pointee, PositionId, PositionPart, Shape,
    ShapedOp, Signature, StackSlot, StateParts, StateVariable, Stop, Token, Trap, Type, Typing, Value, Variable,
    VectorOp, VerifyError, Wide, eval,
};
pub use sheerleg_native::c::{CError, CFunction, CType};
pub use sheerleg_native::{Code, CompileError, Compiler, FrameRow, Positions, Relocation, STACK_MARGIN, Target};
pub use sheerleg_opt::{
    Callees, Candidate, Inliner, LikelyTarget, Limits, Observer, PassControls, Schedule, Site, Stopped, Timings,
    UnknownPass,
};
pub use sheerleg_structured as structured;
pub use speculation::{Slot, visit_references};
pub use stacks::{HOST_RESERVE, STACK_SIZE};
