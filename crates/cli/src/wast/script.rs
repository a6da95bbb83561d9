//! Performs a script's directives.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sheerleg_wasm::{
    Error, FuncType, Global, Instance, Limits, Linker, Memory, Module, Store, Table, TableType, Trap, Val, ValType,
};
use wast::token::Id;
use wast::{QuoteWat, WastDirective, WastExecute, WastInvoke};

use super::values;
use crate::input::wat;

/// What the engine did with a request that the script stated properly.
type Outcome<T> = Result<Result<T, Error>>;

pub struct Script {
    store: Store,
    linker: Linker,
    named: HashMap<String, Instance>,
    latest: Option<Instance>,
    /// Whether modules pass through `sheerleg_wasm::rewrite`.
    rewrite: bool,
}

impl Script {
    pub fn new(rewrite: bool) -> Result<Self> {
        let mut store = Store::new(());
        Ok(Script { linker: spectest(&mut store)?, store, named: HashMap::new(), latest: None, rewrite })
    }

    /// Gives the number of assertions that held.
    pub fn perform(&mut self, directive: WastDirective) -> Result<usize> {
        match directive {
            WastDirective::Module(module) => self.define(module).map(|()| 0),
            WastDirective::Register { name, module, .. } => {
                self.linker.define_instance(&self.store, name, self.instance(module)?)?;
                Ok(0)
            }
            WastDirective::Invoke(call) => Ok(self.invoke(&call)?.map(|_| 0)?),
            assertion => self.check(assertion).map(|()| 1),
        }
    }

    fn check(&mut self, assertion: WastDirective) -> Result<()> {
        match assertion {
            WastDirective::AssertReturn { exec, results, .. } => {
                let found = self.execute(exec)??;
                values::compare(&self.store, &results, &found)
            }
            WastDirective::AssertTrap { exec, message, .. } => expect_trap(self.execute(exec)?, message),
            WastDirective::AssertExhaustion { call, message, .. } => expect_trap(self.invoke(&call)?, message),
            WastDirective::AssertMalformed { mut module, message, .. }
            | WastDirective::AssertInvalid { mut module, message, .. } => {
                // A later proposal makes some of these modules valid, and the engine then names that proposal.
                let check = |bytes: &[u8]| {
                    if self.rewrite { sheerleg_wasm::rewrite(bytes).map(drop) } else { Module::new(bytes).map(drop) }
                };
                match encode(&mut module).map(|bytes| check(&bytes)) {
                    Err(_) | Ok(Err(Error::Invalid { .. } | Error::Unsupported { .. })) => Ok(()),
                    Ok(Err(error)) => bail!("expected {message:?}, but got: {error}"),
                    Ok(Ok(())) => bail!("expected {message:?}, but the module is valid"),
                }
            }
            WastDirective::AssertUnlinkable { module, message, .. } => match self.instantiate(QuoteWat::Wat(module))? {
                Err(Error::Unlinkable { .. }) => Ok(()),
                Err(error) => bail!("expected {message:?}, but got: {error}"),
                Ok(_) => bail!("expected {message:?}, but the module links"),
            },
            _ => bail!("this directive is not part of WebAssembly 2.0"),
        }
    }

    fn define(&mut self, module: QuoteWat) -> Result<()> {
        // If it fails, what follows must not run on an earlier module.
        let name = module.name().map(|id| id.name().to_owned());
        self.latest = None;
        name.as_ref().and_then(|name| self.named.remove(name));
        let instance = self.instantiate(module)??;
        self.latest = Some(instance);
        self.named.extend(name.map(|name| (name, instance)));
        Ok(())
    }

    fn instantiate(&mut self, mut module: QuoteWat) -> Outcome<Instance> {
        let bytes = encode(&mut module).map_err(|error| anyhow!(error.message()))?;
        let module = Module::new(&if self.rewrite { sheerleg_wasm::rewrite(&bytes)? } else { bytes })?;
        Ok(self.linker.instantiate(&mut self.store, &module))
    }

    fn execute(&mut self, action: WastExecute) -> Outcome<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => Ok(self.instantiate(QuoteWat::Wat(module))?.map(|_| Vec::new())),
            WastExecute::Get { module, global, .. } => {
                Ok(Ok(vec![self.instance(module)?.global(&self.store, global)?.get(&self.store)?]))
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke) -> Outcome<Vec<Val>> {
        let function = self.instance(call.module)?.func(&self.store, call.name)?;
        let args: Vec<_> = call.args.iter().map(|arg| values::argument(&mut self.store, arg)).collect::<Result<_>>()?;
        Ok(function.call(&mut self.store, &args))
    }

    fn instance(&self, name: Option<Id>) -> Result<Instance> {
        match name {
            Some(id) => {
                self.named.get(id.name()).copied().with_context(|| format!("there is no module ${}", id.name()))
            }
            None => self.latest.context("there is no current module"),
        }
    }
}

fn encode(module: &mut QuoteWat) -> Result<Vec<u8>, wast::Error> {
    if let QuoteWat::Wat(module) = module { wat::encode(module) } else { module.encode() }
}

/// As in the reference interpreter, the trap's message must start with the expected one.
fn expect_trap(outcome: Result<Vec<Val>, Error>, message: &str) -> Result<()> {
    let error = match outcome {
        Ok(results) => bail!("expected the trap {message:?}, but got ({})", values::list(&results)),
        Err(error) => error,
    };
    // Our traps do not say which element was at fault, and `call_indirect` has no bounds trap of its own.
    let wanted =
        message.rsplit_once(' ').filter(|(_, index)| index.parse::<u32>().is_ok()).map_or(message, |parts| parts.0);
    let matches = |trap: Trap| {
        trap.to_string().starts_with(wanted) || trap == Trap::TableOutOfBounds && wanted == "undefined element"
    };
    ensure!(error.trap().is_some_and(matches), "expected the trap {message:?}, but got: {error}");
    Ok(())
}

/// The module that the specification's scripts import. Its functions print nothing.
fn spectest(store: &mut Store) -> Result<Linker> {
    use ValType::{F32, F64, FuncRef, I32, I64};
    let mut linker = Linker::new();
    for params in [&[][..], &[I32], &[I64], &[F32], &[F64], &[I32, F32], &[F64, F64]] {
        let name = params.iter().fold("print".to_owned(), |name, ty| format!("{name}_{ty}"));
        linker.func("spectest", &name, FuncType::new(params, &[]), |_, _, _| Ok(()));
    }
    for value in [Val::I32(666), Val::I64(666), Val::F32(666.6), Val::F64(666.6)] {
        linker.define("spectest", &format!("global_{}", value.ty()), Global::new(store, value, false)?);
    }
    let table = Table::new(store, TableType { element: FuncRef, limits: Limits::new(10, Some(20)) })?;
    let memory = Memory::new(store, Limits::new(1, Some(2)))?;
    linker.define("spectest", "table", table).define("spectest", "memory", memory);
    Ok(linker)
}
