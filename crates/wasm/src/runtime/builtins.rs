//! The host's functions that generated code calls.

use std::ptr;

use sheerleg::Type::{I32, I64};
use sheerleg::{Signature, Trap, catch_host};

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

// An instruction's function takes the context, the immediates and the operands. It returns the instruction's result,
// or a negative number if the guest must trap.
builtins! {
    MemoryGrow memory_grow (I64 I32) I64;
    MemoryInit memory_init (I64 I32 I32 I32 I32) I64;
    LongCopy long_copy (I64 I32 I32 I32) I64;
    LongFill long_fill (I64 I32 I32 I32) I64;
    DataDrop data_drop (I64 I32) I64;
    TableSet table_set (I64 I32 I32 I64) I64;
    TableGrow table_grow (I64 I32 I64 I32) I64;
    TableFill table_fill (I64 I32 I32 I64 I32) I64;
    TableCopy table_copy (I64 I32 I32 I32 I32 I32) I64;
    TableInit table_init (I64 I32 I32 I32 I32 I32) I64;
    ElemDrop elem_drop (I64 I32) I64;
}

impl Builtin {
    /// Room for any of them, the allocator's frames included, or for the C library's `memmove`.
    pub const STACK_BYTES: u32 = 32 << 10;
}

/// The context of the instance that is running. Only generated code makes one.
#[repr(transparent)]
pub(super) struct Running(*const u64);

impl Running {
    #[inline(always)]
    pub fn locate(&self) -> (*mut Objects, usize) {
        // SAFETY: every context has these words, and its store keeps it alive while it runs.
        let (store, instance) = unsafe { (*self.0.add(Layout::STORE), *self.0.add(Layout::INSTANCE)) };
        (ptr::with_exposed_provenance_mut(store as usize), instance as usize)
    }

    /// Does an instruction that has a result, given the store's objects and the instance's index.
    #[inline]
    fn compute(self, instruction: impl FnOnce(&mut Objects, usize) -> Result<u32, Trap>) -> i64 {
        let ((objects, instance), mut result) = (self.locate(), 0);
        let failed = catch_host(|| {
            // SAFETY: the call that entered generated code lent it the store, and that code is waiting for us.
            result = instruction(unsafe { &mut *objects }, instance)?;
            Ok(())
        });
        if failed == 0 { result.into() } else { -1 }
    }

    #[inline]
    fn perform(self, instruction: impl FnOnce(&mut Objects, usize) -> Result<(), Trap>) -> i64 {
        self.compute(|objects, instance| instruction(objects, instance).map(|()| 0))
    }
}

extern "C" fn memory_grow(running: Running, pages: u32) -> i64 {
    running.compute(|objects, instance| {
        Ok(objects.grow_memory(objects.instances[instance].memory_index(), pages).unwrap_or(u32::MAX))
    })
}

extern "C" fn memory_init(running: Running, segment: u32, to: u32, from: u32, count: u32) -> i64 {
    running.perform(|objects, instance| objects.init_memory(instance, segment, [to, from, count]))
}

extern "C" fn long_copy(running: Running, to: u32, from: u32, count: u32) -> i64 {
    running.perform(|objects, instance| objects.copy_memory(instance, [to, from, count]))
}

extern "C" fn long_fill(running: Running, to: u32, byte: u32, count: u32) -> i64 {
    running.perform(|objects, instance| objects.fill_memory(instance, [to, byte, count]))
}

extern "C" fn data_drop(running: Running, segment: u32) -> i64 {
    running.perform(|objects, instance| {
        objects.instances[instance].dropped_data[segment as usize] = true;
        Ok(())
    })
}

extern "C" fn table_set(running: Running, table: u32, index: u32, reference: u64) -> i64 {
    table_fill(running, table, index, reference, 1)
}

extern "C" fn table_grow(running: Running, table: u32, reference: u64, count: u32) -> i64 {
    running.compute(|objects, instance| {
        Ok(objects.grow_table(objects.instances[instance].table_index(table), reference, count).unwrap_or(u32::MAX))
    })
}

extern "C" fn table_fill(running: Running, table: u32, start: u32, reference: u64, count: u32) -> i64 {
    running.perform(|objects, instance| {
        objects.fill_table(objects.instances[instance].table_index(table), start, reference, count)
    })
}

extern "C" fn table_copy(running: Running, table: u32, source: u32, to: u32, from: u32, count: u32) -> i64 {
    running.perform(|objects, instance| {
        let [table, source] = [table, source].map(|table| objects.instances[instance].table_index(table));
        objects.copy_table((table, to), (source, from), count)
    })
}

extern "C" fn table_init(running: Running, table: u32, segment: u32, to: u32, from: u32, count: u32) -> i64 {
    running.perform(|objects, instance| objects.init_table(instance, table, segment, [to, from, count]))
}

extern "C" fn elem_drop(running: Running, segment: u32) -> i64 {
    running.perform(|objects, instance| {
        objects.instances[instance].dropped_elements[segment as usize] = true;
        Ok(())
    })
}
