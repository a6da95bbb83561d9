//! Safe handles to functions that use `memory_load` and `memory_store`.

use std::fmt;

use super::handles::link_adapter;
use super::needs::Hazard;
use super::values::MOST_VALUES;
use super::{Program, Typed, Values, adapters};
use crate::os::Registers;
use crate::{Builder, Error, FuncId, GuardedMemory, Image, Interrupt, Pinned, RunError, Signature, Type};

/// A function that takes `P` and returns `R`, and can reach no memory but the one that each call lends it.
#[derive(Clone)]
pub struct Sandboxed<P, R> {
    /// Keeps the code alive. Calling it directly would leave the memory base unset.
    function: Typed<P, R>,
    adapter: (Image, usize),
}

impl Program {
    /// [`typed`](Self::typed), for a function that also uses `memory_load` and `memory_store`. They need no bounds
    /// checks: an access outside the memory traps.
    pub fn sandboxed<P: Values, R: Values>(&self, id: FuncId) -> Result<Sandboxed<P, R>, Error> {
        self.refuse_hazards(id, |hazard| !matches!(hazard, Hazard::Memory))?;
        // SAFETY: the handle is private, and is entered only through the adapter, which sets the memory base.
        let function = unsafe { self.typed_unchecked(id) }?;
        let address = self.image().address(id).expect("every function of the module was linked");
        let call = adapters::from_words(&self.callable(id)?.signature, address.expose_provenance())?;

        let mut b = Builder::new(&Signature::new(&[Type::I64; 2], &[]));
        let outer_base = b.get_pinned(Pinned::MemoryBase);
        b.set_pinned(Pinned::MemoryBase, b.param(1));
        b.inline(&call, &[b.param(0)]);
        b.set_pinned(Pinned::MemoryBase, outer_base);
        b.ret(&[]);
        Ok(Sandboxed { function, adapter: link_adapter(&b.finish()?)? })
    }
}

impl<P: Values, R: Values> Sandboxed<P, R> {
    /// Calls the function on a memory.
    pub fn call(&self, memory: &mut GuardedMemory, args: P) -> Result<R, RunError> {
        let mut words = [0; MOST_VALUES];
        args.write(&mut words);
        let addresses = [words.as_mut_ptr().expose_provenance(), memory.base().expose_provenance()];
        let registers = Registers::of(addresses.map(|address| address as u64));
        // SAFETY: the adapter takes these two addresses, and the types were checked. The function's only hazard is the
        // memory, which is borrowed exclusively, may hold any bytes, and is guarded as far as an access can reach.
        unsafe { self.function.function.entry.enter(self.adapter.1, registers) }?;
        Ok(R::read(&words))
    }

    /// The same function, with calls that an interrupt can stop at any instruction.
    #[must_use]
    pub fn with_interrupt(self, interrupt: &Interrupt) -> Self {
        Sandboxed { function: self.function.with_interrupt(interrupt), ..self }
    }
}

impl<P, R> fmt::Debug for Sandboxed<P, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.function.fmt(f)
    }
}
