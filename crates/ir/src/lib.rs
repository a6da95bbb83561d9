//! Sheerleg's intermediate representation: a control-flow graph whose blocks hold effects in order, with pure
//! nodes that a scheduler may move.
//!
//! A [`Builder`] is the only way to make a [`Function`], so every function is typed, in SSA form and free of dead code.

#![forbid(unsafe_code)]

mod builder;
mod bulk;
mod c_library;
mod cancel;
mod copier;
mod data;
mod deoptimization;
mod effects;
mod error;
pub mod eval;
mod facts;
mod function;
mod interpreter;
mod intrinsic;
mod memory;
mod module;
mod node;
mod op;
mod positions;
mod prune;
mod reduce;
mod slots;
mod speculation;
mod text;
mod trap;
mod types;
mod vector;
mod verify;

pub use builder::{ArmResult, Builder, FrameState, If, JumpTarget, Label, Loop, Operand, Order, StateVariable, Wide};
pub use cancel::Cancel;
pub use copier::{Copier, Copying, Expansion, Plan, Replica, Rewrite};
pub use data::{Data, DataDeclaration, DataId, Pointee};
pub use deoptimization::{Deoptimization, ExitFrame};
pub use effects::{CallEffect, Effects};
pub use error::{BuildError, BuildErrorKind};
pub use facts::{Footprint, KnownBits, Overlap, Range};
pub use function::{Block, Edge, FuncId, Function, Value};
pub use interpreter::{Interpreter, Stop};
pub use intrinsic::{Intrinsic, IntrinsicEffect};
pub use memory::{Access, AliasClass, Narrow};
pub use module::{Declaration, Module, ModuleError};
pub use node::Node;
pub use op::{Effect, Op, Pinned, Typing};
pub use positions::{InlinedCall, NodePositions, PositionId, PositionPart};
pub use sheerleg_flow::Variable;
pub use slots::StackSlot;
pub use speculation::StateParts;
pub use text::{Listing, ParseError, Token};
pub use trap::Trap;
pub use types::{Convention, Datum, Signature, Type};
pub use vector::{Shape, ShapedOp, VectorOp};
pub use verify::VerifyError;
