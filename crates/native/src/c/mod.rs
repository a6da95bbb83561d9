//! C signatures: small integers, structs and unions by value, and variadic calls.
//!
//! The IR knows only numbers. A [`CFunction`] spells a C prototype as a [`Signature`] of numbers that land in the
//! registers and stack words where C wants them, and builds the code that converts on either side of a call.

mod aapcs64;
mod nesting;
mod parts;
mod sysv;
mod types;

use std::fmt;

use sheerleg_ir::{Builder, Convention, FuncId, Signature, Type, Value};
pub use types::CType;

use crate::Target;

/// A C prototype, lowered for one target.
///
/// A number travels as a value of [`CType::value_type`]. A struct or union travels as the address of its bytes.
#[derive(Clone, Debug)]
pub struct CFunction {
    signature: Signature,
    params: Vec<CType>,
    /// The parameters from here on are passed for the `...`.
    named: usize,
    result: Option<CType>,
    /// What each parameter of the signature carries.
    cargo: Vec<Cargo>,
    /// Where in an aggregate result each result of the signature starts.
    result_offsets: Vec<u32>,
}

/// Why a C prototype was refused, or a call did not fit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cargo {
    /// The argument with this index, which is a number.
    Number(usize),
    /// The bytes of an argument from an offset.
    Part(usize, u32),
    /// The address of a copy of an argument.
    Copy(usize),
    /// Where the callee puts the result.
    ResultAddress,
    Constant(u32),
}

/// What goes where, by a target's rules.
#[derive(Default)]
struct Assignment {
    hidden: Option<Cargo>,
    ints: Vec<(Cargo, Type)>,
    floats: Vec<(Cargo, Type)>,
    stack: Vec<(Cargo, Type)>,
    /// The registers that return an aggregate: each one's offset in it, and type.
    returned: Vec<(u32, Type)>,
    returns_address: bool,
    int_registers: usize,
}

impl CFunction {
    /// The most bytes that the parameters and result may take together.
    pub const MAX_BYTES: u32 = 1 << 16;

    /// Lowers `result f(params)`.
    pub fn new(target: Target, params: &[CType], result: Option<&CType>) -> Result<Self, CError> {
        Self::lower(target, params, None, result)
    }

    /// Lowers `result f(params, ...)` for calls that pass `rest` there. Those get C's default promotions.
    pub fn variadic(target: Target, params: &[CType], rest: &[CType], result: Option<&CType>) -> Result<Self, CError> {
        Self::lower(target, params, Some(rest), result)
    }

    fn lower(target: Target, named: &[CType], rest: Option<&[CType]>, result: Option<&CType>) -> Result<Self, CError> {
        named.iter().chain(rest.unwrap_or_default()).chain(result).try_for_each(CType::check_passable)?;
        let params = [named, rest.unwrap_or_default()].concat();
        if params.iter().chain(result).map(CType::size).fold(0, u64::saturating_add) > Self::MAX_BYTES.into() {
            return Err(CError(format!("the parameters and result exceed {} bytes", Self::MAX_BYTES)));
        }
        let double = CType::F64;
        let promoted = rest.unwrap_or_default().iter().map(|ty| if *ty == CType::F32 { &double } else { ty });
        let passed: Vec<_> = named.iter().chain(promoted).collect();
        let mut places = if target == Target::X86_64 {
            sysv::assign(&passed, result, rest.is_some())
        } else {
            aapcs64::assign(&passed, result)
        };

        // Once the integer registers are full, further integers land on the stack in order.
        if !places.stack.is_empty() {
            places.ints.resize(places.int_registers, (Cargo::Constant(0), Type::I64));
        }
        let stack = places.stack.iter().map(|&(cargo, ty)| (cargo, parts::integer_like(ty)));
        let hidden = places.hidden.map(|cargo| (cargo, Type::I64));
        let (cargo, types) = hidden.into_iter().chain(places.ints).chain(places.floats).chain(stack).unzip();
        let (result_offsets, mut results): (_, Vec<_>) = places.returned.into_iter().unzip();
        results.extend(result.filter(|ty| !ty.is_aggregate() || places.returns_address).map(CType::value_type));
        let convention = if hidden.is_some() { Convention::Hidden } else { Convention::C };
        let signature = Signature { params: types, results, convention };
        Ok(CFunction { signature, params, named: named.len(), result: result.cloned(), cargo, result_offsets })
    }

    /// The signature with which to declare or build such a function.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Calls such a function. An aggregate result lies in a stack slot until this call runs again.
    #[track_caller]
    pub fn call(&self, b: &mut Builder, callee: FuncId, args: &[Value]) -> Result<Option<Value>, CError> {
        let (passed, slot) = self.pass(b, args)?;
        let results = b.call(callee, &self.signature, &passed).to_vec();
        Ok(self.receive(b, &results, slot))
    }

    /// [`call`](Self::call), through a function pointer.
    #[track_caller]
    pub fn call_indirect(&self, b: &mut Builder, address: Value, args: &[Value]) -> Result<Option<Value>, CError> {
        let (passed, slot) = self.pass(b, args)?;
        let results = b.call_indirect(address, &self.signature, &passed).to_vec();
        Ok(self.receive(b, &results, slot))
    }

    /// At the start of a function with this [`signature`](Self::signature), gives its C parameters. It may write to
    /// the aggregates among them.
    #[track_caller]
    pub fn params(&self, b: &mut Builder) -> Vec<Value> {
        let mut values = vec![Value::NONE; self.params.len()];
        for (position, &cargo) in self.cargo.iter().enumerate() {
            let received = b.param(position);
            match cargo {
                Cargo::Number(index) => {
                    let ty = &self.params[index];
                    let is_promoted = index >= self.named && *ty == CType::F32;
                    let number = parts::reinterpret(b, received, if is_promoted { Type::F64 } else { ty.value_type() });
                    values[index] = if is_promoted { b.demote(number) } else { parts::extend(b, number, ty) };
                }
                Cargo::Part(index, offset) => {
                    if values[index] == Value::NONE {
                        values[index] = parts::slot(b, &self.params[index]);
                    }
                    b.store(values[index], received, offset);
                }
                Cargo::Copy(index) => values[index] = received,
                Cargo::ResultAddress | Cargo::Constant(_) => {}
            }
        }
        values
    }

    /// Returns from a function with this [`signature`](Self::signature).
    #[track_caller]
    pub fn ret(&self, b: &mut Builder, result: Option<Value>) -> Result<(), CError> {
        check_values(b, result.as_slice(), self.result.as_slice(), "the result")?;
        let results = match self.result.as_ref().zip(result) {
            None => Vec::new(),
            Some((ty, number)) if !ty.is_aggregate() => vec![parts::extend(b, number, ty)],
            Some((ty, address)) => match self.cargo.iter().position(|&cargo| cargo == Cargo::ResultAddress) {
                Some(position) => {
                    let destination = b.param(position);
                    parts::copy(b, destination, address, ty);
                    vec![destination; self.signature.results.len()]
                }
                None => {
                    let returned = self.result_offsets.iter().zip(&self.signature.results);
                    returned.map(|(&offset, &part)| parts::load(b, part, address, offset, ty)).collect()
                }
            },
        };
        b.ret(&results);
        Ok(())
    }

    /// The signature's arguments, and the slot for an aggregate result.
    #[track_caller]
    fn pass(&self, b: &mut Builder, args: &[Value]) -> Result<(Vec<Value>, Value), CError> {
        check_values(b, args, &self.params, "the arguments")?;
        let aggregate = self.result.as_ref().filter(|ty| ty.is_aggregate());
        let result_slot = aggregate.map_or(Value::NONE, |ty| parts::slot(b, ty));
        let passed = self.cargo.iter().zip(&self.signature.params).map(|(&cargo, &ty)| match cargo {
            Cargo::Number(index) => {
                let number = match &self.params[index] {
                    CType::F32 if index >= self.named => b.promote(args[index]),
                    declared => parts::extend(b, args[index], declared),
                };
                parts::reinterpret(b, number, ty)
            }
            Cargo::Part(index, offset) => parts::load(b, ty, args[index], offset, &self.params[index]),
            Cargo::Copy(index) => {
                let copy = parts::slot(b, &self.params[index]);
                parts::copy(b, copy, args[index], &self.params[index]);
                copy
            }
            Cargo::ResultAddress => result_slot,
            Cargo::Constant(number) => b.constant(u64::from(number)),
        });
        Ok((passed.collect(), result_slot))
    }

    fn receive(&self, b: &mut Builder, results: &[Value], slot: Value) -> Option<Value> {
        let ty = self.result.as_ref()?;
        self.result_offsets.iter().zip(results).for_each(|(&offset, &part)| b.store(slot, part, offset));
        Some(if ty.is_aggregate() { slot } else { parts::extend(b, results[0], ty) })
    }
}

impl Assignment {
    /// Puts a number, or the address of a copy, in the next register of its kind or else on the stack.
    fn place(&mut self, cargo: Cargo, ty: Type, has_register: bool) {
        match (has_register, ty.is_float()) {
            (false, _) => &mut self.stack,
            (true, false) => &mut self.ints,
            (true, true) => &mut self.floats,
        }
        .push((cargo, ty));
    }

    fn place_on_stack(&mut self, index: usize, ty: &CType) {
        self.stack.extend(ty.word_offsets().map(|offset| (Cargo::Part(index, offset), Type::I64)));
    }
}

fn check_values(b: &Builder, values: &[Value], wanted: &[CType], role: &str) -> Result<(), CError> {
    let found: Vec<_> = values.iter().map(|&value| b.type_of(value).map_or("no value", Type::name)).collect();
    let wanted: Vec<_> = wanted.iter().map(|ty| ty.value_type().name()).collect();
    if found == wanted {
        return Ok(());
    }
    Err(CError(format!("{role} of this C function must be ({}), not ({})", wanted.join(", "), found.join(", "))))
}

impl fmt::Display for CError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CError {}
