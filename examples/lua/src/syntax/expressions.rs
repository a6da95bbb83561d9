//! Generates bytecode for expressions.

use super::statements::{Generated, Generator, Scope};
use super::tree::{Expr, Expression, Located, Operator};
use crate::bytecode::{Binary, Count, Op, Operand, Pc, Register, Test, WINDOW};
use crate::error::Error;
use crate::operations::{Arithmetic, Comparison};
use crate::value::Value;

/// How many items of a constructor wait in registers.
const BATCH: usize = 50;

impl<'a> Generator<'a> {
    /// Computes a value into a register, which is written last, so the expression may read it.
    pub fn evaluate(&mut self, expr: &Expr<'a>, to: Register) -> Generated {
        let (free, is_local) = (self.scope.free, usize::from(to) < self.scope.locals.len());
        // A temporary is the topmost register, and can serve while its own value is computed.
        self.scope.free = if is_local { free } else { to };
        let op = match &expr.node {
            Expression::Group(inner) => {
                self.scope.free = free;
                return self.evaluate(inner, to);
            }
            Expression::Constant(_) | Expression::Name(_) => Op::Move { to, x: self.operand(expr)? },
            Expression::Negate(x) => Op::Negate { to, x: self.operand(x)? },
            Expression::Not(x) => Op::Not { to, x: self.operand(x)? },
            Expression::Length(x) => Op::Length { to, x: self.operand(x)? },
            Expression::Index(parts) => Op::Get(self.binary(to, parts)?),
            Expression::Binary(Operator::Arithmetic(op), parts) => (match op {
                Arithmetic::Add => Op::Add,
                Arithmetic::Subtract => Op::Subtract,
                Arithmetic::Multiply => Op::Multiply,
                Arithmetic::Divide => Op::Divide,
                Arithmetic::FloorDivide => Op::FloorDivide,
                Arithmetic::Modulo => Op::Modulo,
            })(self.binary(to, parts)?),
            Expression::Binary(Operator::Compare { .. }, _) => Op::Move { to, x: self.push_truth(expr)?.into() },
            &Expression::Binary(Operator::ShortCircuit { stops_at }, ref parts) => {
                let at = self.push(&parts[0])?;
                let stop = self.emit(Op::JumpIf { x: at.into(), when: stops_at, target: 0 });
                self.evaluate(&parts[1], at)?;
                self.land(vec![stop]);
                Op::Move { to, x: at.into() }
            }
            Expression::Table(items) => Op::Move { to, x: self.push_table(items)?.into() },
            Expression::Call(name, args) => Op::Move { to, x: self.call(name, args, Some(1), expr.line)?.into() },
        };
        self.line = expr.line;
        match &expr.node {
            _ if matches!(op, Op::Move { x, .. } if x == to.into()) => {}
            Expression::Negate(x) | Expression::Length(x) => _ = self.emit_blaming(op, &[x]),
            Expression::Index(parts) | Expression::Binary(_, parts) => _ = self.emit_blaming(op, &parts.each_ref()),
            _ => _ = self.emit(op),
        }
        self.scope.free = free;
        Ok(())
    }

    /// Constants and locals are used where they are, as no expression can assign to a local.
    pub fn operand(&mut self, expr: &Expr<'a>) -> Generated<Operand> {
        self.line = expr.line;
        match &expr.node {
            &Expression::Constant(value) => Ok(self.constant(value)),
            Expression::Name(name) => self.variable(name).map(Operand::from),
            Expression::Group(inner) => self.operand(inner),
            _ => self.push(expr).map(Operand::from),
        }
    }

    fn binary(&mut self, to: Register, [x, y]: &[Expr<'a>; 2]) -> Generated<Binary> {
        Ok(Binary { to, x: self.operand(x)?, y: self.operand(y)? })
    }

    /// Gives the jumps that are taken if the expression's truth is `when`.
    pub fn jump_if(&mut self, expr: &Expr<'a>, when: bool) -> Generated<Vec<Pc>> {
        let free = self.scope.free;
        let op = match &expr.node {
            Expression::Group(inner) => return self.jump_if(inner, when),
            Expression::Not(inner) => return self.jump_if(inner, !when),
            &Expression::Binary(Operator::ShortCircuit { stops_at }, ref parts) => {
                let (mut first, mut second) = (self.jump_if(&parts[0], stops_at)?, self.jump_if(&parts[1], when)?);
                if stops_at == when {
                    second.append(&mut first);
                }
                self.land(first);
                return Ok(second);
            }
            &Expression::Binary(Operator::Compare { op, swap, negate }, ref parts) => {
                let Binary { x, y, .. } = self.binary(0, parts)?;
                let (x, y) = if swap { (y, x) } else { (x, y) };
                (match op {
                    Comparison::Equal => Op::Equal,
                    Comparison::Less => Op::Less,
                    Comparison::LessEqual => Op::LessEqual,
                })(Test { x, y, when: when != negate, target: 0 })
            }
            _ => Op::JumpIf { x: self.operand(expr)?, when, target: 0 },
        };
        (self.line, self.scope.free) = (expr.line, free);
        Ok(vec![self.emit(op)])
    }

    /// Computes a value into a new register.
    pub fn push(&mut self, expr: &Expr<'a>) -> Generated<Register> {
        let to = self.reserve()?;
        self.evaluate(expr, to).map(|()| to)
    }

    /// Pushes a list, with all the results of a call that ends it.
    pub fn push_all(&mut self, exprs: &[Expr<'a>]) -> Generated<Count> {
        for (index, expr) in exprs.iter().enumerate() {
            match &expr.node {
                Expression::Call(name, args) if index + 1 == exprs.len() => {
                    return self.call(name, args, None, expr.line).map(|_| None);
                }
                _ => self.push(expr)?,
            };
        }
        Ok(Some(exprs.len() as u8))
    }

    /// Pushes a list, cut or padded to a length.
    pub fn push_exactly(&mut self, exprs: &[Expr<'a>], wanted: usize) -> Generated {
        let first = self.scope.free;
        let is_open = self.push_all(exprs)?.is_none();
        let call = self.program.code.len().wrapping_sub(1);
        self.scope.free = first;
        for index in 0..wanted {
            let to = self.reserve()?;
            if index >= exprs.len() && !is_open {
                let x = self.constant(Value::NIL);
                self.emit(Op::Move { to, x });
            }
        }
        if is_open && let Op::Call { results, .. } = &mut self.program.code[call].op {
            *results = Some((wanted + 1).saturating_sub(exprs.len()) as u8);
        }
        Ok(())
    }

    fn push_truth(&mut self, condition: &Expr<'a>) -> Generated<Register> {
        let fails = self.jump_if(condition, false)?;
        let (to, yes, no) = (self.reserve()?, self.constant(Value::bool(true)), self.constant(Value::bool(false)));
        self.emit(Op::Move { to, x: yes });
        let done = self.emit(Op::Jump { target: 0 });
        self.land(fails);
        self.emit(Op::Move { to, x: no });
        self.land(vec![done]);
        Ok(to)
    }

    fn push_table(&mut self, items: &[Expr<'a>]) -> Generated<Register> {
        let at = self.reserve()?;
        let is_open = matches!(items.last(), Some(Located { node: Expression::Call(..), .. }));
        let size = (items.len() - usize::from(is_open)) as u32;
        for start in (0..items.len().max(1)).step_by(BATCH) {
            let count = match items[start..].split_at_checked(BATCH) {
                Some((batch, [_, ..])) => self.push_exactly(batch, BATCH).map(|()| Some(BATCH as u8))?,
                _ => self.push_all(&items[start..])?,
            };
            let start = start as u32;
            self.emit(if start == 0 { Op::NewTable { at, count, size } } else { Op::Fill { at, count, start } });
            self.scope.free = at + 1;
        }
        Ok(at)
    }

    fn call(&mut self, name: &str, args: &[Expr<'a>], results: Count, line: u32) -> Generated<Register> {
        let (at, args) = (self.scope.free, self.push_callee(name, args, line)?);
        self.emit(Op::Call { at, args, results });
        self.scope.free = at + 1;
        Ok(at)
    }

    /// Pushes a callee, then its arguments, which might redefine it.
    pub fn push_callee(&mut self, name: &str, args: &[Expr<'a>], line: u32) -> Generated<Count> {
        self.line = line;
        let root = name.split('.').next().unwrap_or(name);
        if self.local(root)?.is_some() {
            return Err(Error::unsupported(line, &format!("call through local '{root}'")));
        }
        let (to, global) = (self.reserve()?, self.global(name).id);
        self.emit(Op::Callee { to, global });
        let count = self.push_all(args)?;
        self.line = line;
        Ok(count)
    }

    pub fn variable(&self, name: &str) -> Generated<Register> {
        let construct = || format!("global variable or function value '{name}' (globals can only be called)");
        self.local(name)?.ok_or_else(|| Error::unsupported(self.line, &construct()))
    }

    pub fn local(&self, name: &str) -> Generated<Option<Register>> {
        let find = |scope: &Scope| scope.locals.iter().rposition(|&local| local == name);
        match find(&self.scope) {
            None if self.enclosing.iter().any(|scope| find(scope).is_some()) => {
                Err(Error::unsupported(self.line, &format!("closure over the outer local '{name}' (an upvalue)")))
            }
            _ if name == "_ENV" => Err(Error::unsupported(self.line, "_ENV")),
            found => Ok(found.map(|register| register as Register)),
        }
    }

    pub fn reserve(&mut self) -> Generated<Register> {
        let register = self.scope.free;
        let full = || Error::at(self.line, "function or expression needs too many registers");
        self.scope.free = register.checked_add(1).ok_or_else(full)?;
        Ok(register)
    }

    pub fn constant(&mut self, value: Value) -> Operand {
        self.program.constants.push(value);
        Operand((WINDOW + self.program.constants.len() - 1) as u32)
    }

    /// Emits an instruction whose errors name these operands.
    pub fn emit_blaming(&mut self, op: Op, operands: &[&Expr]) -> Pc {
        let pc = self.emit(op);
        for (name, operand) in self.program.sources[pc as usize].names.iter_mut().zip(operands) {
            *name = describe(operand);
        }
        pc
    }
}

fn describe(expr: &Expr) -> Option<String> {
    match &expr.node {
        Expression::Group(inner) => describe(inner),
        Expression::Name(name) => Some(format!("local '{name}'")),
        Expression::Index(parts) => Some(match parts[1].node {
            Expression::Constant(key) if matches!(key.as_int(), Some(0..=255)) => "field 'integer index'".into(),
            _ => "field '?'".into(),
        }),
        _ => None,
    }
}
