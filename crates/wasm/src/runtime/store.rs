//! The owner of all that instances use.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::mem::offset_of;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use sheerleg::{HostCall, Interrupt};

use super::global::GlobalData;
use super::host_func::HostFunc;
use super::instance::InstanceData;
use super::memory::MemoryData;
use super::table::TableData;
use crate::layout::{Entry, FuncRecord, HOST_GATE, INTERRUPT_FLAG, MEMMOVE, MEMSET, RESTORED_FRAME};
use crate::{Error, FuncType, Result, Table, push};

/// Owns instances, their functions, tables, memories and globals, and a value of the host's. All of them last until
/// the store is dropped. Pass `&store` or `&mut store` wherever a [`StoreView`] is wanted.
pub struct Store<T = ()>(Box<StoreView<T>>);

/// A borrowed [`Store`], as `str` is a borrowed `String`. It has no size, so a host function cannot swap away the
/// store that is running it.
#[repr(C)]
pub struct StoreView<T, Unsized: ?Sized = [()]> {
    pub(super) objects: Objects,
    pub(super) closures: Vec<HostFunc<T>>,
    pub(super) data: T,
    tail: Unsized,
}

/// The part of a store that does not depend on the host's type.
#[repr(C)]
pub(super) struct Objects {
    /// The address of `funcs`. Generated code expects it first, and [`layout`](crate::layout) describes the next five.
    func_records: u64,
    pub restored_frame: u64,
    interrupt_flag: u64,
    memmove: u64,
    memset: u64,
    host_gate: u64,
    pub interrupt: Option<Interrupt>,
    id: u64,
    /// This and `externs` are indexed by references, so they start with a stand-in for null.
    funcs: Vec<FuncRecord>,
    pub externs: Vec<Box<dyn Any + Send>>,
    pub instances: Vec<InstanceData>,
    pub tables: Vec<TableData>,
    pub memories: Vec<MemoryData>,
    pub globals: Vec<GlobalData>,
    signatures: Vec<FuncType>,
    signature_numbers: HashMap<FuncType, u32>,
    /// The first key that no instance has.
    pub next_key: u32,
    /// The sum of the tables' sizes.
    pub table_elements: u32,
    /// The sum of the memories' sizes.
    pub memory_bytes: u64,
    /// What the objects of `externs` are counted as.
    pub extern_bytes: u64,
    memory_limit: u64,
}

const _: () = {
    assert!(offset_of!(Objects, restored_frame) == 8 * RESTORED_FRAME);
    assert!(offset_of!(Objects, interrupt_flag) == 8 * INTERRUPT_FLAG);
    assert!(offset_of!(Objects, memmove) == 8 * MEMMOVE && offset_of!(Objects, memset) == 8 * MEMSET);
    assert!(offset_of!(Objects, host_gate) == 8 * HOST_GATE);
};

/// Names an object of one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Handle {
    store: u64,
    index: u32,
}

impl<T> Store<T> {
    /// An empty store that holds `data` for the host's functions.
    pub fn new(data: T) -> Self {
        static STORES: AtomicU64 = AtomicU64::new(0);
        static NEVER_INTERRUPTED: u8 = 0;
        let mut objects = Objects {
            func_records: 0,
            restored_frame: 0,
            interrupt_flag: (&raw const NEVER_INTERRUPTED).expose_provenance() as u64,
            memmove: (libc::memmove as *const ()).expose_provenance() as u64,
            memset: (libc::memset as *const ()).expose_provenance() as u64,
            host_gate: HostCall::gate().expose_provenance() as u64,
            interrupt: None,
            id: STORES.fetch_add(1, Ordering::Relaxed),
            funcs: Vec::new(),
            externs: vec![Box::new(())],
            instances: Vec::new(),
            tables: Vec::new(),
            memories: Vec::new(),
            globals: Vec::new(),
            signatures: Vec::new(),
            signature_numbers: HashMap::new(),
            next_key: 0,
            table_elements: 0,
            memory_bytes: 0,
            extern_bytes: 0,
            memory_limit: u64::MAX,
        };
        objects.add_funcs([FuncRecord::default()]);
        Store(Box::new(StoreView { objects, closures: Vec::new(), data, tail: [(); 0] }))
    }

    /// Lets an interrupt stop this store's guests from any thread, in place of any earlier one. A call that it stops
    /// ends with [`Trap::Interrupted`](crate::Trap). Once it is cleared, the store can be used as after any trap.
    ///
    /// ```
    /// use sheerleg_wasm::{Instance, Interrupt, Module, Store, Trap};
    ///
    /// let module = Module::new(&wat::parse_str("(func $spin (loop (br 0))) (start $spin)")?)?;
    /// let (mut store, interrupt) = (Store::new(()), Interrupt::new());
    /// store.set_interrupt(&interrupt);
    /// std::thread::spawn(move || {
    ///     std::thread::sleep(std::time::Duration::from_millis(10));
    ///     interrupt.raise()
    /// });
    /// assert_eq!(Instance::new(&mut store, &module, &[]).unwrap_err().trap(), Some(Trap::Interrupted));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_interrupt(&mut self, interrupt: &Interrupt) {
        self.objects.interrupt_flag = interrupt.flag_address().expose_provenance() as u64;
        self.objects.interrupt = Some(interrupt.clone());
    }

    /// Caps [`memory_used`](StoreView::memory_used). Beyond it, `memory.grow` and `table.grow` give -1, and the host
    /// gets [`Error::Limit`] from instantiating, growing, or making a memory, table or [`ExternRef`](crate::ExternRef).
    pub fn limit_memory(&mut self, bytes: u64) {
        self.objects.memory_limit = bytes;
    }

    /// Frees everything but the host's value.
    pub fn into_data(self) -> T {
        self.0.data
    }
}

impl<T> StoreView<T> {
    /// The host's value.
    pub fn data(&self) -> &T {
        &self.data
    }

    /// The host's value, to change.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.data
    }

    /// The bytes of all its memories, plus 16 for each element of its tables, plus what its
    /// [`ExternRef`](crate::ExternRef)s take.
    pub fn memory_used(&self) -> u64 {
        self.objects.memory_used()
    }

    /// The address that contexts hold, which never changes. Asking for it lends the store to generated code.
    pub(super) fn address(&mut self) -> u64 {
        std::ptr::from_mut(self).expose_provenance() as u64
    }
}

impl Objects {
    /// How many objects of each kind, and how many keys, a store may have. Differences of keys must not wrap.
    const CAPACITY: usize = 1 << 31;

    #[inline]
    pub fn handle(&self, index: u32) -> Handle {
        Handle { store: self.id, index }
    }

    #[inline]
    pub fn index(&self, handle: Handle) -> Result<usize> {
        #[cold]
        fn foreign() -> Error {
            Error::Usage("the handle belongs to another store".into())
        }
        if handle.store == self.id { Ok(handle.index as usize) } else { Err(foreign()) }
    }

    /// Checks that so many more objects of any kind would fit.
    pub fn check_room(&self, more: usize) -> Result<()> {
        let counts = [self.funcs.len(), self.externs.len(), self.tables.len(), self.globals.len()];
        match counts.into_iter().fold(self.next_key as usize, usize::max) + more < Self::CAPACITY {
            true => Ok(()),
            false => Err(Error::Limit("the store is full".into())),
        }
    }

    /// Checks that the store may have so many more elements, and bytes of memory besides.
    pub fn check_growth(&self, elements: u64, bytes: u64) -> Result<()> {
        if elements > u64::from(Table::MAX_ELEMENTS - self.table_elements) {
            return Err(Error::Limit(format!("a store's tables may hold at most {} elements", Table::MAX_ELEMENTS)));
        }
        self.check_bytes(elements * size_of::<Entry>() as u64 + bytes, self.extern_bytes > 0)
    }

    /// Checks that so many more bytes are within the limit. The error mentions host objects if they take part.
    pub fn check_bytes(&self, more: u64, has_externs: bool) -> Result<()> {
        let (used, limit) = (self.memory_used(), self.memory_limit);
        if more <= limit.saturating_sub(used) {
            return Ok(());
        }
        let takers = if has_externs { "memories, tables and host objects" } else { "memories and tables" };
        Err(Error::Limit(format!("{takers} would take {} bytes, but the limit is {limit}", used.saturating_add(more))))
    }

    fn memory_used(&self) -> u64 {
        self.memory_bytes + u64::from(self.table_elements) * size_of::<Entry>() as u64 + self.extern_bytes
    }

    #[inline]
    pub fn funcs(&self) -> &[FuncRecord] {
        &self.funcs
    }

    pub fn add_funcs(&mut self, records: impl IntoIterator<Item = FuncRecord>) {
        self.funcs.extend(records);
        self.func_records = self.funcs.as_ptr().expose_provenance() as u64;
    }

    pub fn func_type(&self, reference: usize) -> &FuncType {
        &self.signatures[self.funcs[reference].signature as usize]
    }

    pub fn signature_number(&mut self, ty: &FuncType) -> u32 {
        self.signature_numbers.get(ty).copied().unwrap_or_else(|| {
            let number = push(&mut self.signatures, ty.clone());
            self.signature_numbers.insert(ty.clone(), number);
            number
        })
    }
}

impl<T: Default> Default for Store<T> {
    fn default() -> Self {
        Store::new(T::default())
    }
}

impl<T> Deref for Store<T> {
    type Target = StoreView<T>;

    fn deref(&self) -> &StoreView<T> {
        &self.0
    }
}

impl<T> DerefMut for Store<T> {
    fn deref_mut(&mut self) -> &mut StoreView<T> {
        &mut self.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Store<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Store").field("data", &self.data).finish_non_exhaustive()
    }
}
