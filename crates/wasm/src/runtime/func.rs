//! Functions, and calls in both directions.

use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::Arc;

use sheerleg::{HostError, RunError};

use super::store::{Handle, Objects};
use crate::layout::{FuncRecord, key_within_instance};
use crate::lower::Symbol;
use crate::types::list;
use crate::{Error, Extern, FuncType, Instance, Result, StoreView, Val, push};

/// A handle to a function of an instance or of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(pub(crate) Handle);

/// What a host function receives: the store, to which it dereferences, and the instance that called.
pub struct Caller<'a, T> {
    pub(super) store: &'a mut StoreView<T>,
    pub(super) instance: Option<u32>,
}

/// Reads its arguments from words, and writes its results over them.
pub(super) type HostFunc<T> = Arc<dyn Fn(Caller<T>, &mut [u64]) -> Result<(), HostError> + Send + Sync>;
/// [`dispatch`] for a store's own host type.
pub(super) type HostDispatch = unsafe fn(*mut Objects, u32, u32, &mut [u64]) -> Result<(), HostError>;

impl Func {
    /// Makes a host function. It gets its arguments, and results that start as zeros for it to replace. An error that
    /// it returns stops the guest, and so does a panic, which then goes on from the call that entered the guest.
    pub fn new<T>(
        store: &mut StoreView<T>,
        ty: FuncType,
        body: impl Fn(Caller<T>, &[Val], &mut [Val]) -> Result<(), HostError> + Send + Sync + 'static,
    ) -> Result<Func> {
        Func::from_closure(store, &ty, dynamic_closure(ty.clone(), body))
    }

    pub(super) fn from_closure<T>(store: &mut StoreView<T>, ty: &FuncType, closure: HostFunc<T>) -> Result<Func> {
        let objects = &mut store.objects;
        objects.check_room(1)?;
        let (signature, owner) = (objects.signature_number(ty), push(&mut store.closures, closure));
        let func = Func(objects.handle(objects.funcs().len() as u32));
        objects.add_funcs([FuncRecord { signature, owner, ..FuncRecord::default() }]);
        Ok(func)
    }

    /// What it takes and returns.
    pub fn ty<T>(self, store: &StoreView<T>) -> Result<&FuncType> {
        Ok(store.objects.func_type(store.objects.index(self.0)?))
    }

    /// Calls it, and gives its results. [`Func::typed`] gives a faster way.
    pub fn call<T>(self, store: &mut StoreView<T>, args: &[Val]) -> Result<Vec<Val>> {
        let ty = self.ty(store)?;
        let found = args.iter().map(|arg| arg.ty());
        if !found.clone().eq(ty.params.iter().copied()) {
            let wanted = list(ty.params.iter().copied());
            return Err(Error::Usage(format!("the arguments must be ({wanted}), not ({})", list(found))));
        }
        let mut words = vec![0; ty.word_count()];
        let mut rest = &mut words[..];
        args.iter().try_for_each(|arg| arg.write(arg.ty(), &store.objects, &mut rest))?;
        // SAFETY: the words were just made from values of the right types, with room for the results.
        unsafe { self.call_with_words(store, &mut words) }?;
        let mut rest = &words[..];
        Ok(self.ty(store)?.results.iter().map(|&ty| Val::read(ty, &store.objects, &mut rest)).collect())
    }

    /// # Safety
    /// The words must start with arguments of the function's types, each reference being one of this store's, and be
    /// enough for its results.
    pub(super) unsafe fn call_with_words<T>(self, store: &mut StoreView<T>, words: &mut [u64]) -> Result<()> {
        let reference = store.objects.index(self.0)?;
        let record = store.objects.funcs()[reference];
        if record.key == 0 {
            return Ok(call_closure(store, None, reference, words).map_err(RunError::from)?);
        }
        let instance = &store.objects.instances[record.owner as usize];
        let ty = record.key - instance.first_key - key_within_instance(0);
        let entry = instance.module.address(Symbol::Entry(ty)).expect("a function that escapes has an entry");
        // A trap may have left the token of a frame that is gone.
        store.objects.restored_frame = 0;
        let interrupt = store.objects.interrupt.clone();
        store.address();
        let args = [record.context, record.code, words.as_mut_ptr().expose_provenance() as u64];
        // SAFETY: the entry takes these three arguments, and the caller vouches for the words. The code comes from
        // validated modules, which the store keeps alive, and has the use of the store until it returns. It may be
        // abandoned anywhere: it writes a reference with one instruction, and only Rust changes the store's tables.
        unsafe { interrupt.map_or_else(|| sheerleg::enter(entry, args), |interrupt| interrupt.enter(entry, args)) }?;
        Ok(())
    }
}

pub(super) fn dynamic_closure<T>(
    ty: FuncType,
    body: impl Fn(Caller<T>, &[Val], &mut [Val]) -> Result<(), HostError> + Send + Sync + 'static,
) -> HostFunc<T> {
    Arc::new(move |Caller { store, instance }, mut words| {
        let mut rest = &*words;
        let args = ty.params.iter().map(|&ty| Val::read(ty, &store.objects, &mut rest));
        let mut values: Vec<_> = args.chain(ty.results.iter().map(|&ty| Val::zero(ty))).collect();
        let (args, results) = values.split_at_mut(ty.params.len());
        body(Caller { store, instance }, args, results)?;
        for (result, &ty) in results.iter().zip(&ty.results) {
            result.write(ty, &store.objects, &mut words)?;
        }
        Ok(())
    })
}

/// Calls a host function for generated code.
///
/// # Safety
/// `objects` must be the address of a `StoreView<T>` that is lent to that code.
pub(super) unsafe fn dispatch<T>(
    objects: *mut Objects,
    instance: u32,
    reference: u32,
    words: &mut [u64],
) -> Result<(), HostError> {
    // SAFETY: a view starts with its objects, and its tail is empty. The code that borrowed it is waiting for us.
    let store = unsafe { &mut *(ptr::slice_from_raw_parts_mut(objects.cast::<()>(), 0) as *mut StoreView<T>) };
    call_closure(store, Some(instance), reference as usize, words)
}

fn call_closure<T>(
    store: &mut StoreView<T>,
    instance: Option<u32>,
    reference: usize,
    words: &mut [u64],
) -> Result<(), HostError> {
    let closure = store.closures[store.objects.funcs()[reference].owner as usize].clone();
    // The closure may enter guests, which change this.
    let restored_frame = store.objects.restored_frame;
    let outcome = closure(Caller { store, instance }, words);
    store.objects.restored_frame = restored_frame;
    outcome.map_err(Error::unwrap_run)
}

impl<T> Caller<'_, T> {
    /// The instance whose code made the call, unless the host did.
    pub fn instance(&self) -> Option<Instance> {
        self.instance.map(|index| Instance(self.store.objects.handle(index)))
    }

    /// An export of the instance that called.
    pub fn export(&self, name: &str) -> Result<Extern> {
        self.calling_instance()?.export(self.store, name)
    }

    /// The memory that the calling instance exports with this name.
    pub fn memory(&self, name: &str) -> Result<super::Memory> {
        self.calling_instance()?.memory(self.store, name)
    }

    fn calling_instance(&self) -> Result<Instance> {
        self.instance().ok_or_else(|| Error::Usage("no instance made this call".into()))
    }
}

impl<T> Deref for Caller<'_, T> {
    type Target = StoreView<T>;

    fn deref(&self) -> &StoreView<T> {
        self.store
    }
}

impl<T> DerefMut for Caller<'_, T> {
    fn deref_mut(&mut self) -> &mut StoreView<T> {
        self.store
    }
}
