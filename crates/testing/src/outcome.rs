//! What a run starts from, and all that can be observed of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use sheerleg_ir::{FuncId, Interpreter, Module, Scalar, Signature, Stop, Trap, Type};

use crate::values::{canonical, random_scalar};

/// The size of the memory that programs expect. They may stray past it, to trap.
pub const MEMORY_BYTES: usize = 1 << 16;

/// Programs keep to this many bytes at either end of memory.
pub(crate) const USED_BYTES: usize = 2048;

pub(crate) const ENTRY_PARAMS: [Type; 6] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::I32, Type::I64];

/// The imports of every program, in the C convention.
pub(crate) fn imports() -> [(&'static str, Signature); 3] {
    use Type::*;
    let wide = [I32, F64, I64, F32, I64, I32, F64, I64, I32, I64, F32, I32, F64, I64];
    [
        ("host_int", Signature::new(&[I64, I32], &[I32])),
        ("host_wide", Signature::new(&wide, &[F64])),
        ("host_floats", Signature::new(&[F32, F64, F32, F64, F32, F64, F32, F64, F32, F64], &[])),
    ]
}

/// What a run starts from.
#[derive(Clone)]
pub struct Input {
    /// The entry's arguments: an `i32`, `i64`, `f32`, `f64`, `i32` and `i64`.
    pub args: Vec<Scalar>,
    /// [`MEMORY_BYTES`] of memory.
    pub memory: Vec<u8>,
    /// The value of the pinned context register.
    pub context: u64,
}

impl Input {
    /// A seeded input.
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let mut memory = vec![0; MEMORY_BYTES];
        rng.fill(&mut memory[..USED_BYTES]);
        rng.fill(&mut memory[MEMORY_BYTES - USED_BYTES..]);
        Input { args: ENTRY_PARAMS.map(|ty| random_scalar(&mut rng, ty)).into(), memory, context: rng.u64(..) }
    }
}

/// One call of an import.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostCall(Vec<Scalar>);

impl HostCall {
    /// Plays an import: logs the call, and gives results that depend on every argument.
    pub fn answer(args: &[Scalar], signature: &Signature, log: &mut Vec<HostCall>) -> Vec<Scalar> {
        let (call, mut hasher) = (HostCall(args.iter().copied().map(canonical).collect()), DefaultHasher::new());
        call.hash(&mut hasher);
        log.push(call);
        let mut rng = Rng::with_seed(hasher.finish());
        signature.results.iter().map(|&ty| random_scalar(&mut rng, ty)).collect()
    }
}

/// All that can be observed of a run.
#[derive(Clone)]
pub struct Outcome {
    /// What the entry returned.
    pub result: Result<Vec<Scalar>, Trap>,
    /// The memory afterward, even after a trap.
    pub memory: Vec<u8>,
    /// Each call of an import, in order.
    pub host_calls: Vec<HostCall>,
}

impl Outcome {
    /// The first way in which this differs from the right outcome, if there is one.
    pub fn difference(&self, right: &Outcome) -> Option<String> {
        first_difference("host call", &self.host_calls, &right.host_calls)
            .or_else(|| first_difference("result", &[&self.result], &[&right.result]))
            .or_else(|| first_difference("byte", &self.memory, &right.memory))
    }
}

fn first_difference<T: PartialEq + std::fmt::Debug>(what: &str, found: &[T], right: &[T]) -> Option<String> {
    (found != right).then(|| {
        let index = found.iter().zip(right).take_while(|(a, b)| a == b).count();
        format!("{what} {index} is {:?}, not {:?}", found.get(index), right.get(index))
    })
}

/// Runs a program's module in the interpreter.
///
/// # Panics
/// If it does something invalid, or runs far longer than any program can.
pub fn interpret(module: &Module, entry: FuncId, input: &Input) -> Outcome {
    let mut interpreter = Interpreter::new(module);
    (interpreter.memory, interpreter.context, interpreter.fuel) = (input.memory.clone(), input.context, 10_000_000);
    let mut host_calls = Vec::new();
    let result = interpreter.call_with_host(entry, &input.args, |import, args, _| {
        Ok(HostCall::answer(args, module[import].signature(), &mut host_calls))
    });
    let result = result.map_err(|stop| match stop {
        Stop::Trap(trap) => trap,
        other => panic!("{other}"),
    });
    Outcome { result, memory: interpreter.memory, host_calls }
}
