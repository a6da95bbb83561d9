//! Numbers everything that a module's code may call: its functions by their indices, and then the stubs.

use sheerleg::{Convention, FuncId, Signature, Type};

use crate::declarations::Declarations;
use crate::runtime::Builtin;

#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    /// A function with a body.
    Own(u32),
    /// Passes an import's arguments to the bridge of its type.
    Import(u32),
    Builtin(Builtin),
    MemoryCopy,
    MemoryFill,
    /// Calls a function of this type that belongs to the host or to another instance.
    Bridge(u32),
    /// The same for a tail call.
    TailBridge(u32),
    /// Lets the host call a function of this type.
    Entry(u32),
}

const BULK: usize = Builtin::ALL.len();
const BY_TYPE: usize = BULK + 2;

impl Symbol {
    pub fn count(module: &Declarations) -> usize {
        module.functions.len() + BY_TYPE + 3 * module.types.len()
    }

    #[inline]
    pub fn id(self, module: &Declarations) -> FuncId {
        let stub = match self {
            Symbol::Own(function) | Symbol::Import(function) => return FuncId::new(function as usize),
            Symbol::Builtin(builtin) => builtin as usize,
            Symbol::MemoryCopy => BULK,
            Symbol::MemoryFill => BULK + 1,
            Symbol::Bridge(ty) => BY_TYPE + 3 * ty as usize,
            Symbol::TailBridge(ty) => BY_TYPE + 3 * ty as usize + 1,
            Symbol::Entry(ty) => BY_TYPE + 3 * ty as usize + 2,
        };
        FuncId::new(module.functions.len() + stub)
    }

    pub fn from_id(id: FuncId, module: &Declarations) -> Self {
        match id.index().checked_sub(module.functions.len()) {
            None if id.index() < module.imported_functions => Symbol::Import(id.index() as u32),
            None => Symbol::Own(id.index() as u32),
            Some(stub @ ..BULK) => Symbol::Builtin(Builtin::ALL[stub]),
            Some(BULK) => Symbol::MemoryCopy,
            Some(..BY_TYPE) => Symbol::MemoryFill,
            Some(stub) => {
                [Symbol::Bridge, Symbol::TailBridge, Symbol::Entry][(stub - BY_TYPE) % 3]((stub - BY_TYPE) as u32 / 3)
            }
        }
    }

    pub fn signature(self, module: &Declarations) -> Signature {
        match self {
            Symbol::Own(function) | Symbol::Import(function) => module.signature_of(function).clone(),
            Symbol::Builtin(builtin) => builtin.signature(),
            Symbol::MemoryCopy | Symbol::MemoryFill => bulk_signature(),
            Symbol::Bridge(ty) | Symbol::TailBridge(ty) => module.signatures[ty as usize].clone(),
            Symbol::Entry(_) => Signature::new(&[Type::I64; 3], &[]),
        }
    }

    /// What to call it if the module does not say.
    pub fn name(self) -> String {
        match self {
            Symbol::Own(function) | Symbol::Import(function) => format!("function {function}"),
            Symbol::Builtin(builtin) => format!("sheerleg.{}", builtin.name()),
            Symbol::MemoryCopy => "sheerleg.memory_copy".into(),
            Symbol::MemoryFill => "sheerleg.memory_fill".into(),
            Symbol::Bridge(ty) => format!("sheerleg.bridge{ty}"),
            Symbol::TailBridge(ty) => format!("sheerleg.tail_bridge{ty}"),
            Symbol::Entry(ty) => format!("sheerleg.entry{ty}"),
        }
    }
}

pub(super) fn bulk_signature() -> Signature {
    Signature::new(&[Type::I32; 3], &[]).with_convention(Convention::Fast)
}
