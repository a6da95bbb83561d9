//! Calls.

use super::Builder;
use crate::reduce::Reducer;
use crate::{BuildErrorKind, CallEffect, Convention, FuncId, Intrinsic, Node, Op, Signature, Type, Value};

impl Builder {
    /// Calls a function that has this signature, and gives its results.
    #[track_caller]
    pub fn call(&mut self, callee: FuncId, signature: &Signature, args: &[Value]) -> &[Value] {
        self.call_with(callee, signature, args, CallEffect::default())
    }

    /// A [`call`](Builder::call) with a promise of what the callee does, so that loads and checks can outlast it.
    #[track_caller]
    pub fn call_with(&mut self, callee: FuncId, signature: &Signature, args: &[Value], effect: CallEffect) -> &[Value] {
        self.enter();
        let call = self.append_list(Op::Call, args).with_number(callee.index() as u32);
        self.append_call(call, signature, args, effect)
    }

    /// Calls the code at an `i64` address, which must have this signature, and gives its results.
    #[track_caller]
    pub fn call_indirect(&mut self, address: Value, signature: &Signature, args: &[Value]) -> &[Value] {
        self.call_indirect_with(address, signature, args, CallEffect::default())
    }

    /// A [`call_indirect`](Builder::call_indirect) with a promise of what the callee does.
    #[track_caller]
    pub fn call_indirect_with(
        &mut self,
        address: Value,
        signature: &Signature,
        args: &[Value],
        effect: CallEffect,
    ) -> &[Value] {
        self.enter();
        let call = self.indirect(Op::CallIndirect, address, args);
        self.append_call(call, signature, args, effect)
    }

    /// Ends the function by calling another in its place, so a chain of such calls takes no more stack than its
    /// largest member. Both have [`Convention::Fast`] and the same results. The stack slots end before the call.
    #[track_caller]
    pub fn tail_call(&mut self, callee: FuncId, signature: &Signature, args: &[Value]) {
        self.enter();
        let call = self.append_list(Op::TailCall, args).with_number(callee.index() as u32);
        self.append_tail_call(call, signature, args);
    }

    /// A [`tail_call`](Builder::tail_call) to the code at an `i64` address, which must have this signature.
    #[track_caller]
    pub fn tail_call_indirect(&mut self, address: Value, signature: &Signature, args: &[Value]) {
        self.enter();
        let call = self.indirect(Op::TailCallIndirect, address, args);
        self.append_tail_call(call, signature, args);
    }

    /// An `i64`, neither 0 nor -1, that no other call in progress has. A tail call passes it on, so a function can
    /// tell whether it will return to where another would have.
    #[track_caller]
    pub fn frame_token(&mut self) -> Value {
        self.enter();
        self.read_in_place(Node::new(Op::FrameToken, Type::I64, []))
    }

    /// An operation of the client's own, which stays in place until a back end that the client steers writes it.
    /// Gives its results.
    #[track_caller]
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value], results: &[Type]) -> &[Value] {
        self.enter();
        operands.iter().for_each(|&operand| _ = self.operand(self.accept(operand)));
        if !self.is_open() {
            self.receive_placeholders(results.iter().copied());
            return self.issue_received();
        }
        let node = self.append_list(Op::Intrinsic, operands);
        self.reduce(intrinsic.pack(node), Reducer::effect);
        self.append_results(results)
    }

    /// The address of a function, as an `i64`. It may be used in any block.
    pub fn function_address(&mut self, function: FuncId) -> Value {
        let address = self.number(Node::new(Op::FunctionAddress, Type::I64, []).with_number(function.index() as u32));
        self.issue(address)
    }

    #[inline]
    fn indirect(&mut self, op: Op, address: Value, args: &[Value]) -> Node {
        let address = self.expect(address, Type::I64, "the callee's address");
        let mut call = self.append_list(op, args);
        self.out.function.pool.push(address);
        call.args[1] = Value::new(args.len() + 1);
        call
    }

    fn append_tail_call(&mut self, call: Node, signature: &Signature, args: &[Value]) {
        self.expect_all(args, &signature.params, "the arguments");
        let own = &self.out.function.signature;
        if [own.convention, signature.convention] != [Convention::Fast; 2] || own.results != signature.results {
            let rule = "both must be `fast`, with the same results";
            self.fail(BuildErrorKind::Type, format!("{own} cannot make a tail call to {signature}: {rule}"));
        }
        self.is_open();
        self.close_block(call.with_detail(signature.convention as u16));
    }

    fn append_call(&mut self, call: Node, signature: &Signature, args: &[Value], effect: CallEffect) -> &[Value] {
        self.expect_all(args, &signature.params, "the arguments");
        if !self.is_open() || signature.results.len() > 1 && !self.has_room(signature.results.len()) {
            self.receive_placeholders(signature.results.iter().copied());
            return self.issue_received();
        }
        let call = call.with_detail(effect.pack(signature.convention));
        if call.written_class().is_none()
            && let Some(earlier) = self.out.equal_call(&call, &signature.results)
        {
            self.received.clear();
            self.received.extend(self.out.function.results(earlier));
            return self.issue_received();
        }
        self.reduce(call, Reducer::effect);
        self.append_results(&signature.results)
    }

    #[inline]
    fn append_results(&mut self, types: &[Type]) -> &[Value] {
        self.received.clear();
        for (index, &ty) in types.iter().enumerate() {
            let result = self.append(Node::new(Op::Result, ty, []).with_number(index as u32));
            self.received.push(result);
        }
        self.issue_received()
    }

    pub(super) fn receive_placeholders(&mut self, types: impl Iterator<Item = Type>) {
        self.received.clear();
        for ty in types {
            let placeholder = self.placeholder(ty);
            self.received.push(placeholder);
        }
    }
}
