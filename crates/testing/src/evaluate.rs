//! Runs a program directly. It shares only the arithmetic with the code that it judges.

use sheerleg_ir::{Narrow, Scalar, Trap, Type, eval};

use crate::program::{Callee, Exit, Expr, Place, Statement};
use crate::{HostCall, Input, Outcome, Program};

impl Program {
    /// What the program must do.
    pub fn evaluate(&self, input: &Input) -> Outcome {
        let mut machine =
            Machine { program: self, memory: input.memory.clone(), context: input.context, host_calls: Vec::new() };
        let result = machine.call(self.routines.len() - 1, input.args.clone());
        Outcome { result, memory: machine.memory, host_calls: machine.host_calls }
    }
}

struct Machine<'a> {
    program: &'a Program,
    memory: Vec<u8>,
    context: u64,
    host_calls: Vec<HostCall>,
}

struct Locals {
    variables: Vec<Option<Scalar>>,
    /// An address holds the slot's index in its high half.
    slots: Vec<Vec<u8>>,
}

impl Machine<'_> {
    fn call(&mut self, callee: usize, mut passed: Vec<Scalar>) -> Result<Vec<Scalar>, Trap> {
        let routine = &self.program.routines[callee];
        let Some(mut block) = routine.blocks.first() else {
            return Ok(HostCall::answer(&passed, &routine.signature, &mut self.host_calls));
        };
        let slots = routine.slots.iter().map(|&bytes| vec![0xaa; bytes as usize]).collect();
        let locals = &mut Locals { variables: vec![None; routine.variables.len()], slots };
        loop {
            block.params.iter().zip(passed).for_each(|(&param, value)| locals.variables[param] = Some(value));
            block.statements.iter().try_for_each(|statement| self.execute(statement, locals))?;
            let taken = match &block.exit {
                Exit::Jump(_) => 0,
                Exit::Branch(condition, _) => usize::from(self.value(condition, locals)?.bits() == 0),
                Exit::Switch(index, _, cases) => {
                    *cases.get(self.value(index, locals)?.bits() as usize).unwrap_or(&cases[cases.len() - 1])
                }
                Exit::Return(results) => return self.values(results, locals),
                Exit::Trap(trap) => return Err(*trap),
            };
            let edges = block.exit.edges();
            let mut args = edges.iter().map(|edge| self.values(&edge.args, locals)).collect::<Result<Vec<_>, _>>()?;
            (block, passed) = (&routine.blocks[edges[taken].block], args.swap_remove(taken));
        }
    }

    fn execute(&mut self, statement: &Statement, locals: &mut Locals) -> Result<(), Trap> {
        match statement {
            Statement::Set(variable, expr) => locals.variables[*variable] = Some(self.value(expr, locals)?),
            Statement::Store(place, ty, expr) => {
                let (address, value) = (self.value(&place.address, locals)?, self.value(expr, locals)?);
                let bytes = self.bytes(place, *ty, address, locals)?;
                bytes.iter_mut().zip(value.bits().to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
            Statement::Call { callee, args, results } => {
                let callee = match callee {
                    Callee::Direct(callee) => *callee,
                    Callee::Indirect(address, _) => self.value(address, locals)?.bits() as usize,
                };
                let args = self.values(args, locals)?;
                for (&result, value) in results.iter().zip(self.call(callee, args)?) {
                    locals.variables[result] = Some(value);
                }
            }
            Statement::TrapIf(condition, trap) if self.value(condition, locals)?.bits() != 0 => return Err(*trap),
            Statement::SetContext(expr) => self.context = self.value(expr, locals)?.bits(),
            Statement::TrapIf(..) | Statement::ProbeStack(_) => {}
        }
        Ok(())
    }

    fn values(&mut self, exprs: &[Expr], locals: &mut Locals) -> Result<Vec<Scalar>, Trap> {
        exprs.iter().map(|expr| self.value(expr, locals)).collect()
    }

    fn value(&mut self, expr: &Expr, locals: &mut Locals) -> Result<Scalar, Trap> {
        Ok(match expr {
            Expr::Const(scalar) => *scalar,
            Expr::Get(variable) => locals.variables[*variable].expect("the generator sets what it reads"),
            Expr::Unary(op, to, x) => eval::unary(*op, *to, self.value(x, locals)?)?,
            Expr::Binary(op, xs) => eval::binary(*op, self.value(&xs[0], locals)?, self.value(&xs[1], locals)?)?,
            Expr::Select(xs) => {
                let values = self.values(xs.as_slice(), locals)?;
                if values[0].bits() != 0 { values[1] } else { values[2] }
            }
            Expr::Load(ty, place) => {
                let address = self.value(&place.address, locals)?;
                let mut word = [0; 8];
                word.iter_mut().zip(self.bytes(place, *ty, address, locals)?).for_each(|(byte, read)| *byte = *read);
                let bits = u64::from_le_bytes(word);
                let extended = match place.access.narrow {
                    Some(Narrow::S8) => bits as i8 as u64,
                    Some(Narrow::S16) => bits as i16 as u64,
                    Some(Narrow::S32) => bits as i32 as u64,
                    _ => bits,
                };
                Scalar::new(*ty, extended)
            }
            Expr::Slot(slot) => ((*slot as u64) << 32).into(),
            Expr::Function(routine) => (*routine as u64).into(),
            Expr::Context => self.context.into(),
        })
    }

    fn bytes<'a>(
        &'a mut self,
        place: &Place,
        ty: Type,
        address: Scalar,
        locals: &'a mut Locals,
    ) -> Result<&'a mut [u8], Trap> {
        let start = address.bits().wrapping_add(place.access.offset.into()) as usize;
        let length = place.access.bits(ty) as usize / 8;
        if place.is_raw {
            return Ok(&mut locals.slots[start >> 32][start as u32 as usize..][..length]);
        }
        self.memory.get_mut(start..start + length).ok_or(Trap::MemoryOutOfBounds)
    }
}
