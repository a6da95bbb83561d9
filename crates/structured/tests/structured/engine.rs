//! Runs a module's WebAssembly under wasmi.

use sheerleg_ir::{Datum, Module, Trap, Type};
use sheerleg_structured::wasm::{self, Options};
use sheerleg_testing::HostCall;
use wasmi::{TrapCode, Val};

pub struct Running {
    pub store: wasmi::Store<Vec<HostCall>>,
    pub instance: wasmi::Instance,
}

impl Running {
    /// The program's memory is one page, and so is the shadow stack unless `stack_pages` says otherwise.
    pub fn new(module: &Module, stack_pages: u16) -> Running {
        let bytes = wasm::write(module, &Options { memory_pages: 1, stack_pages, ..Options::default() }).unwrap();
        let engine = wasmi::Engine::default();
        let compiled = wasmi::Module::new(&engine, &bytes).unwrap_or_else(|error| panic!("{error}\n{module}"));
        let (mut linker, mut store) = (wasmi::Linker::new(&engine), wasmi::Store::new(&engine, Vec::new()));
        for import in compiled.imports() {
            let signature = module[module.find(import.name()).unwrap()].signature().clone();
            let answer = move |mut caller: wasmi::Caller<Vec<HostCall>>, args: &[Val], results: &mut [Val]| {
                let answer =
                    HostCall::answer(&args.iter().map(datum).collect::<Vec<_>>(), &signature, caller.data_mut());
                results.iter_mut().zip(answer).for_each(|(result, given)| *result = val(given));
                Ok(())
            };
            linker.func_new("env", import.name(), import.ty().func().unwrap().clone(), answer).unwrap();
        }
        Running { instance: linker.instantiate_and_start(&mut store, &compiled).unwrap(), store }
    }

    pub fn memory(&mut self) -> &mut [u8] {
        &mut self.instance.get_memory(&self.store, "memory").unwrap().data_mut(&mut self.store)[..1 << 16]
    }

    pub fn global(&self, name: &str) -> wasmi::Global {
        self.instance.get_global(&self.store, name).unwrap()
    }

    pub fn call(&mut self, name: &str, args: &[Datum]) -> Result<Vec<Datum>, Trap> {
        let function = self.instance.get_func(&self.store, name).unwrap();
        let mut results = vec![Val::I32(0); function.ty(&self.store).results().len()];
        let outcome = function.call(&mut self.store, &args.iter().copied().map(val).collect::<Vec<_>>(), &mut results);
        outcome.map(|()| results.iter().map(datum).collect()).map_err(|error| match error.as_trap_code() {
            Some(TrapCode::UnreachableCodeReached) => Trap::Unreachable,
            Some(TrapCode::MemoryOutOfBounds) => Trap::MemoryOutOfBounds,
            Some(TrapCode::IntegerDivisionByZero) => Trap::DivisionByZero,
            Some(TrapCode::IntegerOverflow) => Trap::IntegerOverflow,
            Some(TrapCode::BadConversionToInteger) => Trap::InvalidConversion,
            _ => panic!("wasmi failed: {error}"),
        })
    }
}

/// Whether a trap of the IR may show as this one: `trap` and `trap_if` lose their reason.
pub fn shows_as(trap: Trap, found: Trap) -> bool {
    found == trap || found == Trap::Unreachable
}

fn val(datum: Datum) -> Val {
    match datum.ty() {
        Type::I32 => Val::I32(datum.bits() as i32),
        Type::I64 => Val::I64(datum.bits() as i64),
        Type::F32 => Val::F32(wasmi::F32::from_bits(datum.bits() as u32)),
        Type::F64 => Val::F64(wasmi::F64::from_bits(datum.bits())),
        Type::V128 => Val::V128(datum.wide_bits().into()),
        Type::Ref => Val::ExternRef(wasmi::Nullable::Null),
        Type::FuncRef => Val::FuncRef(wasmi::Nullable::Null),
    }
}

fn datum(val: &Val) -> Datum {
    match val {
        Val::I32(number) => (*number).into(),
        Val::I64(number) => (*number).into(),
        Val::F32(number) => Datum::new(Type::F32, number.to_bits().into()),
        Val::F64(number) => Datum::new(Type::F64, number.to_bits()),
        Val::V128(vector) => vector.as_u128().into(),
        Val::ExternRef(reference) => Datum::new(Type::Ref, (!reference.is_null()).into()),
        Val::FuncRef(reference) => Datum::new(Type::FuncRef, (!reference.is_null()).into()),
    }
}
