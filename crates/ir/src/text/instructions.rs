//! Reads each operation's operands and hands them to the builder. Arithmetic follows the operation table.

use std::collections::HashMap;

use super::body::{Body, Output};
use super::lexer::{Parsed, Token};
use super::{PINNED, hint_name, narrow_named, vectors};
use crate::{
    Access, AliasClass, CallEffect, Convention, Intrinsic, IntrinsicEffect, Label, Op, Pinned, Signature, Trap, Type,
    Typing, Value,
};

impl Body<'_, '_> {
    /// Reads an instruction and gives its results.
    pub fn instruction(&mut self, outputs: &[Output]) -> Parsed<Vec<Value>> {
        let token = self.cursor.next;
        if self.cursor.eat("stack_slot") {
            let bytes = self.number()?;
            self.slots.add(bytes);
            return Ok(vec![self.builder.stack_slot(bytes)]);
        }
        if let Some(shaped) = self.cursor.take(vectors::operation_named) {
            return Ok(vec![self.vector_operation(shaped)?]);
        }
        if let Some(result) = self.comparison_of_bytes()? {
            return Ok(vec![result]);
        }
        let op = self.cursor.require("an operation", |text| Op::ALL.iter().copied().find(|op| op.name() == text))?;
        match op {
            _ if !op.is_written() => self.cursor.error(token, format!("{token} is never written in text")),
            Op::Call | Op::CallIndirect | Op::TailCall | Op::TailCallIndirect => self.call(op, outputs),
            _ if op.is_speculative() => {
                self.speculation(op, outputs.first().and_then(|output| output.1)).map(Vec::from_iter)
            }
            Op::Intrinsic => self.intrinsic(outputs),
            _ if op.is_atomic() => {
                self.atomic(op, token, outputs.first().and_then(|output| output.1)).map(Vec::from_iter)
            }
            _ if op.typing() == Typing::Void => self.effect(op).map(|()| Vec::new()),
            _ => Ok(vec![self.computation(op, token, outputs.first().and_then(|output| output.1))?]),
        }
    }

    fn computation(&mut self, op: Op, token: Token, stated: Option<Type>) -> Parsed<Value> {
        let cursor = self.cursor;
        let needed = || match stated {
            Some(ty) => Ok(ty),
            None => cursor.error(token, format!("{token} needs its result's type, as in `x: i64 = {} ...`", op.name())),
        };
        let context = match op.typing() {
            Typing::Int | Typing::Float => stated,
            Typing::Fixed(from, _) => Some(from),
            _ => None,
        };
        Ok(match op {
            Op::Const => self.builder.constant(self.cursor.literal(needed()?)?),
            Op::StackAddress => {
                let offset = self.cursor.count(self.slots.end.into())? as u32;
                match self.slots.find(offset) {
                    Some((slot, inside)) => self.builder.stack_address(slot, inside),
                    None => {
                        self.slots.add(0);
                        self.builder.stack_slot(0)
                    }
                }
            }
            Op::FunctionAddress => {
                let function = self.cursor.function_name(self.module)?;
                self.builder.function_address(function)
            }
            Op::Select => {
                let condition = self.operand_and_comma(Type::I32)?;
                let (if_true, if_false) = self.pair(stated)?;
                self.builder.select(condition, if_true, if_false)
            }
            Op::DataAddress => self.builder.data_address(self.cursor.data_name(self.module)?),
            Op::Fma => {
                let (x, y) = self.pair(stated)?;
                let z = self.comma_and_operand(self.builder.type_of(x).unwrap_or_default())?;
                self.builder.fma(x, y, z)
            }
            Op::Load | Op::MemoryLoad => {
                let (ty, address) = (needed()?, self.operand(Some(address_type(op)))?);
                let (address, access) = self.access(op, address)?;
                self.builder.read(op, ty, address, access)
            }
            Op::GetPinned => {
                let register = self.pinned()?;
                self.builder.get_pinned(register)
            }
            Op::FrameToken => self.builder.frame_token(),
            Op::GetVariable => self.builder.get(self.variables.read(&mut self.cursor)?.0),
            _ if op.arity() == Some(2) => {
                let (x, y) = self.pair(context)?;
                self.builder.binary(op, x, y)
            }
            _ => {
                let x = self.operand(context)?;
                if op.typing().is_stated() { self.builder.convert(op, needed()?, x) } else { self.builder.unary(op, x) }
            }
        })
    }

    fn effect(&mut self, op: Op) -> Parsed<()> {
        match op {
            Op::Store | Op::MemoryStore => {
                let (address, value) = (self.operand_and_comma(address_type(op))?, self.operand(None)?);
                let (address, access) = self.access(op, address)?;
                self.builder.write(op, address, value, access);
            }
            Op::SetPinned => {
                let (register, value) = (self.pinned()?, self.comma_and_operand(Type::I64)?);
                self.builder.set_pinned(register, value);
            }
            _ if op.is_bulk() => self.bulk(op)?,
            Op::Fence => self.builder.fence(),
            Op::SetVariable => {
                let (variable, ty) = self.variables.read(&mut self.cursor)?;
                let value = self.comma_and_operand(ty)?;
                self.builder.set(variable, value);
            }
            Op::ProbeStack => {
                let bytes = self.number()?;
                self.builder.probe_stack(bytes);
            }
            Op::TrapIf => {
                let (condition, trap) = (self.operand_and_comma(Type::I32)?, self.trap()?);
                self.builder.trap_if(condition, trap);
            }
            Op::Trap => {
                let trap = self.trap()?;
                self.builder.trap(trap);
            }
            Op::Jump => {
                let (label, args) = self.target()?;
                self.builder.jump(label.with(&args));
            }
            Op::Branch => {
                let (condition, if_true) = (self.operand_and_comma(Type::I32)?, self.target()?);
                self.cursor.expect(",")?;
                let if_false = self.target()?;
                let hint = self.cursor.take(|text| [true, false].into_iter().find(|&likely| hint_name(likely) == text));
                self.builder.fork(condition, if_true.0.with(&if_true.1), if_false.0.with(&if_false.1), hint);
            }
            Op::Switch => self.switch()?,
            Op::Return => {
                let mut values = Vec::new();
                while if values.is_empty() { !self.cursor.at_line_end() } else { self.cursor.eat(",") } {
                    values.push(self.operand(self.signature.results.get(values.len()).copied())?);
                }
                self.builder.ret(&values);
            }
            _ => unreachable!("`{}` has a result", op.name()),
        }
        Ok(())
    }

    fn call(&mut self, op: Op, outputs: &[Output]) -> Parsed<Vec<Value>> {
        if matches!(op, Op::Call | Op::TailCall) {
            let callee = self.cursor.function_name(self.module)?;
            let signature = self.module[callee].signature();
            self.cursor.expect("(")?;
            let args = self.arguments(&signature.params)?;
            if op.is_tail_call() {
                self.builder.tail_call(callee, signature, &args);
                return Ok(Vec::new());
            }
            let effect = self.call_effect()?;
            return Ok(self.builder.call_with(callee, signature, &args, effect).to_vec());
        }
        let results = self.stated_types(op, outputs)?;
        let address = self.operand(Some(Type::I64))?;
        self.cursor.expect("(")?;
        let args = self.arguments(&[])?;
        let params = args.iter().filter_map(|&arg| self.builder.type_of(arg)).collect();
        if op.is_tail_call() {
            let signature = Signature { params, results: self.signature.results.clone(), convention: Convention::Fast };
            self.builder.tail_call_indirect(address, &signature, &args);
            return Ok(Vec::new());
        }
        let signature = Signature { params, results, convention: self.cursor.convention() };
        let effect = self.call_effect()?;
        Ok(self.builder.call_indirect_with(address, &signature, &args, effect).to_vec())
    }

    fn call_effect(&mut self) -> Parsed<CallEffect> {
        Ok(match () {
            _ if self.cursor.eat("pure") => CallEffect::Pure,
            _ if self.cursor.eat("reads") => CallEffect::Reads,
            _ if self.cursor.eat("writes") => CallEffect::Writes(self.class()?),
            _ => CallEffect::default(),
        })
    }

    fn class(&mut self) -> Parsed<AliasClass> {
        Ok(AliasClass(self.cursor.count(u8::MAX.into())? as u8))
    }

    fn intrinsic(&mut self, outputs: &[Output]) -> Parsed<Vec<Value>> {
        let (results, code) = (self.stated_types(Op::Intrinsic, outputs)?, self.number()?);
        self.cursor.expect("(")?;
        let operands = self.arguments(&[])?;
        let effect = if self.cursor.eat("reads") {
            IntrinsicEffect::Reads
        } else {
            self.cursor.require("`reads` or `writes`", |text| (text == "writes").then_some(()))?;
            IntrinsicEffect::Writes(self.class()?)
        };
        Ok(self.builder.intrinsic(Intrinsic { code, effect }, &operands, &results).to_vec())
    }

    fn stated_types(&self, op: Op, outputs: &[Output]) -> Parsed<Vec<Type>> {
        let missing = |token| self.cursor.error(token, format!("a result of `{}` needs its type", op.name()));
        outputs.iter().map(|(name, stated)| stated.map_or_else(|| missing(name.token), Ok)).collect()
    }

    fn switch(&mut self) -> Parsed<()> {
        let index = self.operand_and_comma(Type::I32)?;
        let (mut cases, mut passed) = (Vec::new(), HashMap::new());
        self.cursor.expect("[")?;
        while self.cursor.has_item(cases.is_empty(), "]")? {
            cases.push(self.case(&mut passed)?);
        }
        self.cursor.expect(",")?;
        let default = self.case(&mut passed)?;
        self.builder.switch_with(index, &cases, default, |label| &passed[&label]);
        Ok(())
    }

    fn case(&mut self, passed: &mut HashMap<Label, Vec<Value>>) -> Parsed<Label> {
        let token = self.cursor.next;
        let (label, args) = self.target()?;
        if passed.contains_key(&label) && !args.is_empty() {
            return self.cursor.error(token, format!("a switch passes values to {token} only where it first names it"));
        }
        passed.entry(label).or_insert(args);
        Ok(label)
    }

    fn target(&mut self) -> Parsed<(Label, Vec<Value>)> {
        let (label, types) = self.blocks.read(&mut self.cursor)?;
        Ok((label, if self.cursor.eat("(") { self.arguments(&types)? } else { Vec::new() }))
    }

    /// Reads the options of a load or store. A negative offset gives it another address.
    fn access(&mut self, op: Op, mut address: Value) -> Parsed<(Value, Access)> {
        let (mut offset, mut class, mut narrow, mut is_immutable) = (None, None, None, false);
        while self.cursor.eat(",") {
            let token = self.cursor.next;
            let is_repeat = if self.cursor.eat("offset") {
                let is_raw = address_type(op) == Type::I64;
                let is_backward = is_raw && self.cursor.next.text.starts_with('-');
                if is_backward {
                    address = self.builder.offset_address(address, self.cursor.literal(Type::I32)?.bits() as i32);
                }
                offset.replace(if is_backward { 0 } else { self.number()? }).is_some()
            } else if self.cursor.eat("class") {
                class.replace(self.class()?).is_some()
            } else if self.cursor.eat("immutable") {
                std::mem::replace(&mut is_immutable, true)
            } else {
                narrow
                    .replace(self.cursor.require("`offset`, `class` or a width such as `u8`", narrow_named)?)
                    .is_some()
            };
            if is_repeat {
                return self.cursor.error(token, "an access states its offset, width and class once each");
            }
        }
        Ok((address, Access { offset: offset.unwrap_or(0), narrow, class: class.unwrap_or_default(), is_immutable }))
    }

    fn pinned(&mut self) -> Parsed<Pinned> {
        self.cursor
            .require("`context` or `memory_base`", |text| PINNED.iter().find(|row| row.1 == text).map(|row| row.0))
    }

    fn trap(&mut self) -> Parsed<Trap> {
        self.cursor.require("a trap such as `unreachable` or `user0`", Trap::from_name)
    }

    fn number(&mut self) -> Parsed<u32> {
        Ok(self.cursor.count(u32::MAX.into())? as u32)
    }

    pub(super) fn operand_and_comma(&mut self, ty: Type) -> Parsed<Value> {
        let value = self.operand(Some(ty))?;
        self.cursor.expect(",").map(|()| value)
    }

    fn comma_and_operand(&mut self, ty: Type) -> Parsed<Value> {
        self.cursor.expect(",")?;
        self.operand(Some(ty))
    }
}

fn address_type(op: Op) -> Type {
    if matches!(op, Op::Load | Op::Store) { Type::I64 } else { Type::I32 }
}
