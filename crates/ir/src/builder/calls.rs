//! Calls.

use super::Builder;
use crate::{AliasClass, FuncId, Node, Op, Signature, Type, Value};

impl Builder {
    /// Calls a function that has this signature, and gives its results.
    #[track_caller]
    pub fn call(&mut self, callee: FuncId, signature: &Signature, args: &[Value]) -> &[Value] {
        self.enter();
        let call = self.append_list(Op::Call, args).with_number(callee.index() as u32);
        self.append_call(call, signature, args)
    }

    /// Calls the code at an `i64` address, which must have this signature, and gives its results.
    #[track_caller]
    pub fn call_indirect(&mut self, address: Value, signature: &Signature, args: &[Value]) -> &[Value] {
        self.enter();
        self.expect(address, Type::I64, "the callee's address");
        let mut call = self.append_list(Op::CallIndirect, args);
        self.function.pool.push(address);
        call.args[1] = Value::new(args.len() + 1);
        self.append_call(call, signature, args)
    }

    /// The address of a function, as an `i64`. It may be used in any block.
    pub fn function_address(&mut self, function: FuncId) -> Value {
        self.number(Node::new(Op::FunctionAddress, Type::I64, []).with_number(function.index() as u32))
    }

    fn append_call(&mut self, call: Node, signature: &Signature, args: &[Value]) -> &[Value] {
        self.expect_all(args, &signature.params, "the arguments");
        if !self.is_open() {
            return self.receive_placeholders(signature.results.iter().copied());
        }
        self.straight_start = self.append(call.with_detail(signature.convention as u16));
        self.known_loads.forget(AliasClass::ANY, self.straight_start);
        self.received.clear();
        for (index, &ty) in signature.results.iter().enumerate() {
            let result = self.append(Node::new(Op::Result, ty, []).with_number(index as u32));
            self.received.push(result);
        }
        &self.received
    }

    pub(super) fn receive_placeholders(&mut self, types: impl Iterator<Item = Type>) -> &[Value] {
        self.received.clear();
        for ty in types {
            let placeholder = self.placeholder(ty);
            self.received.push(placeholder);
        }
        &self.received
    }
}
