//! Links the table of WASI calls.

use super::host_func::HostFunc;
use super::linker::Definition;
use crate::wasi::Wasi;
use crate::wasi::calls::{CALLS, MODULE, Stop};
use crate::{Caller, Error, FuncType, Interrupt, Linker, Trap, ValType};

impl<T: 'static> Linker<T> {
    /// Defines WASI preview 1, on the [`Wasi`] that `find` picks from a store's host value. The calls work on the
    /// memory of the instance that makes them. `proc_exit` ends a call with [`Error::Exit`].
    ///
    /// ```no_run
    /// use sheerleg_wasm::{Linker, Module, Store, wasi::Wasi};
    ///
    /// let module = Module::new(&std::fs::read("hello.wasm")?)?;
    /// let mut store = Store::new(Wasi::builder().inherit_stdio().build()?);
    /// let instance = Linker::new().wasi(|wasi| wasi).instantiate(&mut store, &module)?;
    /// instance.func(&store, "_start")?.call(&mut store, &[])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wasi(&mut self, find: fn(&mut T) -> &mut Wasi) -> &mut Self {
        for call in &*CALLS {
            let ty = FuncType::new(&call.params, call.returns_errno.then_some(ValType::I32).as_slice());
            let closure = HostFunc::new(move |Caller { store, instance }, words| {
                let objects = &mut store.objects;
                let memory = instance.and_then(|instance| objects.instances[instance as usize].memory);
                let bytes = memory.map_or(&mut [][..], |memory| objects.memories[memory as usize].bytes_mut());
                let is_interrupted = || objects.interrupt.as_ref().is_some_and(Interrupt::is_raised);
                match (call.run)(find(&mut store.data), bytes, &words[..call.params.len()], &is_interrupted) {
                    Ok(errno) => words[0] = errno.into(),
                    Err(Stop::Interrupted) => return Err(Trap::Interrupted.into()),
                    Err(Stop::Exit(status)) => return Err(Error::Exit(status).into()),
                    Err(Stop::Fault(fault)) => return Err(format!("bad argument to `{}`: {fault}", call.name).into()),
                }
                Ok(())
            });
            self.insert(MODULE, call.name, Definition::Host(ty, closure));
        }
        self
    }
}
