//! Functions, and calls in both directions.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr;

use sheerleg::{HostError, RunError};

use super::host_func::HostFunc;
use super::store::{Handle, Objects};
use crate::layout::key_within_instance;
use crate::lower::Symbol;
use crate::types::list;
use crate::{Error, Extern, FuncType, Instance, Result, StoreView, Val};

/// A handle to a function of an instance or of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(pub(crate) Handle);

/// What a host function receives: the store, to which it dereferences, and the instance that called.
pub struct Caller<'a, T> {
    pub(super) store: &'a mut StoreView<T>,
    pub(super) instance: Option<u32>,
}

/// The addresses with which the host calls a guest's function. They last as long as its store.
#[derive(Clone, Copy, Debug)]
pub(super) struct WayIn {
    entry: usize,
    context: u64,
    code: u64,
}

/// Puts back the token for which an outer call's tail bridge waits, even if this call panics.
struct OuterToken(*mut Objects, u64);

impl Drop for OuterToken {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the call that holds this has borrowed the store, and its code has ended.
        unsafe { (*self.0).restored_frame = self.1 };
    }
}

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
        let record = closure.record(objects.signature_number(ty), store.closures.len() as u32);
        store.closures.push(closure);
        let func = Func(objects.handle(objects.funcs().len() as u32));
        objects.add_funcs([record]);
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
        unsafe { self.call_with_words(self.way_in(store)?.as_ref(), store, &mut words) }?;
        let mut rest = &words[..];
        Ok(self.ty(store)?.results.iter().map(|&ty| Val::read(ty, &store.objects, &mut rest)).collect())
    }

    /// There is none for a host function.
    pub(super) fn way_in<T>(self, store: &StoreView<T>) -> Result<Option<WayIn>> {
        let record = store.objects.funcs()[store.objects.index(self.0)?];
        Ok((record.key != 0).then(|| {
            let instance = &store.objects.instances[record.owner as usize];
            let ty = record.key - instance.first_key - key_within_instance(0);
            let entry = instance.module.address(Symbol::Entry(ty)).expect("a function that escapes has an entry");
            WayIn { entry: entry.expose_provenance(), context: record.context, code: record.code }
        }))
    }

    /// # Safety
    /// The way must be this function's. The words must start with arguments of its types, each reference being one of
    /// this store's, and be enough for its results.
    #[inline(always)]
    pub(super) unsafe fn call_with_words<T>(
        self,
        way_in: Option<&WayIn>,
        store: &mut StoreView<T>,
        words: &mut [u64],
    ) -> Result<()> {
        let reference = store.objects.index(self.0)?;
        let Some(way_in) = way_in else {
            return call_closure(store, reference, words);
        };
        // SAFETY: the caller vouches for the way and the words, and the handle has shown that this is their store.
        Ok(unsafe { way_in.enter(ptr::with_exposed_provenance_mut(store.address() as usize), words.as_mut_ptr()) }?)
    }
}

#[cold]
fn call_closure<T>(store: &mut StoreView<T>, reference: usize, words: &mut [u64]) -> Result<()> {
    let closure = store.closures[store.objects.funcs()[reference].owner as usize].clone();
    Ok(closure.call(store, words).map_err(RunError::from)?)
}

impl WayIn {
    /// # Safety
    /// As for [`Func::call_with_words`], and the function's store must be lent to this call.
    #[inline(always)]
    unsafe fn enter(&self, objects: *mut Objects, words: *mut u64) -> Result<(), RunError> {
        let args = [self.context, self.code, words.expose_provenance() as u64];
        // SAFETY: the entry takes these three arguments, and the caller vouches for the words. The code comes from
        // validated modules, which the store keeps alive, and has the use of the store until it returns. It may be
        // abandoned anywhere: it writes a reference with one instruction, and only Rust changes the store's tables.
        // Only the store's owner can replace its interrupt, so the copy stays valid without a count of its own.
        unsafe {
            let _outer = OuterToken(objects, std::mem::take(&mut (*objects).restored_frame));
            let interrupt = ManuallyDrop::new(ptr::read(&raw const (*objects).interrupt));
            sheerleg::enter_guest(ptr::with_exposed_provenance(self.entry), args, interrupt.as_ref()).map(drop)
        }
    }
}

pub(super) fn dynamic_closure<T>(
    ty: FuncType,
    body: impl Fn(Caller<T>, &[Val], &mut [Val]) -> Result<(), HostError> + Send + Sync + 'static,
) -> HostFunc<T> {
    HostFunc::new(move |Caller { store, instance }, mut words| {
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
