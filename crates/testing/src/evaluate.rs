//! Runs a program directly. It shares only the arithmetic with the code that it judges.

use sheerleg_ir::{AliasClass, Datum, Deoptimization, ExitFrame, FuncId, Narrow, Op, Trap, Type, eval};

use crate::outcome::COUNTDOWN;
use crate::program::{Callee, Exit, Expr, Place, Statement};
use crate::resume::Arrival;
use crate::{HostCall, Input, Outcome, Program};

/// A raw address holds its slot's index from this bit up.
const SLOT_SHIFT: u32 = 44;
/// How many blocks a run may enter, unless it is known to end.
const MAX_STEPS: usize = 2000;
/// Stands for a run that has no meaning, or is too long. No program has this trap of its own.
const ABANDONED: Trap = Trap::Interrupted;

impl Program {
    /// What the program must do, unless it runs for long, leaves its slots or breaks the promise of a class.
    pub fn try_evaluate(&self, input: &Input) -> Option<Outcome> {
        let classes = vec![AliasClass::ANY.0; input.memory.len()];
        let mut machine = Machine { steps_left: MAX_STEPS, classes, ..Machine::new(self, input) };
        let result = machine.call(self.routines.len() - 1, input.args.clone());
        (result != Err(ABANDONED)).then_some(Outcome { result, memory: machine.memory, host_calls: machine.host_calls })
    }

    /// What the program must do.
    pub fn evaluate(&self, input: &Input) -> Outcome {
        self.evaluate_past(input, usize::MAX).0
    }

    /// The reason of each guard that a run meets and that [`Input::failing_at`] can make fail, in order.
    pub fn guards_met(&self, input: &Input) -> Vec<u16> {
        self.run(input, usize::MAX).1.guards_met
    }

    /// Also gives the entry function's state after this many edges, and then leaves out the host calls before that.
    pub(crate) fn evaluate_past(&self, input: &Input, edges: usize) -> (Outcome, Option<Arrival>) {
        let (result, machine) = self.run(input, edges);
        (Outcome { result, memory: machine.memory, host_calls: machine.host_calls }, machine.arrival)
    }

    fn run(&self, input: &Input, edges_left: usize) -> (Result<Vec<Datum>, Trap>, Machine<'_>) {
        let mut machine = Machine { edges_left, ..Machine::new(self, input) };
        (machine.call(self.routines.len() - 1, input.args.clone()), machine)
    }
}

struct Machine<'a> {
    program: &'a Program,
    memory: Vec<u8>,
    context: u64,
    host_calls: Vec<HostCall>,
    guards_met: Vec<u16>,
    edges_left: usize,
    arrival: Option<Arrival>,
    /// The slots of every call so far.
    slots: Vec<Vec<u8>>,
    steps_left: usize,
    /// If these are checked, the class in which each byte of memory has been touched.
    classes: Vec<u8>,
}

struct Locals {
    variables: Vec<Option<Datum>>,
    first_slot: usize,
    states: Vec<Vec<ExitFrame>>,
    function: usize,
    /// The state variable and reason of a guard that has failed.
    exit: Option<(usize, u16)>,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, input: &Input) -> Self {
        let (memory, context, edges_left, steps_left) = (input.memory.clone(), input.context, usize::MAX, usize::MAX);
        let (host_calls, guards_met, arrival, slots, classes) = Default::default();
        Machine { program, memory, context, host_calls, guards_met, edges_left, arrival, slots, steps_left, classes }
    }

    fn call(&mut self, callee: usize, mut passed: Vec<Datum>) -> Result<Vec<Datum>, Trap> {
        let routine = &self.program.routines[callee];
        let Some(mut block) = routine.blocks.first() else {
            return Ok(HostCall::answer(&passed, &routine.signature, &mut self.host_calls));
        };
        let first_slot = self.slots.len();
        self.slots.extend(routine.slots.iter().map(|&bytes| vec![0xaa; bytes as usize]));
        let locals = &mut Locals {
            variables: vec![None; routine.variables.len()],
            first_slot,
            states: vec![Vec::new(); routine.state_count],
            function: callee,
            exit: None,
        };
        loop {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(ABANDONED)?;
            block.params.iter().zip(passed).for_each(|(&param, value)| locals.variables[param] = Some(value));
            for statement in &block.statements {
                self.execute(statement, locals)?;
                if let Some((state, reason)) = locals.exit {
                    let frames = locals.states[state].clone();
                    let exit = Deoptimization { function: FuncId::new(callee), reason, context: self.context, frames };
                    return Ok(HostCall::deoptimize(&exit, 0, &routine.signature, &mut self.host_calls));
                }
            }
            let taken = match &block.exit {
                Exit::Jump(_) => 0,
                Exit::Branch(condition, _) => usize::from(self.value(condition, locals)?.bits() == 0),
                Exit::Switch(index, _, cases) => {
                    *cases.get(self.value(index, locals)?.bits() as usize).unwrap_or(&cases[cases.len() - 1])
                }
                Exit::Return(results) => return self.values(results, locals),
                Exit::TailCall(callee, args) => return self.call_with(callee, args, locals),
                Exit::Trap(trap) => return Err(*trap),
            };
            let edges = block.exit.edges();
            let mut args = edges.iter().map(|edge| self.values(&edge.args, locals)).collect::<Result<Vec<_>, _>>()?;
            (block, passed) = (&routine.blocks[edges[taken].block], args.swap_remove(taken));
            if callee + 1 == self.program.routines.len() {
                self.arrive(edges[taken].block, &passed, locals);
            }
        }
    }

    fn arrive(&mut self, block: usize, passed: &[Datum], locals: &Locals) {
        self.edges_left = self.edges_left.wrapping_sub(1);
        if self.edges_left == 0 {
            let (variables, memory) = (locals.variables.clone(), self.memory.clone());
            self.arrival = Some(Arrival { block, passed: passed.to_vec(), variables, memory, context: self.context });
            self.host_calls.clear();
        }
    }

    fn meet_guard(&mut self, passes: bool, state: usize, reason: u16, locals: &mut Locals) {
        let count = i32::from_le_bytes(*self.memory[COUNTDOWN..].first_chunk().expect("it is in memory"));
        self.guards_met.resize(count.min(0).unsigned_abs() as usize, reason);
        locals.exit = (!passes).then_some((state, reason));
    }

    fn call_with(&mut self, callee: &Callee, args: &[Expr], locals: &mut Locals) -> Result<Vec<Datum>, Trap> {
        let callee = match callee {
            Callee::Direct(callee) | Callee::Inlined(callee) | Callee::Promised(callee, _) => *callee,
            Callee::Indirect(address, _) => self.value(address, locals)?.bits() as usize,
        };
        let args = self.values(args, locals)?;
        self.call(callee, args)
    }

    fn execute(&mut self, statement: &Statement, locals: &mut Locals) -> Result<(), Trap> {
        match statement {
            Statement::Set(variable, expr) => locals.variables[*variable] = Some(self.value(expr, locals)?),
            Statement::Store(place, ty, expr) => {
                let (address, value) = (self.value(&place.address, locals)?, self.value(expr, locals)?);
                let bytes = self.bytes(place, *ty, address)?;
                bytes.iter_mut().zip(value.wide_bits().to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
            Statement::Call { callee, args, results } => {
                for (&result, value) in results.iter().zip(self.call_with(callee, args, locals)?) {
                    locals.variables[result] = Some(value);
                }
            }
            Statement::TrapIf(condition, trap) if self.value(condition, locals)?.bits() != 0 => return Err(*trap),
            Statement::Atomic { op, ty, operands, narrow, old } => {
                let values: Vec<_> = self.values(operands, locals)?.into_iter().map(Datum::bits).collect();
                let bytes =
                    self.bytes_at(true, values[0] as usize, narrow.map_or(ty.bits(), Narrow::bits) as usize / 8)?;
                let bits = atomic(*op, bytes, &values[1..], narrow.is_some_and(Narrow::is_signed));
                old.iter().for_each(|&old| locals.variables[old] = Some(Datum::new(*ty, bits)));
            }
            Statement::Bulk(op, operands, _) => {
                let values = self.values(operands, locals)?;
                let bytes = match op.is_copy() {
                    true => self.run_of(values[1], values[2])?.to_vec(),
                    false => vec![values[1].bits() as u8; values[2].bits() as usize],
                };
                self.run_of(values[0], values[2])?.copy_from_slice(&bytes);
            }
            Statement::CompareBytes { operands, is_ordered, result } => {
                let values = self.values(operands, locals)?;
                let first = self.run_of(values[0], values[2])?.to_vec();
                let order = first[..].cmp(self.run_of(values[1], values[2])?);
                locals.variables[*result] = Some(if *is_ordered { order as i32 } else { order.is_eq().into() }.into());
            }
            Statement::Fence => {}
            Statement::SetContext(expr) => self.context = self.value(expr, locals)?.bits(),
            Statement::State(state) => {
                let mut frames = state.parent.map_or(Vec::new(), |parent| locals.states[parent].clone());
                let values = self.values(&state.values, locals)?;
                frames.push(ExitFrame { function: locals.function as u32, position: state.index as u32, values });
                locals.states[state.index] = frames;
            }
            Statement::Guard(condition, state, reason) => {
                let passes = self.value(condition, locals)?.bits() != 0;
                self.meet_guard(passes, *state, *reason, locals);
            }
            Statement::Checked { op, operands, state, reason, result } => {
                let operands = self.values(operands, locals)?;
                let (ty, [x, y]) =
                    (operands[0].ty(), [0, 1].map(|index| operands[index].ty().signed(operands[index].bits())));
                let exact = match op {
                    Op::CheckedAdd => x.checked_add(y),
                    Op::CheckedSub => x.checked_sub(y),
                    _ => x.checked_mul(y),
                };
                let exact = exact.filter(|&exact| ty == Type::I64 || i32::try_from(exact).is_ok());
                locals.variables[*result] = exact.map(|exact| Datum::new(ty, exact as u64));
                self.meet_guard(exact.is_some(), *state, *reason, locals);
            }
            Statement::TrapIf(..) | Statement::ProbeStack(_) => {}
        }
        Ok(())
    }

    fn values(&mut self, exprs: &[Expr], locals: &mut Locals) -> Result<Vec<Datum>, Trap> {
        exprs.iter().map(|expr| self.value(expr, locals)).collect()
    }

    fn value(&mut self, expr: &Expr, locals: &mut Locals) -> Result<Datum, Trap> {
        Ok(match expr {
            Expr::Const(datum) => *datum,
            Expr::Get(variable) => locals.variables[*variable].expect("the generator sets what it reads"),
            Expr::Unary(op, to, x) => eval::unary(*op, *to, self.value(x, locals)?)?,
            Expr::Binary(op, xs) => eval::binary(*op, self.value(&xs[0], locals)?, self.value(&xs[1], locals)?)?,
            Expr::Fma(xs) => {
                let values = self.values(xs.as_slice(), locals)?;
                eval::fma(values[0], values[1], values[2])
            }
            Expr::Select(xs) => {
                let values = self.values(xs.as_slice(), locals)?;
                if values[0].bits() != 0 { values[1] } else { values[2] }
            }
            Expr::Vector(shaped, xs) => eval::vector(*shaped, &self.values(xs, locals)?),
            Expr::Load(ty, place) => {
                let address = self.value(&place.address, locals)?;
                let mut word = [0; 16];
                word.iter_mut().zip(self.bytes(place, *ty, address)?).for_each(|(byte, read)| *byte = *read);
                let bits = u128::from_le_bytes(word);
                let extended = match place.access.narrow {
                    Some(Narrow::S8) => bits as i8 as u128,
                    Some(Narrow::S16) => bits as i16 as u128,
                    Some(Narrow::S32) => bits as i32 as u128,
                    _ => bits,
                };
                Datum::from_wide_bits(*ty, extended)
            }
            Expr::Slot(slot) => (((locals.first_slot + slot) as u64) << SLOT_SHIFT).into(),
            Expr::Function(routine) => (*routine as u64).into(),
            Expr::Context => self.context.into(),
            Expr::DataByte(index) => u32::from(*index).into(),
            Expr::IsRetired => 0.into(),
            Expr::Late(x) => self.value(x, locals)?,
        })
    }

    fn bytes(&mut self, place: &Place, ty: Type, address: Datum) -> Result<&mut [u8], Trap> {
        let start = address.bits().wrapping_add(place.access.offset.into()) as usize;
        let (length, class) = (place.access.bits(ty) as usize / 8, place.access.class);
        if !place.is_raw && class != AliasClass::ANY {
            for known in self.classes.get_mut(start..start + length).unwrap_or_default() {
                if AliasClass(std::mem::replace(known, class.0)).excludes(class) {
                    return Err(ABANDONED);
                }
            }
        }
        self.bytes_at(place.is_raw, start, length)
    }

    fn run_of(&mut self, start: Datum, size: Datum) -> Result<&mut [u8], Trap> {
        match size.bits() as usize {
            0 => Ok(&mut []),
            length => self.bytes_at(size.ty() == Type::I64, start.bits() as usize, length),
        }
    }

    fn bytes_at(&mut self, is_raw: bool, start: usize, length: usize) -> Result<&mut [u8], Trap> {
        if is_raw {
            let (slot, inside) = (self.slots.get_mut(start >> SLOT_SHIFT), start % (1 << SLOT_SHIFT));
            return slot.and_then(|slot| slot.get_mut(inside..inside + length)).ok_or(ABANDONED);
        }
        self.memory.get_mut(start..start + length).ok_or(Trap::MemoryOutOfBounds)
    }
}

/// Gives the old value, extended.
fn atomic(op: Op, bytes: &mut [u8], operands: &[u64], is_signed: bool) -> u64 {
    let (mut word, unused) = ([0; 8], 64 - 8 * bytes.len());
    word[..bytes.len()].copy_from_slice(bytes);
    let old = u64::from_le_bytes(word);
    let new = match (op, operands) {
        (Op::AtomicStore | Op::AtomicSwap, &[x]) => x,
        (Op::AtomicAdd, &[x]) => old.wrapping_add(x),
        (Op::AtomicSub, &[x]) => old.wrapping_sub(x),
        (Op::AtomicAnd, &[x]) => old & x,
        (Op::AtomicOr, &[x]) => old | x,
        (Op::AtomicXor, &[x]) => old ^ x,
        (Op::AtomicCompareSwap, &[expected, x]) if (expected ^ old) << unused == 0 => x,
        _ => old,
    };
    bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
    if is_signed { ((old << unused) as i64 >> unused) as u64 } else { old }
}
