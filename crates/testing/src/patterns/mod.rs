//! Small programs in the shapes that the optimizer's passes and reducers look for.
//!
//! The entry fills three arrays, calls a kernel with pointers to them, and then shows what they hold. Nothing keeps a
//! kernel from running for ever or leaving its arrays: [`Program::try_evaluate`] tells which inputs it is good for.

mod callees;
mod choices;
mod loops;
mod memory;

use std::cell::RefCell;

use fastrand::Rng;
use sheerleg_ir::Type::{I32, I64};
use sheerleg_ir::{Access, Narrow, Op, Signature, Trap, Type};

use crate::Program;
use crate::outcome::{ENTRY_PARAMS, USED_BYTES};
use crate::program::{Block, Callee, Edge, Exit, Expr, Place, Routine, State, Statement, Var};

/// The size of each array. The kernel gets a pointer to its middle.
const ARRAY_BYTES: i64 = 512;
/// Where in memory the entry leaves the arrays.
const SHOWN_AT: u32 = 8192;
const TESTS: [Op; 10] = [Op::Eq, Op::Ne, Op::LtS, Op::LeS, Op::GtS, Op::GeS, Op::LtU, Op::LeU, Op::GtU, Op::GeU];

/// What a kernel is mostly made of. A fault tends to need several things of one kind to meet, which an even mixture
/// of everything seldom brings about (Groce and others, "Swarm testing", 2012).
#[derive(Clone, Copy, Default, PartialEq)]
enum Focus {
    #[default]
    Everything,
    /// Conditions that may imply each other.
    Facts,
    /// Accesses that overlap, with no loop.
    Overlaps,
    /// The same in a slot that does not escape.
    Fields,
    /// Loops over memory at addresses that do not change.
    Cells,
    /// Loops that check their counters where those wrap around.
    Counters,
    /// Loops with branches that may be removed.
    Choices,
    Calls,
}

impl Program {
    /// The program of a seed, made of what the optimizer rewrites.
    pub fn patterned(seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed);
        let mut routines = Vec::new();
        let mut promises = Vec::new();
        use Focus::*;
        let focus = [Everything, Everything, Facts, Overlaps, Fields, Cells, Cells, Counters, Counters, Choices, Calls];
        let focus = focus[rng.usize(..focus.len())];
        for _ in 0..if focus == Calls || matches!(focus, Everything | Cells) && rng.u8(..4) == 0 {
            rng.usize(1..5)
        } else {
            0
        } {
            let (routine, promise) = Writer::new(rng.fork()).callee(&routines, &promises);
            routines.push(routine);
            promises.push(promise);
        }
        let mut kernel = Writer { focus, promises, has_guards: rng.bool(), ..Writer::new(rng.fork()) };
        kernel.kernel();
        let args = std::mem::take(&mut kernel.args);
        routines.push(kernel.finish("kernel".into()));
        routines.push(Writer::new(rng.fork()).entry(routines.len() - 1, args));
        Program { routines, has_data: false, has_positions: false }
    }
}

/// Writes one function.
#[derive(Default)]
struct Writer {
    rng: RefCell<Rng>,
    focus: Focus,
    routine: Routine,
    current: usize,
    /// What the entry passes for each parameter.
    args: Vec<Expr>,
    has_guards: bool,
    /// The state variables that have a state here.
    states: Vec<usize>,
    /// What may be promised of each callee.
    promises: Vec<callees::Promise>,
    /// An `i32` and an `i64` that gather all that is computed.
    sums: [Var; 2],
    /// Two of each type that never change, and lie near the anchor of their type.
    subjects: [[Var; 2]; 2],
    anchors: [i64; 2],
    favourite_type: Type,
    /// The tests of them so far.
    relations: RefCell<Vec<Expr>>,
    memory: memory::Objects,
    /// The loops around the open block, innermost last.
    loops: Vec<loops::Counter>,
}

impl Writer {
    fn new(rng: Rng) -> Self {
        let mut writer = Writer { rng: rng.into(), ..Writer::default() };
        let first = writer.block();
        writer.open(first);
        writer
    }

    fn finish(mut self, name: String) -> Routine {
        let params: Vec<_> = self.routine.blocks[0].params.iter().map(|&it| self.routine.variables[it]).collect();
        self.routine.signature = Signature::new(&params, &[I64]);
        Routine { name, ..self.routine }
    }

    fn kernel(&mut self) {
        self.favourite_type = self.int_type();
        self.declare_objects();
        for ty in [I32, I64] {
            let anchor = self.extreme(ty);
            self.anchors[ty as usize] = anchor;
            self.sums[ty as usize] = self.argument(ty, self.input(ty, None));
            self.subjects[ty as usize] =
                [(); 2].map(|()| self.argument(ty, self.noise(ty, 7).with(Op::Add, ty, anchor.wrapping_sub(3))));
        }
        if self.has_guards {
            self.state();
        }
        let has_loops = match self.focus {
            Focus::Facts | Focus::Overlaps => false,
            Focus::Cells | Focus::Counters | Focus::Choices => true,
            Focus::Everything | Focus::Fields | Focus::Calls => !self.one_in(3),
        };
        for index in 0..if has_loops { self.between(1, 2) } else { self.between(3, 9) } {
            if has_loops && (index == 0 || self.one_in(2)) { self.counted_loop() } else { self.item(2) }
        }
        self.show_own_slot();
        self.ret();
    }

    fn entry(mut self, kernel: usize, args: Vec<Expr>) -> Routine {
        ENTRY_PARAMS.into_iter().for_each(|ty| _ = self.parameter(ty));
        self.routine.slots = vec![ARRAY_BYTES as u32; 3];
        let result = self.variable(I64);
        self.move_arrays(true);
        self.push(Statement::Call { callee: Callee::Direct(kernel), args, results: vec![result] });
        self.move_arrays(false);
        self.close(Exit::Return(vec![Expr::Get(result)]));
        self.finish("entry".into())
    }

    /// Fills the arrays from the start of memory, or else copies them to where they are shown.
    fn move_arrays(&mut self, is_filling: bool) {
        let (at, again, done) = (self.variable_with(I32, Expr::int(I32, 0)), self.block(), self.block());
        self.enter(again);
        for slot in 0..3 {
            let address = Expr::Slot(slot).binary(Op::Add, Expr::Get(at).unary(Op::ExtendU, I64));
            let array = Place { is_raw: true, address, access: Access::default() };
            let start = slot as u32 * ARRAY_BYTES as u32 + if is_filling { 0 } else { SHOWN_AT };
            let memory = Place { is_raw: false, address: Expr::Get(at), access: Access::at(start) };
            let (to, from) = if is_filling { (array, memory) } else { (memory, array) };
            self.push(Statement::Store(to, Type::V128, Expr::Load(Type::V128, from.into())));
        }
        self.set(at, Expr::Get(at).with(Op::Add, I32, 16));
        self.branch(Expr::Get(at).with(Op::LtU, I32, ARRAY_BYTES), again, done);
        self.open(done);
    }

    /// Writes a statement, or a construct that is at most so deep.
    fn item(&mut self, depth: u32) {
        let kind = match self.focus {
            _ if self.one_in(8) => self.between(0, 15),
            Focus::Facts => self.pick(&[6, 11, 12, 12, 16, 16]),
            Focus::Overlaps | Focus::Fields | Focus::Cells | Focus::Calls => self.pick(&[0, 0, 0, 0, 0, 0, 0, 11, 12]),
            Focus::Counters => self.pick(&[6, 9, 9, 9]),
            Focus::Choices => self.pick(&[0, 6, 12, 12, 12]),
            Focus::Everything => self.between(0, 16),
        };
        match kind {
            _ if !self.promises.is_empty() && self.one_in(3) => self.call(),
            16 => self.absorb(I32, self.condition().select(Expr::int(I32, 3), Expr::int(I32, 5))),
            0..6 => self.touch_memory(),
            6..9 => self.reduce(),
            9 | 10 if !self.loops.is_empty() => self.check_counter(),
            9 | 11 => self.check_subjects(),
            15 if self.loops.len() == 1 && depth > 0 && self.one_in(2) => self.counted_loop(),
            _ if depth > 0 => self.choice(depth - 1),
            _ => self.reduce(),
        }
    }

    /// Combines a value with one of the sums.
    fn reduce(&mut self) {
        use Op::*;
        let (ty, op) = (self.int_type(), self.pick(&[Add, Add, Add, Xor, Sub, Mul, Or, And, MinS, MaxS, MinU, MaxU]));
        let (sum, mut value) = (self.sums[ty as usize], self.value(ty, 2));
        if op == Mul {
            value = value.with(Or, ty, 1);
        }
        let (sum_so_far, is_swapped) = (Expr::Get(sum), self.one_in(4));
        self.set(sum, if is_swapped { value.binary(op, sum_so_far) } else { sum_so_far.binary(op, value) });
    }

    /// Combines a value with a sum in a way that shows its place in the order too.
    fn absorb(&mut self, ty: Type, value: Expr) {
        let sum = self.sums[ty as usize];
        self.set(sum, Expr::Get(sum).with(Op::Rotl, ty, 5).binary(Op::Add, value));
    }

    fn value(&self, ty: Type, depth: u32) -> Expr {
        match self.between(0, if depth == 0 { 6 } else { 11 }) {
            0..3 if !self.loops.is_empty() => self.derived(&self.pick(&self.loops), ty),
            0..4 => self.subject(ty),
            4 => Expr::Get(self.sums[ty as usize]),
            5 | 6 => Expr::int(ty, self.between(-3, 300)),
            7..10 if !matches!(self.focus, Focus::Counters | Focus::Facts) => self.load(ty),
            _ => {
                let (op, [x, y]) =
                    (self.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Shl]), [(); 2].map(|()| self.value(ty, depth - 1)));
                let forward = x.clone().binary(op, y.clone());
                if self.one_in(2) { forward } else { forward.with(Op::Rotl, ty, 1).binary(Op::Xor, y.binary(op, x)) }
            }
        }
    }

    fn subject(&self, ty: Type) -> Expr {
        Expr::Get(self.pick(&self.subjects[ty as usize]))
    }

    /// A number at which integers of a type, or their lower halves, wrap around.
    fn extreme(&self, ty: Type) -> i64 {
        if self.focus == Focus::Counters {
            return self.pick(&[0, 1 << (ty.bits() - 1), 1 << (ty.bits() - 1), 1 << 31]);
        }
        self.pick(&[0, 0, 1 << (ty.bits() - 1), 1 << (ty.bits() - 1), 1 << 31, 1 << 32, 40])
    }

    /// For the entry: a number that differs among inputs.
    fn input(&self, ty: Type, narrow: Option<Narrow>) -> Expr {
        let address = Expr::int(I32, self.between(0, USED_BYTES as i64 - 8));
        Expr::Load(ty, Place { is_raw: false, address, access: Access { narrow, ..Access::default() } }.into())
    }

    fn noise(&self, ty: Type, mask: i64) -> Expr {
        self.input(ty, Some(Narrow::U8)).with(Op::And, ty, mask)
    }

    /// A new parameter, of whose value the kernel knows nothing.
    fn argument(&mut self, ty: Type, value: Expr) -> Var {
        self.args.push(value);
        self.parameter(ty)
    }

    fn parameter(&mut self, ty: Type) -> Var {
        let variable = self.variable(ty);
        self.routine.blocks[0].params.push(variable);
        variable
    }

    fn ret(&mut self) {
        let [narrow, wide] = self.sums.map(Expr::Get);
        self.close(Exit::Return(vec![narrow.unary(Op::ExtendU, I64).binary(Op::Xor, wide)]));
    }

    /// Sets a new state variable, which shows the sums and the counters.
    fn state(&mut self) -> usize {
        let shown = self.sums.into_iter().chain(self.loops.iter().map(|counter| counter.variable));
        let (index, values) = (self.routine.state_count, shown.map(Expr::Get).collect());
        self.push(Statement::State(State { index, values, parent: None }));
        self.routine.state_count += 1;
        self.states.push(index);
        index
    }

    fn some_state(&mut self) -> (usize, u16) {
        let state = if self.one_in(2) { self.state() } else { self.states[self.states.len() - 1] };
        (state, self.between(0, 999) as u16)
    }

    /// Goes on only if a condition holds.
    fn check(&mut self, passes: Expr) {
        let trap = Trap::User(self.between(0, 255) as u8);
        match self.between(0, 5) {
            0..3 if self.has_guards => {
                let (state, reason) = self.some_state();
                self.push(Statement::Guard(passes, state, reason));
            }
            0 | 3 => self.push(Statement::TrapIf(passes.with(Op::Eq, I32, 0), trap)),
            way => {
                let (rest, out) = (self.block(), self.block());
                self.routine.blocks[out].cold = self.one_in(2);
                self.branch(passes, rest, out);
                self.open(out);
                match self.loops.last() {
                    Some(counter) if way == 4 => self.jump(counter.done),
                    _ if way == 1 => self.close(Exit::Trap(trap)),
                    _ => self.ret(),
                }
                self.open(rest);
            }
        }
    }

    fn variable(&mut self, ty: Type) -> Var {
        self.routine.variables.push(ty);
        self.routine.variables.len() - 1
    }

    fn variable_with(&mut self, ty: Type, value: Expr) -> Var {
        let variable = self.variable(ty);
        self.set(variable, value);
        variable
    }

    fn set(&mut self, variable: Var, value: Expr) {
        self.push(Statement::Set(variable, value));
    }

    fn push(&mut self, statement: Statement) {
        self.routine.blocks[self.current].statements.push(statement);
    }

    fn block(&mut self) -> usize {
        let (params, statements) = Default::default();
        self.routine.blocks.push(Block { params, statements, exit: Exit::Trap(Trap::Unreachable), cold: false });
        self.routine.blocks.len() - 1
    }

    fn open(&mut self, block: usize) {
        self.current = block;
        self.routine.order.push(block);
    }

    /// Writes code that not every later path runs, so that its states are forgotten after.
    fn arm(&mut self, block: usize, next: usize, body: impl FnOnce(&mut Self)) {
        let known = self.states.len();
        self.open(block);
        body(self);
        self.jump(next);
        self.states.truncate(known);
    }

    fn close(&mut self, exit: Exit) {
        self.routine.blocks[self.current].exit = exit;
    }

    fn jump(&mut self, block: usize) {
        self.close(Exit::Jump(edge(block)));
    }

    fn enter(&mut self, block: usize) {
        self.jump(block);
        self.open(block);
    }

    fn branch(&mut self, condition: Expr, if_true: usize, if_false: usize) {
        self.close(match self.one_in(2) {
            true => Exit::Branch(condition, [if_true, if_false].map(edge)),
            false => Exit::Branch(condition.with(Op::Eq, I32, 0), [if_false, if_true].map(edge)),
        });
    }

    fn between(&self, least: i64, most: i64) -> i64 {
        self.rng.borrow_mut().i64(least..=most)
    }

    fn one_in(&self, odds: i64) -> bool {
        self.between(1, odds) == 1
    }

    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.rng.borrow_mut().usize(..choices.len())].clone()
    }

    fn int_type(&self) -> Type {
        self.pick(&[I32, I64])
    }
}

fn edge(block: usize) -> Edge {
    Edge { block, args: Vec::new() }
}
