//! Supplies imports by name.

use std::collections::HashMap;

use sheerleg::HostError;

use super::func::dynamic_closure;
use super::host_func::HostFunc;
use super::typed::typed_closure;
use crate::{Caller, Error, Extern, Func, FuncType, Instance, Module, Result, StoreView, Val, WasmValues};

/// Definitions by their two names, for stores whose host value is a `T`. A later definition replaces an earlier one.
/// Its host functions serve any number of stores.
pub struct Linker<T = ()> {
    modules: HashMap<String, HashMap<String, Definition<T>>>,
}

pub(super) enum Definition<T> {
    Extern(Extern),
    Host(FuncType, HostFunc<T>),
}

impl<T> Linker<T> {
    /// A linker that defines nothing.
    pub fn new() -> Self {
        Linker { modules: HashMap::new() }
    }

    /// Defines something that a store already holds.
    pub fn define(&mut self, module: &str, name: &str, item: impl Into<Extern>) -> &mut Self {
        self.insert(module, name, Definition::Extern(item.into()))
    }

    /// Makes an instance's exports the only definitions in `module`.
    pub fn define_instance(&mut self, store: &StoreView<T>, module: &str, instance: Instance) -> Result<&mut Self> {
        let exports = instance.exports(store)?.map(|(name, item)| (name.into(), Definition::Extern(item)));
        self.modules.insert(module.into(), exports.collect());
        Ok(self)
    }

    /// Defines a host function, as [`Func::new`] takes it.
    pub fn func(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        body: impl Fn(Caller<T>, &[Val], &mut [Val]) -> Result<(), HostError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.insert(module, name, Definition::Host(ty.clone(), dynamic_closure(ty, body)))
    }

    /// Defines a host function, as [`Func::wrap`] takes it.
    pub fn wrap<P: WasmValues, R: WasmValues>(
        &mut self,
        module: &str,
        name: &str,
        body: impl Fn(Caller<T>, P) -> Result<R, HostError> + Send + Sync + 'static,
    ) -> &mut Self {
        let (ty, closure) = typed_closure(body);
        self.insert(module, name, Definition::Host(ty, closure))
    }

    /// Instantiates a module, and runs its start function.
    pub fn instantiate(&self, store: &mut StoreView<T>, module: &Module) -> Result<Instance> {
        let imports = module.source.declarations.imports.iter().map(|import| {
            let (module, name) = (&*import.module, &*import.name);
            match self.modules.get(module).and_then(|names| names.get(name)) {
                Some(Definition::Extern(item)) => Ok(*item),
                Some(Definition::Host(ty, closure)) => Func::from_closure(store, ty, closure.clone()).map(Extern::Func),
                None => Err(Error::Unlinkable {
                    module: module.into(),
                    name: name.into(),
                    reason: "it is not defined".into(),
                }),
            }
        });
        let imports = imports.collect::<Result<Vec<_>>>()?;
        Instance::new(store, module, &imports)
    }

    pub(super) fn insert(&mut self, module: &str, name: &str, definition: Definition<T>) -> &mut Self {
        self.modules.entry(module.into()).or_default().insert(name.into(), definition);
        self
    }
}

impl<T> Default for Linker<T> {
    fn default() -> Self {
        Linker::new()
    }
}
