//! Runs a module on both engines, and compares all that it exports after each call.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sheerleg::Target;
use sheerleg_wasm::{Extern, ExternType, Func, Instance, Module, Options, Store, Trap, Val, ValType};
use wasmi::TrapCode;

use crate::metering::{STEPS, STEPS_LEFT};
use crate::taming::tame;

/// What wasmi may spend on a module. It runs first, so a call that it cannot finish is never made on Sheerleg.
const FUEL: u64 = 400_000;
const CALLS: usize = 16;

/// How a module gets to the compiler.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// As it is.
    Direct,
    /// Through WebAssembly output first.
    Rewritten,
}

/// Calls a module's functions with seeded arguments, and gives the number of calls that returned. The module must be
/// valid. It is also compiled for the other processor, under the allocation checker.
///
/// # Panics
/// If the engines disagree.
pub fn compare(bytes: &[u8], route: Route, seed: u64) -> usize {
    let Some(bytes) = tame(bytes) else { return 0 };
    let module = match route {
        Route::Direct => compile(&bytes),
        Route::Rewritten => compile(&sheerleg_wasm::rewrite(&bytes).unwrap()),
    };
    let mut config = wasmi::Config::default();
    config.consume_fuel(true).set_max_recursion_depth(200);
    let engine = &wasmi::Engine::new(&config);
    let Ok(reference) = wasmi::Module::new(engine, &bytes) else { return 0 };
    let (ours, theirs) = (&mut Store::new(0), &mut wasmi::Store::new(engine, 0));
    let (imports, their_imports): (Vec<_>, Vec<_>) = module
        .imports()
        .zip(reference.imports())
        .map(|((_, _, own), other)| host_function(own, ours, other.ty().func().unwrap().clone(), theirs))
        .unzip();
    theirs.set_fuel(FUEL).unwrap();
    let reference = wasmi::Instance::new(&mut *theirs, &reference, &their_imports);
    if reference.as_ref().is_err_and(is_exhaustion) {
        return 0;
    }
    let instance = Instance::new(ours, &module, &imports);
    assert_eq!(instance.is_ok(), reference.is_ok(), "{instance:?} against {reference:?}");
    let (Ok(instance), Ok(reference)) = (instance, reference) else { return 0 };

    let exports: Vec<_> = instance.exports(ours).unwrap().map(|(name, item)| (name.to_owned(), item)).collect();
    let counter = instance.global(ours, STEPS_LEFT).ok().zip(reference.get_global(&*theirs, STEPS_LEFT));
    let (random, mut returned) = (&mut fastrand::Rng::with_seed(seed), 0);
    for (name, func) in exports.iter().filter_map(|(name, item)| Some((name, item.func()?))).cycle().take(CALLS) {
        if let Some((own, other)) = counter
            && own.set(ours, STEPS.into()).is_ok()
        {
            other.set(&mut *theirs, STEPS.into()).unwrap();
        }
        let ty = func.ty(ours).unwrap();
        let (args, their_args): (Vec<_>, Vec<_>) = ty.params.iter().map(|&ty| argument(ty, random)).unzip();
        let mut results = vec![wasmi::Val::I32(0); ty.results.len()];
        let wanted = reference.get_func(&*theirs, name).unwrap().call(&mut *theirs, &their_args, &mut results);
        if wanted.as_ref().is_err_and(is_exhaustion) {
            break;
        }
        let wanted = wanted.map(|()| results.iter().map(their_bits).collect::<Vec<_>>()).map_err(their_trap);
        let found = func.call(ours, &args).map(|results| results.iter().map(our_bits).collect());
        assert_eq!(found.map_err(|error| error.trap()), wanted, "{name}{args:?}");
        assert_eq!(ours.data(), theirs.data(), "the host saw other calls during {name}{args:?}");
        returned += usize::from(wanted.is_ok());
        for (export, item) in &exports {
            let other = reference.get_export(&*theirs, export).unwrap();
            assert!(agree(*item, ours, other, theirs), "`{export}` differs after {name}{args:?}");
        }
    }
    returned
}

fn compile(bytes: &[u8]) -> Module {
    let compile =
        |target| Module::with_options(bytes, Options { target, check_allocation: true, ..Options::default() });
    compile(if Target::default() == Target::Aarch64 { Target::X86_64 } else { Target::Aarch64 }).unwrap();
    compile(Target::default()).unwrap()
}

/// A hash of the arguments of every host call so far.
type Digest = u64;

/// An import for both engines. Its results depend on the digest.
fn host_function(
    ty: ExternType,
    ours: &mut Store<Digest>,
    their_type: wasmi::FuncType,
    theirs: &mut wasmi::Store<Digest>,
) -> (Extern, wasmi::Extern) {
    let ExternType::Func(ty) = ty else { unreachable!("a tame module imports only functions") };
    let types = ty.results.to_vec();
    let answer = move |digest: &mut Digest, args: Vec<u128>| {
        *digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((*digest, args));
        let random = &mut fastrand::Rng::with_seed(*digest);
        types.iter().map(|&ty| argument(ty, random)).collect::<(Vec<_>, Vec<_>)>()
    };
    let own_answer = answer.clone();
    let own = Func::new(ours, ty, move |mut caller, args, results| {
        results.copy_from_slice(&own_answer(caller.data_mut(), args.iter().map(our_bits).collect()).0);
        Ok(())
    });
    let other = wasmi::Func::new(theirs, their_type, move |mut caller, args, results| {
        results.clone_from_slice(&answer(caller.data_mut(), args.iter().map(their_bits).collect()).1);
        Ok(())
    });
    (Extern::Func(own.unwrap()), other.into())
}

fn is_exhaustion(error: &wasmi::Error) -> bool {
    matches!(error.as_trap_code(), Some(TrapCode::OutOfFuel | TrapCode::StackOverflow))
}

fn agree(own: Extern, ours: &Store<Digest>, other: wasmi::Extern, theirs: &wasmi::Store<Digest>) -> bool {
    match (own, other) {
        (Extern::Global(own), wasmi::Extern::Global(other)) => {
            our_bits(&own.get(ours).unwrap()) == their_bits(&other.get(theirs))
        }
        (Extern::Memory(own), wasmi::Extern::Memory(other)) => own.data(ours).unwrap() == other.data(theirs),
        (Extern::Table(own), wasmi::Extern::Table(other)) => {
            let nulls = (0..).map_while(|index| own.get(ours, index).ok()).map(|value| our_bits(&value));
            nulls.eq((0..).map_while(|index| other.get(theirs, index)).map(|value| value.is_null().into()))
        }
        _ => true,
    }
}

/// An argument for both engines.
fn argument(ty: ValType, random: &mut fastrand::Rng) -> (Val, wasmi::Val) {
    let word = match random.u8(..4) {
        0 => random.i64(..),
        1 => (1i64 << random.u32(..64)).wrapping_sub(random.i64(0..2)),
        _ => random.i64(-3..40),
    };
    match ty {
        ValType::I32 => ((word as i32).into(), (word as i32).into()),
        ValType::I64 => (word.into(), word.into()),
        ValType::F32 => ((word as f32 / 4.0).into(), (word as f32 / 4.0).into()),
        ValType::F64 => ((word as f64 / 4.0).into(), (word as f64 / 4.0).into()),
        ValType::V128 => {
            let vector = u128::from(word as u64) << 64 | u128::from(random.u64(..));
            (vector.into(), wasmi::Val::V128(vector.into()))
        }
        ValType::FuncRef => (Val::zero(ty), wasmi::Val::FuncRef(wasmi::Nullable::Null)),
        _ => (Val::zero(ty), wasmi::Val::ExternRef(wasmi::Nullable::Null)),
    }
}

/// A number's bits, or whether a reference is null.
fn our_bits(value: &Val) -> u128 {
    match *value {
        Val::I32(number) => number as u128,
        Val::I64(number) => number as u128,
        Val::F32(number) => number.to_bits().into(),
        Val::F64(number) => number.to_bits().into(),
        Val::V128(vector) => vector,
        reference => (reference == Val::zero(reference.ty())).into(),
    }
}

fn their_bits(value: &wasmi::Val) -> u128 {
    match value {
        wasmi::Val::I32(number) => *number as u128,
        wasmi::Val::I64(number) => *number as u128,
        wasmi::Val::F32(number) => number.to_bits().into(),
        wasmi::Val::F64(number) => number.to_bits().into(),
        wasmi::Val::FuncRef(reference) => reference.is_null().into(),
        wasmi::Val::ExternRef(reference) => reference.is_null().into(),
        wasmi::Val::V128(vector) => vector.as_u128(),
    }
}

fn their_trap(error: wasmi::Error) -> Option<Trap> {
    Some(match error.as_trap_code() {
        Some(TrapCode::UnreachableCodeReached) => Trap::Unreachable,
        Some(TrapCode::MemoryOutOfBounds) => Trap::MemoryOutOfBounds,
        Some(TrapCode::TableOutOfBounds) => Trap::TableOutOfBounds,
        Some(TrapCode::IndirectCallToNull) => Trap::NullCall,
        Some(TrapCode::IntegerDivisionByZero) => Trap::DivisionByZero,
        Some(TrapCode::IntegerOverflow) => Trap::IntegerOverflow,
        Some(TrapCode::BadConversionToInteger) => Trap::InvalidConversion,
        Some(TrapCode::BadSignature) => Trap::SignatureMismatch,
        _ => panic!("wasmi failed: {error}"),
    })
}
