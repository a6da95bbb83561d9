//! A host's closure, and the C function through which generated code calls it.

use std::sync::Arc;
use std::{ptr, slice};

use sheerleg::{HostCall, HostError};

use super::builtins::Running;
use crate::layout::FuncRecord;
use crate::{Caller, Error, StoreView};

/// Reads its arguments from words, and writes its results over them.
type Body<T> = dyn Fn(Caller<T>, &mut [u64]) -> Result<(), HostError> + Send + Sync;

pub(super) struct HostFunc<T> {
    body: Arc<Body<T>>,
    /// The address of [`way_out`] for the body's own type, into which the body is inlined.
    code: usize,
}

impl<T> HostFunc<T> {
    pub fn new<F>(body: F) -> Self
    where
        F: Fn(Caller<T>, &mut [u64]) -> Result<(), HostError> + Send + Sync + 'static,
    {
        HostFunc { body: Arc::new(body), code: (way_out::<T, F> as *const ()).expose_provenance() }
    }

    /// It is valid while a clone lives.
    pub fn record(&self, signature: u32, owner: u32) -> FuncRecord {
        let closure = Arc::as_ptr(&self.body).expose_provenance();
        FuncRecord { signature, key: 0, code: self.code as u64, context: closure as u64, owner }
    }

    /// Calls it for the host itself.
    pub fn call(&self, store: &mut StoreView<T>, words: &mut [u64]) -> Result<(), HostError> {
        (self.body)(Caller { store, instance: None }, words).map_err(Error::unwrap_run)
    }
}

impl<T> Clone for HostFunc<T> {
    fn clone(&self) -> Self {
        HostFunc { body: self.body.clone(), code: self.code }
    }
}

/// # Safety
/// The running instance must belong to a `StoreView<T>` that is lent to generated code, and `count` words be filled.
unsafe extern "C" fn way_out<T, F>(body: &F, running: Running, words: *mut u64, count: usize, call: HostCall) -> u32
where
    F: Fn(Caller<T>, &mut [u64]) -> Result<(), HostError>,
{
    call.catch(
        #[inline(always)]
        move || {
            let (objects, instance) = running.locate();
            let view = ptr::slice_from_raw_parts_mut(objects.cast::<()>(), 0) as *mut StoreView<T>;
            // SAFETY: a view starts with its objects, and its tail is empty. The code that borrowed it is waiting for us.
            let (store, words) = unsafe { (&mut *view, slice::from_raw_parts_mut(words, count)) };
            body(Caller { store, instance: Some(instance as u32) }, words).map_err(Error::unwrap_run)
        },
    )
}
