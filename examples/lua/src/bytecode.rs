//! The register machine's code, and the feedback that the interpreter leaves in it.
//!
//! Frames overlap on one stack. A callee and its arguments sit in consecutive registers, the arguments become the
//! first registers of the callee's frame, and the results replace the callee.

use std::cell::Cell;

use crate::value::{Kind, Value};

pub type Register = u8;
/// An index into [`Program::code`], which holds all functions.
pub type Pc = u32;
pub type FunctionId = u32;
pub type GlobalId = u32;
/// An index into [`Program::entries`].
pub type EntryId = u32;

/// How many registers a frame can name.
pub const WINDOW: usize = 256;

/// A register, or from [`WINDOW`] on a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand(pub u32);

impl Operand {
    pub fn register(self) -> Option<Register> {
        self.0.try_into().ok()
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Operand(register.into())
    }
}

/// A number of values. `None` is all that a call returned, which the very next instruction consumes.
pub type Count = Option<u8>;

#[derive(Clone, Copy)]
pub struct Binary {
    pub to: Register,
    pub x: Operand,
    pub y: Operand,
}

/// Jumps if a comparison gives `when`.
#[derive(Clone, Copy)]
pub struct Test {
    pub x: Operand,
    pub y: Operand,
    pub when: bool,
    pub target: Pc,
}

#[derive(Clone, Copy)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Op {
    Move { to: Register, x: Operand },
    Add(Binary),
    Subtract(Binary),
    Multiply(Binary),
    Divide(Binary),
    FloorDivide(Binary),
    Modulo(Binary),
    Negate { to: Register, x: Operand },
    Not { to: Register, x: Operand },

    Equal(Test),
    Less(Test),
    LessEqual(Test),
    JumpIf { when: bool, x: Operand, target: Pc },
    Jump { target: Pc },
    /// The jump that closes a `while`.
    Loop { target: Pc, entry: EntryId },
    /// From `at` on are the index, the limit and the step.
    ForPrepare { at: Register, exit: Pc },
    /// `step` is its register, or the constant that an integer loop would find there.
    ForLoop { at: Register, step: Operand, target: Pc, entry: EntryId },

    /// Makes a table of the values after `at`, with room for at least `size`.
    NewTable { at: Register, count: Count, size: u32 },
    /// Continues a long constructor, after `start` items.
    Fill { at: Register, count: Count, start: u32 },
    Get(Binary),
    Set { table: Operand, key: Operand, value: Operand },
    Length { to: Register, x: Operand },

    Define { global: GlobalId, function: FunctionId },
    Callee { to: Register, global: GlobalId },
    Call { at: Register, args: Count, results: Count },
    TailCall { at: Register, args: Count },
    Return { at: Register, count: Count },
}

impl Op {
    pub fn target_mut(&mut self) -> Option<&mut Pc> {
        match self {
            Op::Equal(test) | Op::Less(test) | Op::LessEqual(test) => Some(&mut test.target),
            Op::JumpIf { target, .. } | Op::Jump { target } | Op::Loop { target, .. } => Some(target),
            Op::ForPrepare { exit: target, .. } | Op::ForLoop { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// A set of small numbers that only grows.
#[derive(Clone, Default)]
pub struct Seen(Cell<u8>);

impl Seen {
    /// The largest member, which stands for all larger ones too.
    pub const MANY: usize = 7;

    #[inline]
    pub fn insert(&self, member: usize) {
        self.0.update(|set| set | 1 << member.min(Self::MANY));
    }

    pub fn contains(&self, member: usize) -> bool {
        self.0.get() >> member & 1 == 1
    }

    /// Adds a value's tag. Every table counts as [`MANY`](Self::MANY).
    #[inline]
    pub fn note(&self, value: Value) -> Value {
        self.insert(value.tag as usize);
        value
    }

    pub fn kinds(&self) -> Vec<Kind> {
        let tags = (0..=Self::MANY).rev().filter(|&tag| self.contains(tag));
        let mut kinds: Vec<_> = tags.map(|tag| Value { tag: tag as u64, bits: 0 }.kind()).collect();
        kinds.dedup();
        kinds
    }
}

pub struct Instruction {
    pub op: Op,
    /// The kinds of each operand, and of what `Get` found. A call notes its first argument, then its result counts.
    pub seen: [Seen; 3],
    /// Whether compiled code has left its fast path here.
    pub was_slow: Cell<bool>,
}

impl Instruction {
    /// Whether it is a branch that has left no feedback, though it would have if it had run.
    pub fn is_untried_branch(&self) -> bool {
        let (x, y) = match self.op {
            Op::Equal(it) | Op::Less(it) | Op::LessEqual(it) => (it.x, it.y),
            Op::JumpIf { x, .. } => (x, x),
            Op::ForPrepare { at, .. } => (at.into(), at.into()),
            _ => return false,
        };
        x.register().or(y.register()).is_some() && self.seen.iter().all(|seen| seen.0.get() == 0)
    }
}

/// What an error message needs to know about an instruction.
pub struct Source {
    pub line: u32,
    /// Each operand's name, such as `local 'x'`.
    pub names: [Option<String>; 2],
}

#[derive(Clone, Copy)]
pub enum Function {
    Print,
    Floor,
    Sqrt,
    Lua(Body),
}

#[derive(Clone, Copy)]
pub struct Body {
    pub start: Pc,
    pub end: Pc,
    pub params: u8,
    pub entry: EntryId,
}

/// A place where compiled code can take over.
#[derive(Clone, Copy)]
pub enum Entry {
    Function { start: Pc, params: u8 },
    Loop { header: Pc },
}

/// The first globals, and the first functions, which they hold.
pub const BUILT_IN: [(&str, Function); 3] =
    [("print", Function::Print), ("math.floor", Function::Floor), ("math.sqrt", Function::Sqrt)];

/// The file's own statements start the code.
#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    pub sources: Vec<Source>,
    pub constants: Vec<Value>,
    pub functions: Vec<Function>,
    pub entries: Vec<Entry>,
    pub global_names: Vec<String>,
}

impl Program {
    #[inline]
    pub fn constant(&self, operand: Operand) -> Value {
        self.constants[operand.0 as usize - WINDOW]
    }

    /// The callee's register and the results wanted, for the call that a frame waits on.
    #[inline]
    pub fn call_at(&self, pc: Pc) -> (usize, Count) {
        match self.code[pc as usize].op {
            Op::Call { at, results, .. } => (at.into(), results),
            _ => unreachable!("a frame waits on a call"),
        }
    }
}
