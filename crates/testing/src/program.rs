//! A program as plain data: blocks of statements over variables, with expression trees.

use sheerleg_ir::{Access, AliasClass, CallEffect, Datum, Narrow, Op, ShapedOp, Signature, Trap, Type};

/// Functions that each call only earlier ones. Imports come first, and the entry last.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) routines: Vec<Routine>,
    pub(crate) has_data: bool,
    /// Whether each statement and exit is built with a source position of its own.
    pub has_positions: bool,
}

/// An index into [`Routine::variables`].
pub(crate) type Var = usize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Routine {
    pub name: String,
    pub signature: Signature,
    pub variables: Vec<Type>,
    /// The size of each stack slot.
    pub slots: Vec<u32>,
    /// An import has none. The first is the entry, and receives the arguments.
    pub blocks: Vec<Block>,
    /// The blocks as they were written. Only the edges that close a loop go backward.
    pub order: Vec<usize>,
    pub may_be_irreducible: bool,
    pub state_count: usize,
    /// The `i64` variables that are kept as references, at their value plus the [displacement](crate::DISPLACEMENT).
    pub references: Vec<Var>,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// The variables that take an edge's arguments.
    pub params: Vec<Var>,
    pub statements: Vec<Statement>,
    pub exit: Exit,
    pub cold: bool,
}

/// Operands are all computed, from left to right.
#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Const(Datum),
    Get(Var),
    Unary(Op, Type, Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
    Select(Box<[Expr; 3]>),
    Fma(Box<[Expr; 3]>),
    Vector(ShapedOp, Vec<Expr>),
    Load(Type, Box<Place>),
    Slot(usize),
    Function(usize),
    Context,
    /// A load from the data object, whose bytes count from 0 to 255.
    DataByte(u8),
    IsRetired,
    /// The same value, behind a phi that proves redundant too late for folding.
    Late(Box<Expr>),
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// Whether the address is a raw one, into a stack slot.
    pub is_raw: bool,
    pub address: Expr,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Set(Var, Expr),
    Store(Place, Type, Expr),
    Call {
        callee: Callee,
        args: Vec<Expr>,
        results: Vec<Var>,
    },
    TrapIf(Expr, Trap),
    SetContext(Expr),
    ProbeStack(u32),
    /// Its first operand is an address in a stack slot. A store sets no variable.
    Atomic {
        op: Op,
        ty: Type,
        operands: Vec<Expr>,
        narrow: Option<Narrow>,
        old: Option<Var>,
    },
    Fence,
    /// A copy or fill, with its destination, its source or byte, and its size.
    Bulk(Op, [Expr; 3], AliasClass),
    /// Sets a variable to the order of two runs, or to whether they are equal. They are raw if their size is an `i64`.
    CompareBytes {
        operands: [Expr; 3],
        is_ordered: bool,
        result: Var,
    },
    State(State),
    /// A condition, a state variable and a reason.
    Guard(Expr, usize, u16),
    Checked {
        op: Op,
        operands: [Expr; 2],
        state: usize,
        reason: u16,
        result: Var,
    },
}

/// Sets a state variable, whose index is also the frame's position.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub index: usize,
    pub values: Vec<Expr>,
    pub parent: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Callee {
    Direct(usize),
    /// Never in a tail call.
    Inlined(usize),
    /// Never in a tail call.
    Promised(usize, CallEffect),
    Indirect(Expr, Signature),
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub block: usize,
    pub args: Vec<Expr>,
}

/// The arguments of every edge are computed, whichever is taken.
#[derive(Clone, Debug)]
pub(crate) enum Exit {
    Jump(Edge),
    Branch(Expr, [Edge; 2]),
    /// Cases index the edges, which lead to distinct blocks. The last is the default.
    Switch(Expr, Vec<Edge>, Vec<usize>),
    Return(Vec<Expr>),
    TailCall(Callee, Vec<Expr>),
    Trap(Trap),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Switch(_, edges, _) => edges,
            Exit::Return(_) | Exit::TailCall(..) | Exit::Trap(_) => &[],
        }
    }
}

impl Expr {
    pub fn int(ty: Type, value: i64) -> Expr {
        Expr::Const(Datum::new(ty, value as u64))
    }

    pub fn unary(self, op: Op, to: Type) -> Expr {
        Expr::Unary(op, to, Box::new(self))
    }

    pub fn binary(self, op: Op, right: Expr) -> Expr {
        Expr::Binary(op, Box::new([self, right]))
    }

    /// `self op constant`.
    pub fn with(self, op: Op, ty: Type, constant: i64) -> Expr {
        self.binary(op, Expr::int(ty, constant))
    }

    pub fn select(self, if_true: Expr, if_false: Expr) -> Expr {
        Expr::Select(Box::new([self, if_true, if_false]))
    }
}
