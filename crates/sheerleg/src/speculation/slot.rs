//! An entry that can be replaced while other threads call it.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::{Builder, Signature, Type, Value};

/// A word that holds a function's address, and that generated code can call through. Clones share it.
///
/// Each call goes to the old code or to the new, whole. The old code must stay alive until the calls that had already
/// entered it have returned.
#[derive(Clone, Debug)]
pub struct Slot(Arc<AtomicPtr<u8>>);

impl Slot {
    /// A slot that holds this address.
    pub fn new(address: *const u8) -> Self {
        Slot(Arc::new(AtomicPtr::new(address.cast_mut())))
    }

    /// The address that a call would go to now.
    #[inline]
    pub fn get(&self) -> *const u8 {
        self.0.load(Ordering::Acquire)
    }

    /// Sends later calls to another address, and gives the previous one.
    pub fn set(&self, address: *const u8) -> *const u8 {
        self.0.swap(address.cast_mut(), Ordering::AcqRel)
    }

    /// Emits a call through the slot, which must outlive the code, and gives its results.
    #[track_caller]
    pub fn call<'b>(&self, builder: &'b mut Builder, signature: &Signature, args: &[Value]) -> &'b [Value] {
        let word = builder.constant(self.0.as_ptr().expose_provenance() as u64);
        let address = builder.load(Type::I64, word, 0);
        builder.call_indirect(address, signature, args)
    }
}
