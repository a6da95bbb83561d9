//! What compiled code calls. Allocating and storing may collect, which updates the references in the frames that wait on them.

use crate::bytecode::Op;
use crate::interpreter::{Machine, print};
use crate::operations::{Arithmetic, arithmetic};
use crate::value::Value;

/// Performs an instruction on operands in the exchange, and leaves its result there.
///
/// It returns zero if that fails. The caller then deoptimizes, and the interpreter meets the error itself.
pub extern "C" fn perform(machine: &mut Machine, pc: usize, operand_count: usize) -> u32 {
    let [x, y, z, ..] = machine.jit.exchange;
    let result = match machine.program.code[pc].op {
        Op::FloorDivide(_) => arithmetic(Arithmetic::FloorDivide, x, y).ok(),
        Op::Modulo(_) => arithmetic(Arithmetic::Modulo, x, y).ok(),
        Op::Get(_) => machine.heap.get(x, y).ok(),
        Op::Length { .. } => machine.heap.length(x).ok(),
        Op::Set { .. } => machine.heap.set(x, y, z).ok().map(|()| {
            collect_if_due(machine);
            Value::NIL
        }),
        Op::Define { global, function } => {
            machine.define(global, function);
            Some(Value::NIL)
        }
        Op::Call { .. } | Op::TailCall { .. } => {
            print(machine.output, &machine.jit.exchange[..operand_count]).ok().map(|()| Value::NIL)
        }
        _ => None,
    };
    result.map(|value| machine.jit.exchange[0] = value).is_some().into()
}

/// Allocates when the current chunk is full.
pub extern "C" fn allocate(machine: &mut Machine, bytes: usize) -> usize {
    collect_if_due(machine);
    machine.heap.allocate(bytes)
}

fn collect_if_due(machine: &mut Machine) {
    if machine.heap.collection_is_due() {
        machine.collect_garbage(machine.jit.unwound.base);
    }
}
