//! Feeds a program to the builder, one call for each piece of it.

use std::error::Error;

use fastrand::Rng;
use sheerleg_ir::{
    Access, AliasClass, BuildError, Builder, Data, DataId, FuncId, Function, Label, Module, Narrow, Op, Order, Pinned,
    StateVariable, Type, Value, Variable,
};

use crate::program::{Block, Callee, Exit, Expr, Routine, Statement};
use crate::resume::Arrival;
use crate::{DISPLACEMENT, Program};

impl Program {
    /// The program's module and its entry. With [`Order::Any`] the blocks are filled in a shuffled order, as they
    /// always are in a function that may be irreducible.
    pub fn build(&self, order: Order) -> Result<(Module, FuncId), Box<dyn Error>> {
        let (mut module, mut builder) = (Module::new(), Builder::default());
        if self.has_data {
            let id = module.declare_data("bytes");
            module.define_data(id, Data::new(Vec::from_iter(0..=u8::MAX)))?;
        }
        for routine in &self.routines {
            let id = module.declare(&routine.name, routine.signature.clone());
            if !routine.blocks.is_empty() {
                let order = if routine.may_be_irreducible { Order::Any } else { order };
                builder.start(&routine.signature, order);
                Emitter::new(self, &module, id.index(), &mut builder).blocks(routine, order);
                module.define(id, builder.finish()?)?;
            }
        }
        Ok((module, FuncId::new(self.routines.len() - 1)))
    }

    /// The function that takes the values of an arrival, and goes on from there.
    pub(crate) fn build_from(&self, module: &Module, arrival: &Arrival) -> Result<Function, BuildError> {
        let routine = self.routines.last().expect("a program has an entry");
        let mut builder = Builder::new(&routine.signature);
        let mut emitter = Emitter::new(self, module, self.routines.len() - 1, &mut builder);
        emitter.blocks(routine, Order::Any);
        let types: Vec<_> =
            arrival.passed.iter().chain(arrival.variables.iter().flatten()).map(|value| value.ty()).collect();
        let entry = emitter.b.label_with(&types);
        let mut passed = emitter.b.bind(entry).to_vec();
        let variables: Vec<_> =
            (0..routine.variables.len()).filter(|&index| arrival.variables[index].is_some()).collect();
        emitter.set_all(&variables, passed.split_off(arrival.passed.len()));
        emitter.b.jump(emitter.labels[arrival.block].with(&passed));
        builder.finish_at(entry)
    }
}

struct Emitter<'a> {
    program: &'a Program,
    /// The earlier functions.
    module: &'a Module,
    b: &'a mut Builder,
    variables: Vec<Variable>,
    slots: Vec<Value>,
    labels: Vec<Label>,
    function: usize,
    states: Vec<StateVariable>,
}

impl<'a> Emitter<'a> {
    fn new(program: &'a Program, module: &'a Module, function: usize, b: &'a mut Builder) -> Self {
        let routine = &program.routines[function];
        // The builder treats its first variables differently. A routine gets only those, only others, or both kinds.
        let unused =
            [0, Builder::EAGER_VARIABLES, Builder::EAGER_VARIABLES.saturating_sub(routine.variables.len() / 2)];
        (0..unused[routine.blocks.len() % 3]).for_each(|_| _ = b.variable(Type::I32));
        let declare = |(index, &ty)| b.variable(if routine.references.contains(&index) { Type::Ref } else { ty });
        let variables = routine.variables.iter().enumerate().map(declare).collect();
        let states = (0..routine.state_count).map(|_| b.state_variable()).collect();
        let slots = routine.slots.iter().map(|&bytes| b.stack_slot(bytes)).collect();
        let label = |block: &Block| {
            let label = b.label_with(&block.params.iter().map(|&param| routine.variables[param]).collect::<Vec<_>>());
            if block.cold {
                b.mark_cold(label);
            }
            label
        };
        let labels = routine.blocks.iter().map(label).collect();
        Emitter { program, module, b, variables, slots, labels, function, states }
    }

    fn blocks(&mut self, routine: &Routine, order: Order) {
        let mut sequence = routine.order.clone();
        if order == Order::Any {
            Rng::with_seed(sequence.len() as u64).shuffle(&mut sequence[1..]);
        }
        for (position, &index) in sequence.iter().enumerate() {
            let (block, label) = (&routine.blocks[index], self.labels[index]);
            let later = sequence[position..].iter().map(|&later| &routine.blocks[later]);
            let latch = later.clone().rposition(|later| later.exit.edges().iter().any(|edge| edge.block == index));
            let received = match latch {
                _ if position == 0 => (0..block.params.len()).map(|index| self.b.param(index)).collect(),
                Some(latch) if order == Order::Promised => {
                    let assigned: Vec<_> =
                        later.take(latch + 1).flat_map(assigned).map(|v| self.variables[v]).collect();
                    self.b.bind_loop(label, &assigned).to_vec()
                }
                _ => self.b.bind(label).to_vec(),
            };
            self.set_all(&block.params, received);
            for (number, statement) in block.statements.iter().enumerate() {
                self.mark(index, number);
                self.statement(statement);
            }
            self.mark(index, block.statements.len());
            self.exit(&block.exit);
        }
    }

    fn mark(&mut self, block: usize, statement: usize) {
        if self.program.has_positions {
            self.b.set_position((1000 * block + statement) as u32);
        }
    }

    fn set_all(&mut self, variables: &[usize], values: Vec<Value>) {
        variables.iter().zip(values).for_each(|(&variable, value)| self.set(variable, value));
    }

    fn is_reference(&self, variable: usize) -> bool {
        self.program.routines[self.function].references.contains(&variable)
    }

    fn displacement(&mut self) -> Value {
        let address = self.b.constant(DISPLACEMENT as u32);
        self.b.memory_load(Type::I64, address, 0)
    }

    fn set(&mut self, variable: usize, mut value: Value) {
        if self.is_reference(variable) && self.b.type_of(value) == Some(Type::I64) {
            let displacement = self.displacement();
            let address = self.b.add(value, displacement);
            value = self.b.reference_at(address);
        }
        self.b.set(self.variables[variable], value);
    }

    /// Like `value`, but a reference stays one.
    fn kept(&mut self, expr: &Expr) -> Value {
        if let Expr::Get(variable) = expr { self.b.get(self.variables[*variable]) } else { self.value(expr) }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(variable, expr) => {
                let value = if self.is_reference(*variable) { self.kept(expr) } else { self.value(expr) };
                self.set(*variable, value);
            }
            Statement::Store(place, _, expr) => {
                let (address, value) = (self.value(&place.address), self.value(expr));
                match place.is_raw {
                    true => self.b.store(address, value, place.access),
                    false => self.b.memory_store(address, value, place.access),
                }
            }
            Statement::Call { callee: Callee::Direct(callee), args, results } => {
                let args = self.values(args);
                let values =
                    self.b.call(FuncId::new(*callee), &self.program.routines[*callee].signature, &args).to_vec();
                self.set_all(results, values);
            }
            Statement::Call { callee: Callee::Promised(callee, effect), args, results } => {
                let (args, signature) = (self.values(args), &self.program.routines[*callee].signature);
                let values = self.b.call_with(FuncId::new(*callee), signature, &args, *effect).to_vec();
                self.set_all(results, values);
            }
            Statement::Call { callee: Callee::Inlined(callee), args, results } => {
                let (args, body) = (self.values(args), self.module[FuncId::new(*callee)].body());
                let values = self.b.inline(body.expect("no import is inlined"), &args).to_vec();
                self.set_all(results, values);
            }
            Statement::Call { callee: Callee::Indirect(address, signature), args, results } => {
                let (address, args) = (self.value(address), self.values(args));
                let values = self.b.call_indirect(address, signature, &args).to_vec();
                self.set_all(results, values);
            }
            Statement::TrapIf(condition, trap) => {
                let condition = self.value(condition);
                self.b.trap_if(condition, *trap);
            }
            Statement::SetContext(expr) => {
                let value = self.value(expr);
                self.b.set_pinned(Pinned::Context, value);
            }
            Statement::Atomic { op, ty, operands, narrow, old } => {
                let operands = self.values(operands);
                let value = self.b.atomic(*op, *ty, &operands, *narrow);
                self.set_all(old.as_slice(), vec![value]);
            }
            Statement::Bulk(op, operands, class) => {
                let [to, what, size] = operands.each_ref().map(|expr| self.value(expr));
                match op {
                    Op::CopyBytes => self.b.copy_bytes(to, what, size, *class),
                    Op::FillBytes => self.b.fill_bytes(to, what, size, *class),
                    Op::MemoryCopy => self.b.memory_copy(to, what, size, *class),
                    _ => self.b.memory_fill(to, what, size, *class),
                }
            }
            Statement::CompareBytes { operands, is_ordered, result } => {
                let [x, y, size] = operands.each_ref().map(|expr| self.value(expr));
                let value = match (self.b.type_of(size), is_ordered) {
                    (Some(Type::I64), true) => self.b.compare_bytes(x, y, size, AliasClass::ANY),
                    (Some(Type::I64), false) => self.b.equal_bytes(x, y, size, AliasClass::ANY),
                    (_, true) => self.b.memory_compare(x, y, size, AliasClass::ANY),
                    (_, false) => self.b.memory_equal(x, y, size, AliasClass::ANY),
                };
                self.set(*result, value);
            }
            Statement::Fence => self.b.fence(),
            Statement::ProbeStack(bytes) => self.b.probe_stack(*bytes),
            Statement::State(state) => {
                // A slot has one type in every state that may be merged.
                let is_rewritten = self.program.routines[self.function]
                    .blocks
                    .iter()
                    .flat_map(|block| &block.statements)
                    .filter(|other| matches!(other, Statement::State(other) if other.index == state.index))
                    .count()
                    > 1;
                let values: Vec<_> = state
                    .values
                    .iter()
                    .map(|expr| if is_rewritten { self.value(expr) } else { self.kept(expr) })
                    .collect();
                let parent = state.parent.map(|parent| self.b.get_state(self.states[parent]));
                let made = self.b.frame_state(self.function as u32, state.index as u32, &values, parent);
                self.b.set_state(self.states[state.index], made);
            }
            Statement::Guard(condition, state, reason) => {
                let (condition, state) = (self.value(condition), self.b.get_state(self.states[*state]));
                self.b.guard(condition, state, *reason);
            }
            Statement::Checked { op, operands, state, reason, result } => {
                let ([x, y], state) =
                    (operands.each_ref().map(|expr| self.value(expr)), self.b.get_state(self.states[*state]));
                let value = match op {
                    Op::CheckedAdd => self.b.checked_add(x, y, state, *reason),
                    Op::CheckedSub => self.b.checked_sub(x, y, state, *reason),
                    _ => self.b.checked_mul(x, y, state, *reason),
                };
                self.set(*result, value);
            }
        }
    }

    fn exit(&mut self, exit: &Exit) {
        let operands = match exit {
            Exit::Branch(operand, _) | Exit::Switch(operand, ..) => vec![self.value(operand)],
            Exit::Return(results) => self.values(results),
            Exit::TailCall(Callee::Direct(_) | Callee::Inlined(_) | Callee::Promised(..), args) => self.values(args),
            Exit::TailCall(Callee::Indirect(address, _), args) => {
                [vec![self.value(address)], self.values(args)].concat()
            }
            Exit::Jump(_) | Exit::Trap(_) => Vec::new(),
        };
        let edges: Vec<_> =
            exit.edges().iter().map(|edge| (self.labels[edge.block], self.values(&edge.args))).collect();
        let target = |index: usize| edges[index].0.with(&edges[index].1);
        match exit {
            Exit::Jump(_) => self.b.jump(target(0)),
            Exit::Branch(_, [edge, _]) if edge.block % 5 == 0 => {
                self.b.branch_hinted(operands[0], target(0), target(1), edge.block % 2 == 0)
            }
            Exit::Branch(..) => self.b.branch(operands[0], target(0), target(1)),
            Exit::Switch(_, _, cases) => {
                let mut labels: Vec<_> = cases.iter().map(|&case| edges[case].0).collect();
                let default = labels.pop().expect("a switch has a default");
                let args = |label| edges.iter().find(|edge| edge.0 == label).map_or(&[][..], |edge| &edge.1);
                self.b.switch_with(operands[0], &labels, default, args);
            }
            Exit::Return(_) => self.b.ret(&operands),
            Exit::TailCall(Callee::Direct(callee) | Callee::Inlined(callee) | Callee::Promised(callee, _), _) => {
                self.b.tail_call(FuncId::new(*callee), &self.program.routines[*callee].signature, &operands);
            }
            Exit::TailCall(Callee::Indirect(_, signature), _) => {
                self.b.tail_call_indirect(operands[0], signature, &operands[1..])
            }
            Exit::Trap(trap) => self.b.trap(*trap),
        }
    }

    fn values(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn value(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Const(datum) => self.b.constant(*datum),
            Expr::Get(variable) if self.is_reference(*variable) => {
                let (reference, displacement) = (self.kept(expr), self.displacement());
                let address = self.b.address_of(reference);
                self.b.sub(address, displacement)
            }
            Expr::Get(variable) => self.b.get(self.variables[*variable]),
            Expr::Unary(op, to, x) => {
                let x = self.value(x);
                self.b.convert(*op, *to, x)
            }
            Expr::Binary(op, operands) => {
                let [x, y] = operands.each_ref().map(|operand| self.value(operand));
                self.b.binary(*op, x, y)
            }
            Expr::Fma(operands) => {
                let [x, y, z] = operands.each_ref().map(|operand| self.value(operand));
                self.b.fma(x, y, z)
            }
            Expr::Select(operands) => {
                let [condition, x, y] = operands.each_ref().map(|operand| self.value(operand));
                self.b.select(condition, x, y)
            }
            Expr::Vector(shaped, operands) => {
                let operands = self.values(operands);
                self.b.vector(*shaped, &operands)
            }
            Expr::Load(ty, place) => match self.value(&place.address) {
                address if place.is_raw => self.b.load(*ty, address, place.access),
                address => self.b.memory_load(*ty, address, place.access),
            },
            Expr::DataByte(index) => {
                let address = self.b.data_address(DataId::new(0));
                self.b.load(Type::I32, address, Access { narrow: Some(Narrow::U8), ..Access::at((*index).into()) })
            }
            Expr::IsRetired => self.b.is_retired(),
            Expr::Late(x) => {
                let x = self.value(x);
                let Some(ty) = self.b.type_of(x) else { return x };
                let header = self.b.label_with(&[ty]);
                self.b.jump(header.with(&[x]));
                self.b.bind_loop(header, &[])[0]
            }
            Expr::Slot(slot) => self.slots[*slot],
            Expr::Function(routine) => self.b.function_address(FuncId::new(*routine)),
            Expr::Context => self.b.get_pinned(Pinned::Context),
        }
    }
}

fn assigned(block: &Block) -> impl Iterator<Item = usize> {
    let by_statements = block.statements.iter().flat_map(|statement| match statement {
        Statement::Set(variable, _)
        | Statement::Checked { result: variable, .. }
        | Statement::CompareBytes { result: variable, .. } => std::slice::from_ref(variable),
        Statement::Call { results, .. } => results,
        Statement::Atomic { old, .. } => old.as_slice(),
        _ => &[],
    });
    block.params.iter().chain(by_statements).copied()
}
