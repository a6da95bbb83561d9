//! Random modules, judged by wasmi. `SHEERLEG_SEEDS=START..END` picks other seeds. With just one, its module is
//! saved as `target/tmp/random.wasm`.

use std::sync::atomic::{AtomicUsize, Ordering};

use sheerleg_testing::{for_each_seed, seeds};
use sheerleg_wasm::{Error, Extern, Instance, Module, Store, Trap, Val, ValType};
use wasmi::TrapCode;

use crate::checked;

/// How many calls and loop iterations an instance may make.
const FUEL: u32 = 2000;

const SEEDS: u64 = 80;

fn generate(random: &mut fastrand::Rng) -> Vec<u8> {
    let config = wasm_smith::Config {
        canonicalize_nans: true,
        export_everything: true,
        disallow_traps: random.bool(),
        allow_start_export: random.u8(..8) == 0,
        max_imports: 0,
        min_types: 2,
        max_types: 8,
        min_funcs: 3,
        max_funcs: 8,
        max_globals: 8,
        max_instructions: 400,
        min_memories: 1,
        max_memories: 1,
        max_memory32_bytes: 3 << 16,
        memory_max_size_required: true,
        max_tables: 2,
        max_table_elements: 20,
        table_max_size_required: true,
        max_data_segments: 2,
        max_element_segments: 2,
        max_elements: 10,
        acquire_release_atomics_enabled: false,
        compact_imports_enabled: false,
        custom_descriptors_enabled: false,
        custom_page_sizes_enabled: false,
        exceptions_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        multibyte_array_access_enabled: false,
        relaxed_simd_enabled: false,
        simd_enabled: random.bool(),
        tail_call_enabled: true,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..wasm_smith::Config::default()
    };
    let mut entropy = vec![0; 16 << 10];
    random.fill(&mut entropy);
    let mut module = wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&entropy)).unwrap();
    module.ensure_termination(FUEL).unwrap();
    module.to_bytes()
}

/// The bits of a NaN that changes width are up to the engine, and wasm-smith leaves them so.
fn canonicalize_conversions(bytes: &[u8]) -> Vec<u8> {
    let mut text = wasmprinter::print_bytes(bytes).unwrap();
    text.truncate(text.rfind(')').unwrap());
    for (conversion, ty) in [("f64.promote_f32", "f64"), ("f32.demote_f64", "f32")] {
        text = text.replace(conversion, &format!("{conversion} call ${ty}"));
        text += &format!(
            "(func ${ty} (param {ty}) (result {ty})
               (select (local.get 0) ({ty}.const nan) ({ty}.eq (local.get 0) (local.get 0))))"
        );
    }
    for (conversion, shape) in [("f64x2.promote_low_f32x4", "f64x2"), ("f32x4.demote_f64x2_zero", "f32x4")] {
        text = text.replace(conversion, &format!("{conversion} call ${shape}"));
        text += &format!(
            "(func ${shape} (param v128) (result v128) (v128.and (local.get 0) ({shape}.eq (local.get 0) (local.get 0))))"
        );
    }
    crate::binary(&(text + ")"))
}

fn judge() -> wasmi::Engine {
    let mut config = wasmi::Config::default();
    config.set_max_recursion_depth(2 * FUEL as usize).set_max_stack_height(64 << 20);
    wasmi::Engine::new(&config)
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

/// Calls each function, and compares the whole state after each call. Gives the number of calls that returned.
fn compare(seed: u64, prepare: fn(&[u8]) -> Result<Vec<u8>, Error>) -> usize {
    let engine = &judge();
    let random = &mut fastrand::Rng::with_seed(seed);
    let bytes = canonicalize_conversions(&generate(random));
    if seeds(SEEDS).count() == 1 {
        std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/random.wasm"), &bytes).unwrap();
    }
    let module = prepare(&bytes).and_then(|bytes| Module::with_options(&bytes, checked()));
    let module = module.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let (ours, theirs) = (&mut Store::new(()), &mut wasmi::Store::new(engine, ()));
    let reference = wasmi::Instance::new(&mut *theirs, &wasmi::Module::new(engine, &bytes).unwrap(), &[]);
    let instance = Instance::new(ours, &module, &[]);
    assert_eq!(instance.is_ok(), reference.is_ok(), "seed {seed}: {instance:?} against {reference:?}");
    let (Ok(instance), Ok(reference)) = (instance, reference) else { return 0 };

    let exports: Vec<_> = instance.exports(ours).unwrap().map(|(name, item)| (name.to_owned(), item)).collect();
    let mut returned = 0;
    for (name, func) in exports.iter().filter_map(|(name, item)| Some((name, item.func()?))).cycle().take(16) {
        let ty = func.ty(ours).unwrap();
        let (args, their_args): (Vec<_>, Vec<_>) = ty.params.iter().map(|&ty| argument(ty, random)).unzip();
        let mut results = vec![wasmi::Val::I32(0); ty.results.len()];
        let wanted = reference.get_func(&*theirs, name).unwrap().call(&mut *theirs, &their_args, &mut results);
        let wanted = wanted.map(|()| results.iter().map(their_bits).collect::<Vec<_>>()).map_err(their_trap);
        let found = func.call(ours, &args).map(|results| results.iter().map(our_bits).collect());
        assert_eq!(found.map_err(|error| error.trap()), wanted, "seed {seed}: {name}{args:?}");
        returned += usize::from(wanted.is_ok());

        for (export, item) in &exports {
            let agrees = match (*item, reference.get_export(&*theirs, export).unwrap()) {
                (Extern::Global(own), wasmi::Extern::Global(other)) => {
                    our_bits(&own.get(ours).unwrap()) == their_bits(&other.get(&*theirs))
                }
                (Extern::Memory(own), wasmi::Extern::Memory(other)) => own.data(ours).unwrap() == other.data(&*theirs),
                (Extern::Table(own), wasmi::Extern::Table(other)) => {
                    let nulls = (0..).map_while(|index| own.get(ours, index).ok()).map(|value| our_bits(&value));
                    nulls.eq((0..).map_while(|index| other.get(&*theirs, index)).map(|value| value.is_null().into()))
                }
                _ => true,
            };
            assert!(agrees, "seed {seed}: `{export}` differs after {name}{args:?}");
        }
    }
    returned
}

#[test]
fn random_modules_behave_as_under_wasmi() {
    compare_all(|bytes| Ok(bytes.to_vec()));
}

#[test]
#[cfg(feature = "rewrite")]
fn rewritten_modules_behave_as_the_originals_under_wasmi() {
    compare_all(sheerleg_wasm::rewrite);
}

fn compare_all(prepare: fn(&[u8]) -> Result<Vec<u8>, Error>) {
    let returned = AtomicUsize::new(0);
    for_each_seed(SEEDS, |seed| _ = returned.fetch_add(compare(seed, prepare), Ordering::Relaxed));
    let returned = returned.into_inner();
    assert!(seeds(SEEDS).count() < 50 || returned > 2 * seeds(SEEDS).count(), "only {returned} calls returned");
}

#[test]
fn damaged_modules_are_refused_or_give_sound_ir() {
    for_each_seed(SEEDS, |seed| {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut bytes = generate(random);
        for _ in 0..4 {
            match Module::translate(&bytes) {
                Ok(ir) => {
                    let bodies = ir.iter().filter_map(|(_, function)| function.body());
                    bodies.for_each(|body| body.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}")));
                }
                Err(Error::Invalid { .. } | Error::Unsupported { .. }) => {}
                Err(other) => panic!("seed {seed}: {other}"),
            }
            let index = random.usize(..bytes.len());
            bytes[index] = if random.bool() { random.u8(..) } else { bytes[index] ^ 1 };
        }
    });
}
