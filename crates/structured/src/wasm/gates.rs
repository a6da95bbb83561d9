//! The functions through which a module with a shadow stack is entered and left.
//!
//! A trap skips the epilogues that would give frames back. So each call from the host starts from a *top* of its own,
//! which moves only while the host is being called in turn.

use wasm_encoder::{Function, ValType};

use super::module::{STACK_POINTER, STACK_TOP};

pub(super) fn to_export(function: u32, params: u32) -> Function {
    let mut gate = Function::new([]);
    gate.instructions().global_get(STACK_TOP).global_set(STACK_POINTER);
    call(&mut gate, function, params);
    gate.instructions().end();
    gate
}

pub(super) fn to_import(function: u32, params: u32) -> Function {
    let (mut gate, top, pointer) = (Function::new([(2, ValType::I32)]), params, params + 1);
    gate.instructions().global_get(STACK_TOP).local_set(top);
    gate.instructions().global_get(STACK_POINTER).local_tee(pointer).global_set(STACK_TOP);
    call(&mut gate, function, params);
    gate.instructions().local_get(top).global_set(STACK_TOP).local_get(pointer).global_set(STACK_POINTER).end();
    gate
}

fn call(gate: &mut Function, function: u32, params: u32) {
    (0..params).for_each(|param| _ = gate.instructions().local_get(param));
    gate.instructions().call(function);
}
