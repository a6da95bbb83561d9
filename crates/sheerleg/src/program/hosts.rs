//! The host's functions, which a module imports by name.

use std::collections::HashMap;
use std::sync::Arc;

use super::adapters::{pack, unpack};
use super::values::sealed::Values as _;
use super::values::{Values, Word, for_each_tuple};
use crate::speculation::Handler;
use crate::{Datum, Declaration, Deoptimization, Error, FuncId, HostError, Module, Signature};

/// Functions for a module's imports, by name. A later one replaces an earlier one of the same name.
#[derive(Clone, Default)]
pub struct Hosts {
    by_name: HashMap<String, Host>,
    pub(super) handler: Option<Arc<Handler>>,
}

#[derive(Clone)]
pub(super) enum Host {
    Closure(Arc<Closure>),
    Address(usize),
}

/// Takes its arguments from an array of words, and leaves its results there.
type Body = dyn Fn(&mut [u64]) -> Result<(), HostError> + Send + Sync;

pub(super) struct Closure {
    pub signature: Signature,
    pub body: Box<Body>,
}

impl Hosts {
    /// No functions.
    pub fn new() -> Self {
        Hosts::default()
    }

    /// Adds a closure, and declares it as an import of the module.
    pub fn declare<P: Values, F: HostFunction<P>>(&mut self, module: &mut Module, name: &str, function: F) -> FuncId {
        let id = module.declare(name, signature_of::<P, F>());
        self.add(module[id].name(), function);
        id
    }

    /// Adds a closure. If it returns an error or panics, the generated code stops and its caller gets that.
    pub fn add<P: Values, F: HostFunction<P>>(&mut self, name: &str, function: F) {
        self.add_closure(name, signature_of::<P, F>(), move |words| {
            function.call(P::read(words)).into_result().map(|results| results.write(words))
        });
    }

    /// Adds a closure whose signature is known only at run time. Results of other types are an error.
    pub fn add_dynamic(
        &mut self,
        name: &str,
        signature: Signature,
        function: impl Fn(&[Datum]) -> Result<Vec<Datum>, HostError> + Send + Sync + 'static,
    ) {
        let own_name = name.to_owned();
        self.add_closure(name, signature.clone(), move |words| {
            let results = function(&unpack(&signature.params, words))?;
            if !results.iter().map(|result| result.ty()).eq(signature.results.iter().copied()) {
                return Err(format!("`{own_name}` is {signature}, but returned {results:?}").into());
            }
            words.iter_mut().zip(pack(&results)).for_each(|(word, result)| *word = result);
            Ok(())
        });
    }

    /// Adds an `extern "C"` function, to be called directly with the import's signature. That is the fastest way,
    /// and its callers need an unchecked handle. An imported data object is supplied in the same way.
    pub fn add_address(&mut self, name: &str, address: *const u8) {
        self.by_name.insert(name.to_owned(), Host::Address(address.expose_provenance()));
    }

    /// Says what a function returns when one of its guards fails, as [`Linker::on_deoptimize`](crate::Linker::on_deoptimize) does.
    pub fn on_deoptimize(
        &mut self,
        handler: impl Fn(&Deoptimization) -> Result<Vec<Datum>, HostError> + Send + Sync + 'static,
    ) {
        self.handler = Some(Arc::new(handler));
    }

    fn add_closure(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl Fn(&mut [u64]) -> Result<(), HostError> + Send + Sync + 'static,
    ) {
        self.by_name.insert(name.to_owned(), Host::Closure(Arc::new(Closure { signature, body: Box::new(body) })));
    }

    pub(super) fn resolve_data(&self, name: &str) -> Result<usize, Error> {
        match self.by_name.get(name) {
            Some(&Host::Address(address)) => Ok(address),
            _ => Err(Error::Link(format!("missing import `{name}`: it is data, and the host has no such address"))),
        }
    }

    pub(super) fn resolve(&self, import: &Declaration) -> Result<&Host, Error> {
        let (name, wanted) = (import.name(), import.signature());
        match self.by_name.get(name) {
            None => {
                Err(Error::Link(format!("missing import `{name}`: it has no body, and the host has no such function")))
            }
            Some(Host::Closure(closure))
                if closure.signature.params != wanted.params || closure.signature.results != wanted.results =>
            {
                Err(Error::Link(format!("`{name}` is imported as {wanted}, but the host's is {}", closure.signature)))
            }
            Some(host) => Ok(host),
        }
    }
}

fn signature_of<P: Values, F: HostFunction<P>>() -> Signature {
    Signature::new(P::TYPES, <F::Output as HostResult>::Values::TYPES)
}

/// A closure that takes up to twelve [`Word`]s, which make the tuple `P`, and returns a [`HostResult`].
#[diagnostic::on_unimplemented(
    message = "this closure cannot be a host function",
    note = "its parameters and results must each be i32, u32, i64, u64, usize, f32, f64 or a raw pointer",
    note = "it must be `Fn + Send + Sync + 'static`, so what it changes needs a `Mutex` or an atomic"
)]
pub trait HostFunction<P>: Send + Sync + 'static {
    /// What it returns.
    type Output: HostResult;

    /// Calls it.
    fn call(&self, args: P) -> Self::Output;
}

/// What a host function may return: [`Values`], or a `Result` of them.
pub trait HostResult {
    /// The results when it succeeds.
    type Values: Values;

    /// The results, or the error that stops the caller.
    fn into_result(self) -> Result<Self::Values, HostError>;
}

impl<V: Values> HostResult for V {
    type Values = V;

    fn into_result(self) -> Result<V, HostError> {
        Ok(self)
    }
}

impl<V: Values, E: Into<HostError>> HostResult for Result<V, E> {
    type Values = V;

    fn into_result(self) -> Result<V, HostError> {
        self.map_err(Into::into)
    }
}

macro_rules! host_function {
    ($($name:ident $index:tt)*) => {
        impl<T, R: HostResult, $($name: Word),*> HostFunction<($($name,)*)> for T
        where
            T: Fn($($name),*) -> R + Send + Sync + 'static,
        {
            type Output = R;

            #[allow(unused_variables)]
            fn call(&self, args: ($($name,)*)) -> R {
                self($(args.$index),*)
            }
        }
    };
}

for_each_tuple!(host_function);
