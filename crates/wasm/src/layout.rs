//! The data that generated code and the runtime both read.
//!
//! An instance's context is an array of 64-bit words, to which [`Pinned::Context`](sheerleg::Pinned) points. A
//! reference is an index into its store's functions or host objects, where 0 is null.

use crate::declarations::Declarations;

pub(crate) const PAGE_BITS: u32 = 16;

/// The word of a store's objects that holds the frame token for which a tail bridge waits, or else zero.
pub(crate) const RESTORED_FRAME: usize = 1;
/// The word of a store's objects that holds the address of a byte that is not zero while the store is interrupted.
pub(crate) const INTERRUPT_FLAG: usize = 2;
/// The words of a store's objects that hold the addresses of the C library's functions. A call through one takes one
/// jump fewer than a call of a builtin.
pub(crate) const MEMMOVE: usize = 3;
pub(crate) const MEMSET: usize = 4;
/// The same for [the gate](sheerleg::HostCall::gate) to the host's functions.
pub(crate) const HOST_GATE: usize = 5;

/// The most bytes that an instruction or a WASI call moves before it looks for an interrupt: some milliseconds' work.
pub(crate) const BYTES_AT_ONCE: usize = 16 << 20;

/// The indices of a context's words. The hot ones come first, where one byte reaches them.
pub(crate) struct Layout {
    globals: Vec<u32>,
    others: usize,
    key_shifts: usize,
    signatures: usize,
    imports: usize,
    pub word_count: usize,
}

impl Layout {
    /// The address of the store's objects, which start with the address of its [`FuncRecord`]s.
    pub const STORE: usize = 0;
    /// The instance's index in its store.
    pub const INSTANCE: usize = 1;
    /// The reference of the function that a bridge is about to call.
    pub const CALLEE: usize = 2;
    /// The memory's size in bytes.
    pub const MEMORY_BYTES: usize = 3;
    /// The memory's address, or zero.
    pub const MEMORY_BASE: usize = 4;
    const TABLES: usize = 5;

    pub fn new(module: &Declarations) -> Self {
        let mut others = Self::TABLES + 2 * module.tables.len();
        let mut globals = Vec::with_capacity(module.globals.len());
        for (ty, _) in &module.globals {
            globals.push(others as u32);
            others += ty.content.words();
        }
        let key_shifts = others + 1;
        let signatures = key_shifts + module.imported_tables();
        let imports = signatures + module.types.len();
        Layout { globals, others, key_shifts, signatures, imports, word_count: imports + module.imported_functions }
    }

    /// The address of a table's [`Entry`]s.
    pub fn table_entries(table: u32) -> usize {
        Self::TABLES + 2 * table as usize
    }

    pub fn table_size(table: u32) -> usize {
        Self::table_entries(table) + 1
    }

    /// A global's value or, if it is imported and mutable, the value's address. A vector takes two words.
    pub fn global(&self, global: u32) -> usize {
        self.globals[global as usize] as usize
    }

    /// What to add to the index of one of the module's own functions to make its reference.
    pub fn reference_shift(&self) -> usize {
        self.others
    }

    /// For an imported table, what to add to an entry's key to make it relative to this instance.
    pub fn key_shift(&self, table: u32) -> Option<usize> {
        Some(self.key_shifts + table as usize).filter(|&word| word < self.signatures)
    }

    /// The store's number for a type.
    pub fn signature(&self, ty: u32) -> usize {
        self.signatures + ty as usize
    }

    /// An imported function's reference.
    pub fn import(&self, function: u32) -> usize {
        self.imports + function as usize
    }
}

/// A function's key tells both its instance and its type, so one comparison shows that `call_indirect` may call it
/// directly. Each instance has a range of keys, of which this is the place of a type. No function has place 0.
pub(crate) fn key_within_instance(ty: u32) -> u32 {
    ty + 1
}

/// An element of a table. Null is all zeros.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Entry {
    /// The function's key, less the first key of the instance that defined the table.
    pub key: u32,
    pub reference: u32,
    pub code: u64,
}

/// A function in a store.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct FuncRecord {
    /// The store's number for its type.
    pub signature: u32,
    /// Zero for a host function. Its code is then a C function of its closure, which is in place of its context.
    pub key: u32,
    pub code: u64,
    pub context: u64,
    /// The index of its instance, or of its closure.
    pub owner: u32,
}
