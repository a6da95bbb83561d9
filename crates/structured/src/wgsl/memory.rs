//! Bytes of memory on storage buffers of words.
//!
//! An access that is not plainly a whole word touches the two words that it may lie in. Such a store must spare the
//! bytes beside it, which another invocation may be writing, so a shader that has one uses atomic words throughout.

use naga::BinaryOperator::*;
use naga::{ArraySize, AtomicFunction, Expression, GlobalVariable, Handle, Scalar, Statement, TypeInner};
use sheerleg_ir::{Function, Op, Trap, Type, Value};

use super::code::{Callee, Code, Expr, Globals, declare_global, declare_type};
use crate::{Error, Target};

/// How far to look into an address for its alignment.
const ALIGNMENT_DEPTH: u32 = 6;

pub(super) struct Memory {
    /// Each buffer, with the index of its first word.
    buffers: Vec<(Handle<GlobalVariable>, u32)>,
    traps: Handle<GlobalVariable>,
    /// Takes a word's index.
    read: Callee,
    /// Takes a word's index and its new bits, and with atomic words the mask of those to write.
    write: Callee,
    is_atomic: bool,
}

impl Memory {
    pub fn declare<'a>(
        shader: &mut naga::Module,
        globals: Globals,
        starts: &[u32],
        mut bodies: impl Iterator<Item = &'a Function>,
    ) -> Result<Memory, Error> {
        if starts.first() != Some(&0) || !starts.is_sorted_by(|a, b| a < b && b % 4 == 0) {
            return Err(
                Target::Wgsl.lacks(format!("buffers that start at {starts:?} (use ascending multiples of 4, from 0)"))
            );
        }
        let is_atomic = bodies.any(|body| {
            let mut values = (0..body.nodes().len()).map(Value::new);
            values.any(|value| body[value].op == Op::MemoryStore && !is_whole_word(body, value))
        });
        let atomic = declare_type(shader, TypeInner::Atomic(Scalar::U32));
        let base = if is_atomic { atomic } else { globals.unsigned };
        let words = declare_type(shader, TypeInner::Array { base, size: ArraySize::Dynamic, stride: 4 });
        let buffers: Vec<_> = (starts.iter().zip(0..))
            .map(|(start, binding)| (declare_global(shader, "memory", words, Some(binding)), start / 4))
            .collect();
        let traps = declare_global(shader, "traps", atomic, Some(starts.len() as u32));

        let params = ["index", "bits", "selected"].map(|name| (name.to_owned(), globals.unsigned));
        let mut read = Code::new(globals, "read_word", &params[..1], Some(globals.unsigned));
        at_word(&mut read, &buffers, |code, pointer| Some(code.load(pointer)));
        let mut write = Code::new(globals, "write_word", &params[..2 + usize::from(is_atomic)], None);
        at_word(&mut write, &buffers, |code, pointer| {
            let value = code.add(Expression::FunctionArgument(1));
            if is_atomic {
                write_bits(code, pointer, value)
            } else {
                code.push(Statement::Store { pointer, value })
            }
            None
        });
        Ok(Memory { buffers, traps, read: read.finish(shader), write: write.finish(shader), is_atomic })
    }

    /// Keeps every buffer in a layout that the host derives from the shader.
    pub fn mention_buffers(&self, code: &mut Code) {
        for &(buffer, _) in &self.buffers {
            let array = code.add(Expression::GlobalVariable(buffer));
            let length = code.add(Expression::ArrayLength(array));
            code.function.named_expressions.insert(length, "bound".into());
        }
    }

    pub fn report_trap(&self, code: &mut Code, value: Expr) {
        let pointer = code.add(Expression::GlobalVariable(self.traps));
        code.push(Statement::Atomic { pointer, fun: AtomicFunction::Max, value, result: None });
    }

    pub fn load(&self, code: &mut Code, function: &Function, load: Value, address: Expr) -> Expr {
        let (node, place) = (&function[load], Place::of(code, function, load, address));
        let mut bits = self.read(code, place.first);
        if let Some((last, shift)) = place.rest {
            let (low, high) = (code.binary(ShiftRight, bits, shift), self.read(code, last));
            let high = shift_by_rest(code, ShiftLeft, high, shift);
            bits = code.binary(InclusiveOr, low, high);
        }
        match node.access().narrow {
            Some(narrow) if narrow.is_signed() => code.extend_sign(bits, narrow.bits()),
            Some(narrow) => code.with(And, bits, u32::MAX >> (32 - narrow.bits())),
            None if node.ty == Type::F32 => code.bitcast(code.globals.float, bits),
            None => bits,
        }
    }

    pub fn store(&self, code: &mut Code, function: &Function, store: Value, address: Expr, value: Expr) {
        let (node, place) = (&function[store], Place::of(code, function, store, address));
        let bits = if node.ty == Type::F32 { code.bitcast(code.globals.unsigned, value) } else { value };
        let mask = code.number(u32::MAX >> (32 - node.access().bits(node.ty)));
        let Some((last, shift)) = place.rest else {
            code.call(self.write, [place.first, bits, mask][..2 + usize::from(self.is_atomic)].to_vec());
            return;
        };
        // A store that traps writes nothing.
        self.read(code, last);
        let [low, low_mask] = [bits, mask].map(|word| code.binary(ShiftLeft, word, shift));
        code.call(self.write, vec![place.first, low, low_mask]);
        let [high, high_mask] = [bits, mask].map(|word| shift_by_rest(code, ShiftRight, word, shift));
        let straddles = code.with(NotEqual, high_mask, 0);
        code.when(straddles, |code| _ = code.call(self.write, vec![last, high, high_mask]));
    }

    fn read(&self, code: &mut Code, index: Expr) -> Expr {
        code.call(self.read, vec![index]).expect("it gives the word")
    }
}

/// The words that an access touches.
struct Place {
    first: Expr,
    /// Unless it is one whole word: the last word, and the bits that precede the access in the first.
    rest: Option<(Expr, Expr)>,
}

impl Place {
    fn of(code: &mut Code, function: &Function, value: Value, mut address: Expr) -> Place {
        let (access, is_whole) = (function[value].access(), is_whole_word(function, value));
        let beyond = access.bits(function[value].ty) / 8 - 1;
        if access.offset != 0 || !is_whole {
            let wraps = match access.offset.checked_add(beyond) {
                Some(reach) => code.with(Greater, address, u32::MAX - reach),
                None => code.with(GreaterEqual, address, 0),
            };
            code.trap_if(wraps, Trap::MemoryOutOfBounds);
            address = code.with(Add, address, access.offset);
        }
        let rest = (!is_whole).then(|| {
            let (last, byte) = (code.with(Add, address, beyond), code.with(And, address, 3));
            (code.with(ShiftRight, last, 2), code.with(ShiftLeft, byte, 3))
        });
        Place { first: code.with(ShiftRight, address, 2), rest }
    }
}

/// Shifts by `32 - shift`, which may be the whole word.
fn shift_by_rest(code: &mut Code, direction: naga::BinaryOperator, word: Expr, shift: Expr) -> Expr {
    let nearly = code.with(ExclusiveOr, shift, 31);
    let word = code.binary(direction, word, nearly);
    code.with(direction, word, 1)
}

/// Writes a function that finds the word at its first argument and returns what `visit` gives, or traps.
fn at_word(
    code: &mut Code,
    buffers: &[(Handle<GlobalVariable>, u32)],
    visit: impl Fn(&mut Code, Expr) -> Option<Expr>,
) {
    let word = code.add(Expression::FunctionArgument(0));
    // Later buffers come first, and so hide the excess of one that is too long.
    for &(buffer, start) in buffers.iter().rev() {
        let write = |code: &mut Code| {
            let index = if start == 0 { word } else { code.with(Subtract, word, start) };
            let base = code.add(Expression::GlobalVariable(buffer));
            let length = code.add(Expression::ArrayLength(base));
            let is_outside = code.binary(GreaterEqual, index, length);
            code.trap_if(is_outside, Trap::MemoryOutOfBounds);
            let pointer = code.add(Expression::Access { base, index });
            let value = visit(code, pointer);
            code.push(Statement::Return { value });
        };
        if start == 0 {
            return write(code);
        }
        let is_here = code.with(GreaterEqual, word, start);
        code.when(is_here, write);
    }
}

/// Writes the bits that the function's third argument selects.
fn write_bits(code: &mut Code, pointer: Expr, bits: Expr) {
    let mask = code.add(Expression::FunctionArgument(2));
    let is_whole = code.with(Equal, mask, u32::MAX);
    let accept = code.nested(|code| code.push(Statement::Store { pointer, value: bits }));
    let reject = code.nested(|code| {
        let (kept, set) = (code.with(ExclusiveOr, mask, u32::MAX), code.binary(And, bits, mask));
        for (fun, value) in [(AtomicFunction::And, kept), (AtomicFunction::InclusiveOr, set)] {
            code.push(Statement::Atomic { pointer, fun, value, result: None });
        }
    });
    code.push(Statement::If { condition: is_whole, accept, reject });
}

fn is_whole_word(function: &Function, value: Value) -> bool {
    let (node, access) = (&function[value], function[value].access());
    access.narrow.is_none() && access.offset % 4 == 0 && low_zeros(function, node.x(), ALIGNMENT_DEPTH) >= 2
}

/// How many of a value's low bits are sure to be zero.
fn low_zeros(function: &Function, value: Value, depth: u32) -> u32 {
    let (node, zeros) = (&function[value], |operand| low_zeros(function, operand, depth - 1));
    match node.op {
        Op::Const => node.constant().map_or(0, |constant| constant.bits().trailing_zeros()),
        _ if depth == 0 => 0,
        Op::Add | Op::Sub | Op::Or | Op::Xor => zeros(node.x()).min(zeros(node.y())),
        Op::Select => zeros(node.y()).min(zeros(node.z())),
        Op::And => zeros(node.x()).max(zeros(node.y())),
        Op::Mul => zeros(node.x()) + zeros(node.y()),
        Op::Shl => zeros(node.x()) + function[node.y()].constant().map_or(0, |count| count.bits() as u32 % 32),
        _ => 0,
    }
}
