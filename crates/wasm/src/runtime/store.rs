//! The owner of all that instances use.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::func::{self, HostDispatch, HostFunc};
use super::global::GlobalData;
use super::instance::InstanceData;
use super::memory::MemoryData;
use super::table::TableData;
use crate::layout::FuncRecord;
use crate::{Error, FuncType, Result, push};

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
    /// The address of `funcs`. Generated code expects it first.
    func_records: u64,
    /// Generated code expects it at [`RESTORED_FRAME`](crate::layout::RESTORED_FRAME).
    pub restored_frame: u64,
    id: u64,
    pub call_host: HostDispatch,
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
}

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
        let mut objects = Objects {
            func_records: 0,
            restored_frame: 0,
            id: STORES.fetch_add(1, Ordering::Relaxed),
            call_host: func::dispatch::<T>,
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
        };
        objects.add_funcs([FuncRecord::default()]);
        Store(Box::new(StoreView { objects, closures: Vec::new(), data, tail: [(); 0] }))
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

    /// The address that contexts hold, which never changes. Asking for it lends the store to generated code.
    pub(super) fn address(&mut self) -> u64 {
        std::ptr::from_mut(self).expose_provenance() as u64
    }
}

impl Objects {
    /// How many objects of each kind, and how many keys, a store may have. Differences of keys must not wrap.
    const CAPACITY: usize = 1 << 31;

    pub fn handle(&self, index: u32) -> Handle {
        Handle { store: self.id, index }
    }

    pub fn index(&self, handle: Handle) -> Result<usize> {
        match handle.store == self.id {
            true => Ok(handle.index as usize),
            false => Err(Error::Usage("the handle belongs to another store".into())),
        }
    }

    /// Checks that so many more objects of any kind would fit.
    pub fn check_room(&self, more: usize) -> Result<()> {
        let counts = [self.funcs.len(), self.externs.len(), self.tables.len(), self.globals.len()];
        match counts.into_iter().fold(self.next_key as usize, usize::max) + more < Self::CAPACITY {
            true => Ok(()),
            false => Err(Error::Limit("the store is full".into())),
        }
    }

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
