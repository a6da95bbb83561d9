//! Bytecode to Sheerleg's IR, by basic block versioning (Chevalier-Boisvert and Feeley, 2015).
//!
//! The translator walks the bytecode knowing each register's kind, or that it could be anything. Where an instruction
//! needs a kind, feedback says which to test for. A block is translated anew for each set of kinds that reaches it, so
//! a loop whose variable turns from integer to float gets a second, all-float version, with no fixed point to find.

mod calls;
mod checkpoints;
mod guards;
mod numbers;
mod registers;
mod tables;
mod versions;

use std::collections::{BTreeSet, HashMap};

use sheerleg::{BuildError, Builder, Function, Label, Order, Pinned, Type, Value, Variable};

use super::deoptimize::Reason;
use super::link::{self, VALUE};
use super::liveness::Liveness;
use crate::bytecode::{Entry, EntryId, FunctionId, GlobalId, Instruction, Op, Pc, Program, Seen};
use crate::interpreter::Frame;
use crate::operations::{Arithmetic, Comparison};
use crate::value::Kind;
use checkpoints::Checkpoints;
use registers::{Known, Typed};
use versions::{Context, Versions};

/// Past this many instructions, the rest of a function is left to the interpreter.
const MAX_INSTRUCTIONS: usize = 50_000;
/// Code that has never run is followed through this many branches. Otherwise each loop would compile all that follow.
const MAX_UNTRIED_BRANCHES: usize = 8;

pub struct Input<'a> {
    pub program: &'a Program,
    pub globals: &'a [Option<FunctionId>],
    pub liveness: &'a Liveness,
    pub addresses: &'a [usize],
    pub entry: EntryId,
    pub stress: bool,
}

/// `None` once the block has ended, by a jump, a return or an exit.
type Step<T = ()> = Option<T>;

struct Translator<'a> {
    input: Input<'a>,
    b: &'a mut Builder,
    at: Context,
    /// Whether this instruction has split the path, so that the parts should meet at the next.
    forked: bool,
    versions: Versions,
    /// By slot, a variable for the tag, one for integer bits and one for a float.
    variables: Vec<[Variable; 3]>,
    /// For each chain of calls and its callee, whether to inline it.
    inlining: HashMap<(Vec<Frame>, FunctionId), bool>,
    inlined_size: Pc,
    /// Instructions translated so far.
    size: usize,
    untried_branches: usize,
    assumed: BTreeSet<GlobalId>,
    /// An address in the native frame.
    stack_marker: Value,
    checkpoints: Checkpoints,
}

pub struct Translation {
    pub function: Function,
    /// The globals whose values it assumes.
    pub assumed: BTreeSet<GlobalId>,
    /// In instructions.
    pub size: usize,
}

pub fn translate(input: Input, arrivals: &[Seen], b: &mut Builder) -> Result<Translation, BuildError> {
    let (pc, signature) = match input.program.entries[input.entry as usize] {
        Entry::Function { start, params } => (start, link::lua_signature(params)),
        Entry::Loop { header } => (header, sheerleg::Signature { params: vec![Type::I64], ..link::lua_signature(0) }),
    };
    b.start(&signature, Order::Any);
    let mut translator = Translator {
        input,
        stack_marker: b.stack_slot(0),
        b,
        at: Context::new(pc),
        forked: false,
        versions: Versions::default(),
        variables: Vec::new(),
        inlining: HashMap::new(),
        inlined_size: 0,
        untried_branches: 0,
        size: 0,
        assumed: BTreeSet::new(),
        checkpoints: Checkpoints::default(),
    };
    match translator.input.stress {
        true => translator.with_checkpoints(|it| it.function(arrivals)),
        false => translator.function(arrivals),
    }
    Ok(Translation { function: translator.b.finish()?, assumed: translator.assumed, size: translator.size })
}

impl<'a> Translator<'a> {
    /// Takes the registers from the parameters or, at a loop, from the interpreter's frame.
    fn arrive(&mut self, arrivals: &[Seen]) {
        let entry = self.input.program.entries[self.input.entry as usize];
        let live: Vec<_> =
            (0..arrivals.len()).filter(|&it| self.input.liveness.is_live(self.at.frame.pc, it)).collect();
        for &register in &live {
            let value = match entry {
                Entry::Function { .. } => Typed::any([0, 1].map(|word| self.b.param(register * VALUE.len() + word))),
                Entry::Loop { .. } => self.load_value(self.b.param(0), register * size_of::<crate::value::Value>()),
            };
            self.write_slot(1 + register, value);
        }
        self.checkpoint();
        for register in live {
            let value = self.read_slot(1 + register);
            let value = self.expect(value, &arrivals[register], Reason::Arrival);
            self.narrow_slot(1 + register, value);
        }
        self.jump(self.at.frame.pc);
    }

    fn function(&mut self, arrivals: &[Seen]) {
        self.arrive(arrivals);
        while let Some((label, context)) = self.versions.next_pending() {
            self.b.bind(label);
            (self.at, self.forked) = (context, false);
            if self.size > MAX_INSTRUCTIONS {
                self.exit::<()>(Reason::Leave);
                continue;
            }
            while self.instruction().is_some() {
                self.at.frame.pc += 1;
                if self.forked || self.input.liveness.is_target(self.at.frame.pc) {
                    self.jump(self.at.frame.pc);
                    break;
                }
            }
        }
    }

    fn instruction(&mut self) -> Step {
        self.size += 1;
        if self.current().is_untried_branch() {
            self.untried_branches += 1;
            if self.untried_branches > MAX_UNTRIED_BRANCHES {
                return self.exit(Reason::Feedback);
            }
        }
        self.b.set_position(self.at.frame.pc);
        self.checkpoint();
        match self.current().op {
            Op::Move { to, x } => {
                let value = self.read(x);
                self.write(to, value)
            }
            Op::Add(it) => self.arithmetic(Arithmetic::Add, it),
            Op::Subtract(it) => self.arithmetic(Arithmetic::Subtract, it),
            Op::Multiply(it) => self.arithmetic(Arithmetic::Multiply, it),
            Op::Divide(it) => self.arithmetic(Arithmetic::Divide, it),
            Op::FloorDivide(it) => self.arithmetic(Arithmetic::FloorDivide, it),
            Op::Modulo(it) => self.arithmetic(Arithmetic::Modulo, it),
            Op::Negate { to, x } => self.negate(to, x),
            Op::Not { to, x } => {
                let (x, [no, yes]) =
                    (self.read(x), [false, true].map(|it| self.constant(crate::value::Value::bool(it))));
                let truth = self.truth(x);
                let tag = self.b.select(truth, no.tag, yes.tag);
                self.write(to, Typed { tag, ..no })
            }

            Op::Equal(it) => self.compare(Comparison::Equal, it),
            Op::Less(it) => self.compare(Comparison::Less, it),
            Op::LessEqual(it) => self.compare(Comparison::LessEqual, it),
            Op::JumpIf { x, when, target } => {
                let x = self.read(x);
                let truth = self.truth(x);
                self.jump_if(truth, when, target)
            }
            Op::Jump { target } => self.jump(target),
            Op::Loop { target, .. } => {
                self.offer_failure();
                self.jump(target)
            }
            Op::ForPrepare { at, exit } => self.prepare_for(at, exit),
            Op::ForLoop { at, step, target, .. } => self.advance_for(at, step, target),

            Op::NewTable { at, count, size } => self.new_table(at, count, size),
            Op::Fill { at, count, start } => self.fill(at, count, start),
            Op::Get(it) => self.get(it),
            Op::Set { table, key, value } => self.set(table, key, value),
            Op::Length { to, x } => self.length(to, x),

            Op::Define { .. } => {
                self.perform(&[]);
                self.continue_unless_retired()
            }
            Op::Callee { to, global } => self.callee(to, global),
            Op::Call { at, args, results } => self.call(at, args, results),
            Op::TailCall { at, args } => self.tail_call(at, args),
            Op::Return { at, count } => {
                let results = self.read_list(at, count);
                self.return_values(&results)
            }
        }
    }

    fn current(&self) -> &'a Instruction {
        &self.input.program.code[self.at.frame.pc as usize]
    }

    fn machine(&mut self) -> Value {
        self.b.get_pinned(Pinned::Context)
    }

    fn truth(&mut self, value: Typed) -> Value {
        match value.known {
            Known::Any | Known::Is(Kind::Bool) => self.tag_above(value.tag, crate::value::tag::FALSE),
            known => self.b.constant(i32::from(known != Known::NIL)),
        }
    }

    fn jump_if(&mut self, condition: Value, when: bool, target: Pc) -> Step {
        self.side_path(condition, when, false, |it| it.jump(target))
    }

    /// Translates what happens if a condition is `when`. The other case goes on from here.
    fn side_path(&mut self, condition: Value, when: bool, cold: bool, path: impl FnOnce(&mut Self) -> Step) -> Step {
        if let Some(known) = self.b.constant_of(condition) {
            return if (known.bits() != 0) == when { self.finish_path(path) } else { Some(()) };
        }
        let [side, main]: [Label; 2] = [self.b.label(), self.b.label()];
        if cold {
            self.b.mark_cold(side);
        }
        if when {
            self.b.branch(condition, side, main)
        } else {
            self.b.branch(condition, main, side)
        }
        let saved = (self.at.clone(), self.forked);
        self.b.bind(side);
        self.finish_path(path);
        (self.at, self.forked) = saved;
        self.b.bind(main);
        Some(())
    }

    fn finish_path(&mut self, path: impl FnOnce(&mut Self) -> Step) -> Step {
        path(self)?;
        self.jump(self.at.frame.pc + 1)
    }
}
