//! What a run starts from, and all that can be observed of it.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use sheerleg_ir::{Datum, Deoptimization, FuncId, Interpreter, Module, Signature, Stop, Trap, Type};

use crate::values::{canonical, random_datum};

/// The size of the memory that programs expect. They may stray past it, to trap.
pub const MEMORY_BYTES: usize = 1 << 16;

/// Programs keep to this many bytes at either end of memory.
pub(crate) const USED_BYTES: usize = 2048;

/// Where in memory the `i32` lies that guards count down.
pub(crate) const COUNTDOWN: usize = MEMORY_BYTES / 2;
/// Where in memory the `u64` lies by which every reference exceeds the number that it stands for. A test that plays a
/// moving collector changes the two together.
pub const DISPLACEMENT: usize = COUNTDOWN + 8;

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

const FIRST_DISPLACEMENT: u64 = 0x1357_9bdf_0246_8ace;

/// What a run starts from.
#[derive(Clone)]
pub struct Input {
    /// The entry's arguments: an `i32`, `i64`, `f32`, `f64`, `i32` and `i64`.
    pub args: Vec<Datum>,
    /// [`MEMORY_BYTES`] of memory.
    pub memory: Vec<u8>,
    /// The value of the pinned context register.
    pub context: u64,
}

impl Input {
    /// The same input, on which the guard fails that has this index in [`guards_met`](crate::Program::guards_met).
    pub fn failing_at(&self, index: usize) -> Self {
        let mut input = self.clone();
        input.memory[COUNTDOWN..][..4].copy_from_slice(&(index as u32 + 1).to_le_bytes());
        input
    }

    /// A seeded input.
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let mut memory = vec![0; MEMORY_BYTES];
        rng.fill(&mut memory[..USED_BYTES]);
        rng.fill(&mut memory[MEMORY_BYTES - USED_BYTES..]);
        memory[DISPLACEMENT..][..8].copy_from_slice(&FIRST_DISPLACEMENT.to_le_bytes());
        Input { args: ENTRY_PARAMS.map(|ty| random_datum(&mut rng, ty)).into(), memory, context: rng.u64(..) }
    }
}

/// One call of an import.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostCall(Vec<Datum>);

impl HostCall {
    /// Plays a deoptimization handler as an import whose arguments are the reason, the context and the frames.
    pub fn deoptimize(
        exit: &Deoptimization,
        displacement: u64,
        signature: &Signature,
        log: &mut Vec<HostCall>,
    ) -> Vec<Datum> {
        let mut args = vec![u32::from(exit.reason).into(), exit.context.into()];
        for frame in &exit.frames {
            args.extend([frame.function, frame.position, frame.values.len() as u32].map(Datum::from));
            let number = |&value: &Datum| {
                if value.ty() == Type::Ref { value.bits().wrapping_sub(displacement).into() } else { value }
            };
            args.extend(frame.values.iter().map(number));
        }
        HostCall::answer(&args, signature, log)
    }

    /// Plays an import: logs the call, and gives results that depend on every argument.
    pub fn answer(args: &[Datum], signature: &Signature, log: &mut Vec<HostCall>) -> Vec<Datum> {
        let (call, mut hasher) = (HostCall(args.iter().copied().map(canonical).collect()), DefaultHasher::new());
        call.hash(&mut hasher);
        log.push(call);
        let mut rng = Rng::with_seed(hasher.finish());
        signature.results.iter().map(|&ty| random_datum(&mut rng, ty)).collect()
    }
}

/// All that can be observed of a run.
#[derive(Clone)]
pub struct Outcome {
    /// What the entry returned.
    pub result: Result<Vec<Datum>, Trap>,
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
    let host_calls = RefCell::new(Vec::new());
    let mut interpreter = Interpreter::new(module);
    interpreter.handler = Some(Box::new(|exit| {
        Ok(HostCall::deoptimize(
            exit,
            FIRST_DISPLACEMENT,
            module[exit.function].signature(),
            &mut host_calls.borrow_mut(),
        ))
    }));
    (interpreter.memory, interpreter.context, interpreter.fuel) = (input.memory.clone(), input.context, 10_000_000);

    let result = interpreter.call_with_host(entry, &input.args, |import, args, _| {
        Ok(HostCall::answer(args, module[import].signature(), &mut host_calls.borrow_mut()))
    });
    let result = result.map_err(|stop| match stop {
        Stop::Trap(trap) => trap,
        other => panic!("{other}"),
    });
    Outcome { result, memory: interpreter.memory, host_calls: host_calls.take() }
}
