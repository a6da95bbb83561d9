//! The host's functions that generated code calls.

use std::{ptr, slice};

use sheerleg::Signature;
use sheerleg::Type::{I32, I64};

use super::store::Objects;
use crate::layout::Layout;

macro_rules! builtins {
    ($($variant:ident $name:ident ($($param:ident)*) $result:ident;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$variant => stringify!($name),)* }
            }

            pub fn signature(self) -> Signature {
                match self { $(Builtin::$variant => Signature::new(&[$($param),*], &[$result]),)* }
            }

            pub fn address(self) -> *const u8 {
                match self { $(Builtin::$variant => $name as *const u8,)* }
            }
        }
    };
}

use libc::{memmove, memset};

// An instruction's function takes the context, the immediates and the operands. It returns the instruction's result
// if it has one, and otherwise whether it was out of bounds.
builtins! {
    MemoryGrow memory_grow (I64 I32) I32;
    MemoryInit memory_init (I64 I32 I32 I32 I32) I32;
    DataDrop data_drop (I64 I32) I32;
    TableSet table_set (I64 I32 I32 I64) I32;
    TableGrow table_grow (I64 I32 I64 I32) I32;
    TableFill table_fill (I64 I32 I32 I64 I32) I32;
    TableCopy table_copy (I64 I32 I32 I32 I32 I32) I32;
    TableInit table_init (I64 I32 I32 I32 I32 I32) I32;
    ElemDrop elem_drop (I64 I32) I32;
    CallHost call_host (I64 I32 I64 I32) I32;
    Memmove memmove (I64 I64 I64) I64;
    Memset memset (I64 I32 I64) I64;
}

impl Builtin {
    /// Room for any of them but `call_host`, the allocator's frames included.
    pub const STACK_BYTES: u32 = 32 << 10;
}

/// The context of the instance that is running. Only generated code makes one.
#[repr(transparent)]
struct Running(*const u64);

impl Running {
    fn locate(&self) -> (*mut Objects, usize) {
        // SAFETY: every context has these words, and its store keeps it alive while it runs.
        let (store, instance) = unsafe { (*self.0.add(Layout::STORE), *self.0.add(Layout::INSTANCE)) };
        (ptr::with_exposed_provenance_mut(store as usize), instance as usize)
    }

    fn open(&mut self) -> (&mut Objects, usize) {
        let (objects, instance) = self.locate();
        // SAFETY: the call that entered generated code lent it the store, and that code is waiting for us.
        (unsafe { &mut *objects }, instance)
    }

    /// The objects, and the index in them of one of the instance's tables.
    fn open_table(&mut self, table: u32) -> (&mut Objects, usize) {
        let (objects, instance) = self.open();
        let table = objects.instances[instance].tables[table as usize];
        (objects, table as usize)
    }
}

extern "C" fn memory_grow(mut running: Running, pages: u32) -> u32 {
    let (objects, instance) = running.open();
    objects.memories[objects.instances[instance].memory_index()].grow(pages).unwrap_or(u32::MAX)
}

extern "C" fn memory_init(mut running: Running, segment: u32, to: u32, from: u32, count: u32) -> u32 {
    let (objects, instance) = running.open();
    objects.init_memory(instance, segment, [to, from, count]).is_none().into()
}

extern "C" fn data_drop(mut running: Running, segment: u32) -> u32 {
    let (objects, instance) = running.open();
    objects.instances[instance].dropped_data[segment as usize] = true;
    0
}

extern "C" fn table_set(running: Running, table: u32, index: u32, reference: u64) -> u32 {
    table_fill(running, table, index, reference, 1)
}

extern "C" fn table_grow(mut running: Running, table: u32, reference: u64, count: u32) -> u32 {
    let (objects, table) = running.open_table(table);
    objects.grow_table(table, reference, count).unwrap_or(u32::MAX)
}

extern "C" fn table_fill(mut running: Running, table: u32, start: u32, reference: u64, count: u32) -> u32 {
    let (objects, table) = running.open_table(table);
    objects.fill_table(table, start, reference, count).is_none().into()
}

extern "C" fn table_copy(mut running: Running, table: u32, source: u32, to: u32, from: u32, count: u32) -> u32 {
    let (_, source) = running.open_table(source);
    let (objects, table) = running.open_table(table);
    objects.copy_table((table, to), (source, from), count).is_none().into()
}

extern "C" fn table_init(mut running: Running, table: u32, segment: u32, to: u32, from: u32, count: u32) -> u32 {
    let (objects, instance) = running.open();
    objects.init_table(instance, table, segment, [to, from, count]).is_none().into()
}

extern "C" fn elem_drop(mut running: Running, segment: u32) -> u32 {
    let (objects, instance) = running.open();
    objects.instances[instance].dropped_elements[segment as usize] = true;
    0
}

extern "C" fn call_host(running: Running, reference: u32, words: *mut u64, count: u32) -> u32 {
    let (objects, instance) = running.locate();
    // SAFETY: the bridge filled so many words of its frame. The store is lent to it, and `call_host` suits the store.
    sheerleg::catch_host(|| unsafe {
        ((*objects).call_host)(objects, instance as u32, reference, slice::from_raw_parts_mut(words, count as usize))
    })
}
