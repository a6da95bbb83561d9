//! Writes random programs: their functions here, and the parts of those in the modules below.

mod atomics;
mod bulk;
mod control;
mod expressions;
mod guards;
mod loops;
mod places;
mod spellings;
mod statements;
mod vectors;

use fastrand::Rng;
use sheerleg_ir::{Convention, Signature, Trap, Type};

use crate::Program;
use crate::outcome::{ENTRY_PARAMS, imports};
use crate::program::{Block, Exit, Expr, Place, Routine, Statement, Var};

/// What a random program may hold. Turning things off narrows down a fault.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many variables each function keeps live throughout.
    pub variables: usize,
    /// About how many statements each function has.
    pub statements: usize,
    /// How many functions there are besides the entry.
    pub callees: usize,
    /// Whether floats are computed with. They cross calls regardless.
    pub floats: bool,
    /// Whether there are fused multiply-adds, which WebAssembly lacks.
    pub fma: bool,
    /// Whether there are atomics. They also need stack slots.
    pub atomics: bool,
    /// Whether there are vectors.
    pub vectors: bool,
    /// Whether there are tail calls.
    pub tail_calls: bool,
    /// Whether imports are called.
    pub host_calls: bool,
    /// Whether there are stack slots.
    pub stack_slots: bool,
    /// Whether the pinned context register is read and set.
    pub context: bool,
    /// Whether loops may have several entries.
    pub irreducible: bool,
    /// Whether the program may trap. Operations that could trap occur regardless.
    pub traps: bool,
    /// Whether there are frame states, guards, checked arithmetic and the convention that preserves all registers.
    pub guards: bool,
    /// Whether some variables are kept as references.
    pub references: bool,
    /// Whether some values hide from folding, so that selection meets what the builder would have simplified.
    pub late_values: bool,
    /// Whether a data object is read.
    pub data: bool,
    /// Whether most statements are idioms, lane products and runs of bytes, whose near misses are otherwise rare.
    pub mostly_idioms: bool,
    /// How deeply constructs may nest. Past four, loops seldom repeat.
    pub nesting: u32,
}

impl Default for Settings {
    /// Everything but guards and references, at a moderate size.
    fn default() -> Self {
        Settings {
            variables: 16,
            statements: 40,
            callees: 2,
            floats: true,
            fma: true,
            atomics: true,
            vectors: true,
            tail_calls: true,
            host_calls: true,
            stack_slots: true,
            context: true,
            irreducible: true,
            traps: true,
            guards: false,
            references: false,
            late_values: false,
            data: false,
            mostly_idioms: false,
            nesting: 4,
        }
    }
}

impl Settings {
    /// A seeded mix: some programs are tiny, some have 60 live variables, and each lacks a few features.
    pub fn varied(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x5e77_1e65);
        Settings {
            variables: [1, 2, 4, 8, 12, 20, 36, 60][rng.usize(..8)],
            statements: [2, 5, 10, 20, 40, 80][rng.usize(..6)],
            callees: rng.usize(..4),
            floats: rng.u8(..3) > 0,
            host_calls: rng.bool(),
            stack_slots: rng.bool(),
            context: rng.u8(..3) == 0,
            irreducible: rng.bool(),
            fma: seed % 4 >= 2,
            atomics: rng.bool(),
            traps: rng.u8(..3) == 0,
            guards: false,
            references: false,
            vectors: rng.bool(),
            tail_calls: rng.bool(),
            late_values: rng.u8(..3) == 0,
            data: false,
            mostly_idioms: false,
            nesting: if rng.u8(..8) == 0 { 12 } else { 4 },
        }
    }

    /// One function without loops, of [mostly idioms](Settings::mostly_idioms).
    pub fn idioms(seed: u64) -> Self {
        let (variables, vectors) = ([4, 8, 20][seed as usize % 3], seed % 4 < 2);
        Settings {
            variables,
            vectors,
            callees: 0,
            statements: 25,
            mostly_idioms: true,
            nesting: 0,
            ..Settings::varied(seed)
        }
    }
}

impl Program {
    /// The program of a seed.
    pub fn random(seed: u64, settings: &Settings) -> Program {
        let mut rng = Rng::with_seed(seed);
        let import = |(name, signature): (&str, _)| Routine { name: name.into(), signature, ..Routine::default() };
        let mut routines = Vec::from(imports().map(import));
        let mut costs = vec![1; routines.len()];
        let mut results = None;
        for index in 0..=settings.callees {
            let (name, mut signature) = match index {
                _ if index == settings.callees => ("entry".into(), Signature::new(&ENTRY_PARAMS, &[Type::I64])),
                // Twins give an indirect call a choice.
                1.. if rng.bool() => (format!("callee{index}"), routines[routines.len() - 1].signature.clone()),
                _ => (format!("callee{index}"), random_signature(&mut rng, settings)),
            };
            if settings.tail_calls && index < settings.callees {
                signature.convention = Convention::Fast;
                signature.results = results.get_or_insert(signature.results).clone();
            }
            let mut routine = Routine { name, signature, ..Routine::default() };
            if settings.guards && index < settings.callees && rng.u8(..3) == 0 {
                routine.signature.convention = Convention::PreserveAll;
            }
            let (routine, cost) = Generator::new(rng.fork(), settings, &routines, &costs, routine).finish();
            routines.push(routine);
            costs.push(cost);
        }
        Program { routines, has_data: settings.data, has_positions: false }
    }
}

fn random_signature(rng: &mut Rng, settings: &Settings) -> Signature {
    let kinds = [&Type::NUMBERS[..], &Type::NUMBERS, &Type::NUMBERS[..2], &Type::NUMBERS[2..]][rng.usize(..4)];
    let kinds = if settings.vectors && rng.bool() { &[Type::V128, Type::V128, Type::F32, Type::I64] } else { kinds };
    let (most_params, convention) =
        (if rng.bool() { 20 } else { 4 }, [Convention::C, Convention::Fast][rng.usize(..2)]);
    let mut types = |most: usize| (0..rng.usize(..=most)).map(|_| kinds[rng.usize(..kinds.len())]).collect();
    Signature { params: types(most_params), results: types(5), convention }
}

/// Writes one function.
struct Generator<'a> {
    rng: Rng,
    settings: &'a Settings,
    callees: &'a [Routine],
    /// For each callee, a bound on the statements that it runs.
    callee_costs: &'a [u64],
    routine: Routine,
    /// The block being written.
    current: usize,
    /// The variables that have values here, and that anything may read or set. The first `lasting` always do.
    scope: Vec<Var>,
    lasting: usize,
    /// Variables that hold an address with [`places::POINTER_ROOM`] bytes of a slot after it.
    pointers: Vec<Var>,
    /// The blocks that a `break` or `continue` may go to.
    escapes: Vec<usize>,
    /// Things to repeat, for value numbering and load forwarding to find. They name only what is in scope.
    recent_exprs: Vec<(Type, Expr)>,
    recent_places: Vec<(Type, Place)>,
    statements_left: usize,
    states: Vec<guards::KnownState>,
    next_reason: u16,
    /// How often the current block may run, and the sum of that over the statements so far.
    frequency: u64,
    cost: u64,
}

impl<'a> Generator<'a> {
    fn new(
        rng: Rng,
        settings: &'a Settings,
        callees: &'a [Routine],
        callee_costs: &'a [u64],
        routine: Routine,
    ) -> Self {
        Generator {
            rng,
            settings,
            callees,
            callee_costs,
            routine,
            current: 0,
            scope: Vec::new(),
            lasting: 0,
            pointers: Vec::new(),
            escapes: Vec::new(),
            recent_exprs: Vec::new(),
            recent_places: Vec::new(),
            statements_left: settings.statements,
            states: Vec::new(),
            next_reason: 1000 * callees.len() as u16,
            frequency: 1,
            cost: 0,
        }
    }

    fn finish(mut self) -> (Routine, u64) {
        self.scope = self.routine.signature.params.clone().into_iter().map(|ty| self.variable(ty)).collect();
        let entry = self.block(self.scope.clone());
        self.open(entry);
        self.declare_slots();
        for _ in 0..self.settings.variables {
            let ty = self.ty();
            let (variable, value) = (self.variable(ty), self.initial_value(ty));
            self.push(Statement::Set(variable, value));
            self.scope.push(variable);
        }
        self.lasting = self.scope.len();
        while self.statements_left > 0 {
            self.item(0);
        }
        self.publish_variables();
        self.ret();
        if self.settings.references {
            let words =
                (0..self.routine.variables.len()).filter(|&variable| self.routine.variables[variable] == Type::I64);
            self.routine.references = words.filter(|_| self.rng.u8(..4) > 0).collect();
        }
        (self.routine, self.cost)
    }

    fn variable(&mut self, ty: Type) -> Var {
        self.routine.variables.push(ty);
        self.routine.variables.len() - 1
    }

    fn block(&mut self, params: Vec<Var>) -> usize {
        let cold = !self.routine.blocks.is_empty() && self.one_in(10);
        self.routine.blocks.push(Block { params, statements: Vec::new(), exit: Exit::Trap(Trap::Unreachable), cold });
        self.routine.blocks.len() - 1
    }

    fn open(&mut self, block: usize) {
        self.current = block;
        self.routine.order.push(block);
    }

    fn push(&mut self, statement: Statement) {
        self.cost += self.frequency;
        self.routine.blocks[self.current].statements.push(statement);
    }

    fn close(&mut self, exit: Exit) {
        self.routine.blocks[self.current].exit = exit;
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn ty(&mut self) -> Type {
        if self.settings.vectors && self.one_in(3) {
            return Type::V128;
        }
        if self.settings.floats && self.one_in(3) { self.pick(&[Type::F32, Type::F64]) } else { self.int_type() }
    }

    fn int_type(&mut self) -> Type {
        self.pick(&[Type::I32, Type::I64])
    }

    /// Whether to leave out a guard against a trap, this time.
    fn takes_risk(&mut self, odds: u32) -> bool {
        self.settings.traps && self.one_in(odds)
    }
}
