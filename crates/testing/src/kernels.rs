//! Random kernels: any graph of blocks, with only the types and operations that a shader has.

use fastrand::Rng;
use sheerleg_ir::{
    Access, Builder, FuncId, Interpreter, Label, Module, Narrow, Op, Signature, Stop, Trap, Type, Value, Variable,
};

use crate::Arithmetic;
use crate::values::random_datum;

/// Each invocation of a kernel keeps to this many bytes, at its id times this.
pub const INVOCATION_BYTES: usize = 64;
/// How many backward edges one call may take.
const FUEL: i32 = 12;

/// A module and its kernel, which takes the invocation's id. The kernel has `blocks` blocks that jump anywhere, and
/// may call a few small functions. Its float arithmetic is exact.
pub fn random_kernel(seed: u64, blocks: usize) -> (Module, FuncId) {
    let (mut rng, mut module) = (Rng::with_seed(seed), Module::new());
    let types = |rng: &mut Rng| {
        (0..rng.usize(..4)).map(|_| if rng.u8(..4) == 0 { Type::F32 } else { Type::I32 }).collect::<Vec<_>>()
    };
    for _ in 0..rng.usize(..3) {
        let signature = Signature::new(&[vec![Type::I32], types(&mut rng)].concat(), &types(&mut rng));
        add_function(&mut module, "helper", &signature, rng.usize(1..6), rng.fork());
    }
    let kernel = add_function(&mut module, "kernel", &Signature::new(&[Type::I32], &[]), blocks, rng);
    (module, kernel)
}

/// Interprets each invocation of a kernel in turn. Gives the memory, and each invocation's trap.
///
/// # Panics
/// If the kernel does something invalid.
pub fn interpret_kernel(
    module: &Module,
    kernel: FuncId,
    memory: &[u8],
    invocations: u32,
) -> (Vec<u8>, Vec<Option<Trap>>) {
    let mut interpreter = Interpreter::new(module);
    interpreter.memory = memory.to_vec();
    let run = |id: u32| match interpreter.call(kernel, &[id.into()]) {
        Ok(_) => None,
        Err(Stop::Trap(trap)) => Some(trap),
        Err(other) => panic!("{other}"),
    };
    let traps = (0..invocations).map(run).collect();
    (interpreter.memory, traps)
}

struct Writer<'m> {
    b: Builder,
    rng: Rng,
    module: &'m Module,
    signature: &'m Signature,
    base: Value,
    fuel: Variable,
    ints: Vec<Variable>,
    floats: Vec<Variable>,
    /// How unlikely a trap is in each block.
    trap_odds: usize,
}

fn add_function(module: &mut Module, name: &str, signature: &Signature, blocks: usize, mut rng: Rng) -> FuncId {
    let mut b = Builder::new(signature);
    let (size, fuel, zero) = (b.constant(INVOCATION_BYTES as u32), b.constant(FUEL), b.constant(0f32));
    let (base, fuel) = (b.mul(b.param(0), size), b.variable_with(fuel));
    let (mut ints, mut floats) = (Vec::new(), vec![b.variable_with(zero)]);
    for index in 0..rng.u32(2..6) {
        let first = if rng.u8(..4) == 0 { b.constant(0) } else { b.memory_load(Type::I32, base, 4 * index) };
        ints.push(b.variable_with(first));
    }
    for (index, &ty) in signature.params.iter().enumerate() {
        if ty == Type::F32 { &mut floats } else { &mut ints }.push(b.variable_with(b.param(index)));
    }
    let labels: Vec<_> = (0..=blocks).map(|_| b.label()).collect();
    b.jump(labels[0]);
    let mut writer = Writer { b, rng, module, signature, base, fuel, ints, floats, trap_odds: 10 * blocks + 20 };
    for index in 0..blocks {
        writer.b.bind(labels[index]);
        (0..writer.rng.usize(..4)).for_each(|_| writer.statement());
        writer.exit(&labels, index);
    }
    writer.b.bind(labels[blocks]);
    writer.leave();
    let body = writer.b.finish().expect("the function is well made");
    let id = module.declare(name, signature.clone());
    module.define(id, body).expect("its callees are declared");
    id
}

impl Writer<'_> {
    fn variable(&mut self, ty: Type) -> Variable {
        *self.rng.choice(if ty == Type::F32 { &self.floats } else { &self.ints }).expect("there are some")
    }

    fn get(&mut self, ty: Type) -> Value {
        let variable = self.variable(ty);
        self.b.get(variable)
    }

    fn set(&mut self, value: Value) {
        let variable = self.variable(self.b.type_of(value).expect("it is a value"));
        self.b.set(variable, value);
    }

    fn with(&mut self, op: Op, x: Value, constant: i32) -> Value {
        let constant = self.b.constant(constant);
        self.b.binary(op, x, constant)
    }

    fn int(&mut self, depth: u32) -> Value {
        match self.rng.u8(..if depth == 0 { 3 } else { 12 }) {
            0 => self.b.constant(random_datum(&mut self.rng, Type::I32)),
            1 | 2 => self.get(Type::I32),
            3 => {
                let (address, access) = self.place();
                self.b.memory_load(Type::I32, address, access)
            }
            4 => {
                let [condition, x, y] = [(); 3].map(|()| self.int(depth - 1));
                self.b.select(condition, x, y)
            }
            5 => {
                let op = self
                    .rng
                    .choice([Op::FAdd, Op::FSub, Op::FMul, Op::FMin, Op::FLt, Op::FNe])
                    .expect("there are some");
                let (x, y) = (self.get(Type::F32), self.get(Type::F32));
                let result = self.b.binary(op, x, y);
                if op.is_test() { result } else { self.b.trunc_sat_s(Type::I32, result) }
            }
            _ => {
                let all: Vec<_> = Arithmetic::all()
                    .iter()
                    .filter(|a| (a.from, a.to) == (Type::I32, Type::I32) && !a.op.is_native())
                    .collect();
                let (op, x) = (all[self.rng.usize(..all.len())].op, self.int(depth - 1));
                if op.arity() == Some(1) {
                    return self.b.unary(op, x);
                }
                let mut y = self.int(depth - 1);
                if op.is_required() && self.rng.usize(..self.trap_odds) > 2 {
                    y = self.with(Op::Or, y, 1);
                }
                self.b.binary(op, x, y)
            }
        }
    }

    fn place(&mut self) -> (Value, Access) {
        let (index, is_word) = (self.get(Type::I32), self.rng.u8(..4) > 0);
        let index = self.with(Op::And, index, if is_word { 28 } else { 31 });
        let narrow = self.rng.choice([None, Some(Narrow::U8), Some(Narrow::S8), Some(Narrow::U16), Some(Narrow::S16)]);
        let access = Access { narrow: narrow.flatten().filter(|_| !is_word), ..Access::at(4 * self.rng.u32(..4)) };
        (self.b.add(self.base, index), access)
    }

    fn statement(&mut self) {
        match self.rng.u8(..10) {
            0 => {
                let ((address, access), value) = (self.place(), self.int(1));
                self.b.memory_store(address, value, access);
            }
            1 => {
                let whole = self.int(1);
                let small = self.b.sext8(whole);
                let (float, quarter) = (self.b.convert_s(Type::F32, small), self.b.constant(0.25f32));
                let scaled = self.b.fmul(float, quarter);
                self.set(scaled);
            }
            2 => {
                let values: Vec<_> = self.ints.iter().map(|&variable| self.b.get(variable)).collect();
                self.ints.iter().cycle().skip(1).zip(values).for_each(|(&variable, value)| self.b.set(variable, value));
            }
            3 if !self.module.is_empty() => {
                let (module, callee) = (self.module, FuncId::new(self.rng.usize(..self.module.len())));
                let mut args: Vec<_> = module[callee].signature().params.iter().map(|&ty| self.get(ty)).collect();
                args[0] = self.b.param(0);
                self.b
                    .call(callee, module[callee].signature(), &args)
                    .to_vec()
                    .into_iter()
                    .for_each(|result| self.set(result));
            }
            _ if self.rng.usize(..self.trap_odds) == 0 => {
                let condition = self.condition();
                self.b.trap_if(condition, Trap::User(self.rng.u8(..)));
            }
            4 => {
                let value = self.int(0);
                self.set(value);
            }
            // Mixing in the old value keeps the invocations apart, and every step visible at the end.
            _ => {
                let (variable, value) = (self.variable(Type::I32), self.int(2));
                let old = self.b.get(variable);
                let old = self.with(Op::Rotl, old, 5);
                let new = self.b.add(old, value);
                self.b.set(variable, new);
            }
        }
    }

    fn condition(&mut self) -> Value {
        let (x, y, bit) = (self.get(Type::I32), self.get(Type::I32), 1 << self.rng.u32(..32));
        if self.rng.bool() { self.b.lt_u(x, y) } else { self.with(Op::And, x, bit) }
    }

    /// Every block may go on to the next, so all are reachable.
    fn exit(&mut self, labels: &[Label], index: usize) {
        let (next, reach) = (labels[index + 1], self.rng.choice([2, 4, labels.len()]).expect("there are some"));
        let near = index.saturating_sub(reach)..labels.len().min(index + 1 + reach);
        let targets: Vec<_> = (0..self.rng.usize(1..5)).map(|_| self.rng.usize(near.clone())).collect();
        // The test reads the fuel's old value.
        let may_jump = self.b.get(self.fuel);
        let may_jump = if targets.iter().any(|&target| target <= index) {
            let less = self.with(Op::Sub, may_jump, 1);
            self.b.set(self.fuel, less);
            self.with(Op::GtS, may_jump, 0)
        } else {
            self.b.constant(1)
        };
        let (cases, kind): (Vec<_>, _) =
            (targets.into_iter().map(|target| labels[target]).collect(), self.rng.u8(..12));
        let choice = if kind < 3 { self.get(Type::I32) } else { self.condition() };
        match kind {
            0..3 => {
                let (index, beyond) = (self.with(Op::RemU, choice, cases.len() as i32 + 1), self.b.constant(-1));
                let index = self.b.select(may_jump, index, beyond);
                self.b.switch(index, &cases, next);
            }
            3 => {
                let early = self.b.label();
                self.b.branch(choice, early, next);
                self.b.bind(early);
                self.leave();
            }
            4 => self.b.jump(next),
            _ => {
                let zero = self.b.constant(0);
                let condition = self.b.select(may_jump, choice, zero);
                self.b.branch(condition, cases[0], next);
            }
        }
    }

    fn leave(&mut self) {
        for (variable, offset) in self.ints.iter().zip((24..).step_by(4)) {
            let value = self.b.get(*variable);
            self.b.memory_store(self.base, value, offset);
        }
        let results: Vec<_> = self.signature.results.iter().map(|&ty| self.get(ty)).collect();
        self.b.ret(&results);
    }
}
