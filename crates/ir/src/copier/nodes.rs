//! Hands one node to the builder, with the copies of its operands.

use super::{Copier, Dominance, Replica};
use crate::{
    Block, BuildErrorKind, Builder, Edge, FrameState, Function, Label, Node, Op, StackSlot, StateVariable, Value,
    Variable,
};

impl Copier {
    #[inline]
    fn follow(&mut self, original: Value, copy: Value) -> Value {
        if let Some(followed) = &mut self.followed {
            followed.push((original, copy));
        }
        copy
    }

    #[inline]
    pub(super) fn define(&mut self, value: Value, copy: Value, builder: &mut Builder) {
        self.copies[value] = self.follow(value, copy);
        match self.carriers[value] {
            Variable::NONE => {}
            carrier if builder.holds_state(carrier) => builder.set_state(StateVariable(carrier), FrameState(copy)),
            carrier => builder.set(carrier, copy),
        }
    }

    #[inline]
    pub(super) fn operand(&mut self, source: &Function, block: Block, value: Value, builder: &mut Builder) -> Value {
        self.check_dominance(source, block, value, builder);
        if self.carriers[value] != Variable::NONE && source.home(value) != Some(block) {
            let carrier = self.carriers[value];
            let copy = if source[value].is_state() {
                if self.dominance == Dominance::Trusted && builder.has_lost_state(carrier) {
                    builder.fail(BuildErrorKind::Limit, "a frame state cannot be carried around a loop".into());
                }
                builder.get_state(StateVariable(carrier)).0
            } else {
                builder.get(carrier)
            };
            return self.follow(value, copy);
        }
        if self.copies[value] == Value::NONE {
            let node = &source[value];
            self.copies[value] = match source.constant(value) {
                Some(constant) => builder.constant(constant),
                None if node.op == Op::StackAddress => {
                    let (slot, inside) = node.slot();
                    builder.stack_address(StackSlot::new(self.first_slot.index() + slot.index()), inside)
                }
                None if node.op == Op::FunctionAddress => builder.function_address(node.callee()),
                // Its block turned out to be unreachable, and so will this one.
                None => builder.constant(crate::Datum::new(node.ty, 0)),
            };
        }
        self.copies[value]
    }

    fn copy_operands(&mut self, source: &Function, block: Block, user: Value, builder: &mut Builder) {
        self.args.clear();
        for &value in source.operands(user) {
            let copy = self.operand(source, block, value, builder);
            self.args.push(copy);
        }
    }

    pub(super) fn copy_node(&mut self, source: &Function, block: Block, value: Value, builder: &mut Builder) {
        let node = &source[value];
        if let Some(expand) = self.expansion.filter(|_| node.op.is_native()) {
            self.copy_operands(source, block, value, builder);
            if let Some(copy) = expand(builder, node, &self.args) {
                return self.define(value, copy, builder);
            }
        }
        // The two commonest kinds need no list of operands.
        if node.op == Op::GetVariable && !node.is_state() {
            let copy = builder.get(Variable::new(node.number() as usize));
            return self.define(value, copy, builder);
        } else if node.op.is_arithmetic() && node.op.arity() == Some(2) {
            let (x, y) =
                (self.operand(source, block, node.x(), builder), self.operand(source, block, node.y(), builder));
            let copy = builder.binary(node.op, x, y);
            return self.define(value, copy, builder);
        }
        self.copy_operands(source, block, value, builder);
        if let Some(copy) = self.build(source, value, builder) {
            self.define(value, copy, builder);
        }
    }

    /// Builds a node on the operands in `args`, and gives its value if it has one. A call defines its own results.
    #[inline]
    pub(super) fn build(&mut self, source: &Function, value: Value, builder: &mut Builder) -> Option<Value> {
        let node = &source[value];
        let is_speculative =
            node.op.is_speculative() || node.is_state() || node.op == Op::SetVariable && source[node.x()].is_state();
        match (node.op, self.args.as_slice()) {
            _ if is_speculative => return self.copy_speculation(source, value, builder),
            (Op::Store | Op::MemoryStore, &[address, x]) => builder.write(node.op, address, x, node.access()),
            (Op::Call | Op::CallIndirect | Op::Intrinsic, _) => self.copy_call(source, value, builder),
            (Op::Result, _) => {}
            (Op::TrapIf, &[condition]) => builder.trap_if(condition, node.trap()),
            (Op::SetVariable, &[x]) => builder.set(Variable::new(node.number() as usize), x),
            (Op::SetPinned, &[x]) => builder.set_pinned(node.pinned(), x),
            (Op::ProbeStack, _) => builder.probe_stack(node.number()),
            (Op::Fence, _) => builder.fence(),
            (op, &[to, what]) if op.is_bulk() => {
                builder.short_bulk(op, [to, what], node.byte_count(), node.access().class)
            }
            _ => return Some(self.compute(node, builder)),
        }
        None
    }

    /// Builds a node that has a result.
    #[inline]
    fn compute(&self, node: &Node, builder: &mut Builder) -> Value {
        match (node.op, self.args.as_slice()) {
            (Op::Select, &[condition, x, y]) => builder.select(condition, x, y),
            (Op::Load | Op::MemoryLoad, &[address]) => builder.read(node.op, node.ty, address, node.access()),
            (Op::VectorUnary | Op::VectorBinary | Op::VectorTernary, operands) => {
                builder.vector(node.shaped(), operands)
            }
            (Op::FrameToken, _) => {
                if self.return_to.is_some() {
                    let message = "a function that uses `frame_token` cannot be inlined";
                    builder.fail(BuildErrorKind::Control, message.into());
                }
                builder.frame_token()
            }
            (Op::Fma, &[x, y, z]) => builder.fma(x, y, z),
            (Op::DataAddress, _) => builder.data_address(node.data()),
            (Op::GetPinned, _) => builder.get_pinned(node.pinned()),
            (op, operands) if op.is_atomic() => builder.atomic(op, node.ty, operands, node.narrow()),
            (op, &[x]) => builder.convert(op, node.ty, x),
            (op, &[x, y]) => builder.binary(op, x, y),
            (op, _) => unreachable!("`{}` is not in a block's body", op.name()),
        }
    }

    fn copy_call(&mut self, source: &Function, call: Value, builder: &mut Builder) {
        let node = &source[call];
        let address = self.args.pop_if(|_| matches!(node.op, Op::CallIndirect | Op::TailCallIndirect));
        let signature = &mut self.signature;
        signature.convention = node.convention();
        signature.params.clear();
        signature.params.extend(source.operands(call)[..self.args.len()].iter().map(|&arg| source[arg].ty));
        signature.results.clear();
        signature.results.extend(source.result_types(call));
        let stays_last = node.op.is_tail_call() && self.return_to.is_none();
        let results = match address {
            Some(address) if stays_last => return builder.tail_call_indirect(address, signature, &self.args),
            None if stays_last => return builder.tail_call(node.callee(), signature, &self.args),
            Some(address) => builder.call_indirect_with(address, signature, &self.args, node.call_effect()),
            None if node.op == Op::Intrinsic => builder.intrinsic(node.intrinsic(), &self.args, &signature.results),
            None => builder.call_with(node.callee(), signature, &self.args, node.call_effect()),
        };
        self.args.clear();
        self.args.extend_from_slice(results);
        for (index, result) in source.results(call).enumerate() {
            self.define(result, self.args[index], builder);
        }
    }

    pub(super) fn copy_terminator(
        &mut self,
        source: &Function,
        value: Value,
        exits: &[(Edge, Replica)],
        builder: &mut Builder,
    ) {
        let (node, block) = (&source[value], source.homes[value]);
        self.copy_operands(source, block, value, builder);
        if node.op.is_tail_call() {
            // When inlined, it becomes a plain call and a return.
            self.copy_call(source, value, builder);
            return self.return_to.into_iter().for_each(|done| builder.jump(done.with(&self.args)));
        }
        for &(edge, to) in exits {
            let start = self.args.len() as u32;
            for (_, arg) in source.arguments(edge) {
                let copy = self.operand(source, block, arg, builder);
                self.args.push(copy);
            }
            self.arg_ranges[self.labels[to]] = (start, self.args.len() as u32);
        }
        let args = |label: Label| &self.args[self.arg_ranges[label].0 as usize..self.arg_ranges[label].1 as usize];
        let label = |exit: usize| self.labels[exits[exit].1];
        let target = |exit: usize| label(exit).with(args(label(exit)));
        match node.op {
            Op::Return => match self.return_to {
                Some(done) => builder.jump(done.with(&self.args)),
                None => builder.ret(&self.args),
            },
            Op::Trap => builder.trap(node.trap()),
            _ if exits.len() == 1 => builder.jump(target(0)),
            Op::Branch => builder.fork(self.args[0], target(0), target(1), node.hint()),
            _ => {
                self.cases.clear();
                self.cases.extend(source.cases(value).iter().map(|&exit| label(exit as usize)));
                let (default, cases) = self.cases.split_last().expect("a switch has a default");
                builder.switch_with(self.args[0], cases, *default, args);
            }
        }
    }
}
