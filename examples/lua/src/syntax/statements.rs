//! Generates bytecode for statements. Locals take the lowest registers, and temporaries stack up above them.

use std::collections::HashMap;
use std::mem;

use super::tree::{Block, Expr, Expression, Located, Statement};
use crate::bytecode::*;
use crate::error::Error;
use crate::value::Value;

pub type Generated<T = ()> = Result<T, Error>;

pub fn generate(file: &Block) -> Generated<Program> {
    let mut generator = Generator::default();
    for (name, function) in BUILT_IN {
        generator.global(name).is_defined = true;
        generator.program.functions.push(function);
    }
    generator.function_body(file)?;
    let Generator { program, globals, .. } = generator;
    match program.global_names.iter().find(|&name| !globals[name].is_defined && super::is_missing_library(name)) {
        Some(name) => Err(Error::unsupported(globals[name].first_line, &format!("library function '{name}'"))),
        None => Ok(program),
    }
}

#[derive(Default)]
pub struct Generator<'a> {
    pub program: Program,
    pub scope: Scope<'a>,
    /// The functions whose text surrounds this one.
    pub enclosing: Vec<Scope<'a>>,
    globals: HashMap<String, Global>,
    pub line: u32,
}

pub struct Global {
    pub id: GlobalId,
    first_line: u32,
    is_defined: bool,
}

#[derive(Default)]
pub struct Scope<'a> {
    /// By register.
    pub locals: Vec<&'a str>,
    /// The first free register.
    pub free: Register,
    /// The jumps out of each open loop.
    breaks: Vec<Vec<Pc>>,
}

impl<'a> Generator<'a> {
    fn function_body(&mut self, body: &Block<'a>) -> Generated {
        self.block(body)?;
        self.emit(Op::Return { at: 0, count: Some(0) });
        Ok(())
    }

    fn block(&mut self, block: &Block<'a>) -> Generated {
        let outer = self.scope.locals.len();
        for statement in block {
            self.scope.free = self.scope.locals.len() as Register;
            self.statement(statement)?;
        }
        self.scope.locals.truncate(outer);
        self.scope.free = outer as Register;
        Ok(())
    }

    fn statement(&mut self, &Located { line, ref node }: &Located<Statement<'a>>) -> Generated {
        self.line = line;
        match node {
            Statement::Local(names, values) => {
                self.push_exactly(values, names.len())?;
                self.scope.locals.extend(names);
            }
            Statement::Assign(targets, values) => self.assign(targets, values, line)?,
            Statement::Call(call) => self.push_exactly(std::slice::from_ref(call), 0)?,
            Statement::Do(block) => self.block(block)?,
            Statement::If(arms, otherwise) => {
                let mut exits = Vec::new();
                for (index, (condition, block)) in arms.iter().enumerate() {
                    let skips = self.jump_if(condition, false)?;
                    self.block(block)?;
                    if index + 1 < arms.len() || !otherwise.is_empty() {
                        exits.push(self.emit(Op::Jump { target: 0 }));
                    }
                    self.land(skips);
                }
                self.block(otherwise)?;
                self.land(exits);
            }
            Statement::While(condition, body) => {
                let target = self.pc();
                let exits = self.jump_if(condition, false)?;
                self.loop_body(body, exits, target, |entry| Op::Loop { target, entry })?;
            }
            Statement::For { name, range, body } => self.numeric_for(name, range, body, line)?,
            Statement::Function { name, params, body } => self.define(name, params, body)?,
            Statement::Break => {
                let jump = self.emit(Op::Jump { target: 0 });
                self.scope.breaks.last_mut().ok_or(Error::at(line, "break outside loop"))?.push(jump);
            }
            Statement::Return(values) => self.return_values(values)?,
        }
        Ok(())
    }

    fn numeric_for(&mut self, name: &'a str, range: &[Expr<'a>], body: &Block<'a>, line: u32) -> Generated {
        let at = self.scope.free;
        range.iter().try_for_each(|part| self.push(part).map(drop))?;
        let step = match range.get(2).map(|step| &step.node) {
            None => {
                let (to, x) = (self.reserve()?, self.constant(Value::int(1)));
                self.emit(Op::Move { to, x });
                x
            }
            Some(&Expression::Constant(step)) => self.constant(step),
            Some(_) => (at + 2).into(),
        };
        self.scope.locals.extend([name, "", ""]);
        self.line = line;
        let prepare = self.emit(Op::ForPrepare { at, exit: 0 });
        let target = self.pc();
        if assigns(body, name) {
            // The body gets a copy, so that it cannot disturb the counting.
            let to = self.reserve()?;
            self.scope.locals.push(name);
            self.emit(Op::Move { to, x: at.into() });
        }
        self.loop_body(body, vec![prepare], target, |entry| Op::ForLoop { at, step, target, entry })?;
        self.scope.locals.truncate(at.into());
        Ok(())
    }

    fn loop_body(&mut self, body: &Block<'a>, exits: Vec<Pc>, header: Pc, close: impl Fn(EntryId) -> Op) -> Generated {
        self.scope.breaks.push(exits);
        self.block(body)?;
        let entry = self.entry(Entry::Loop { header });
        self.emit(close(entry));
        let exits = self.scope.breaks.pop().unwrap_or_default();
        self.land(exits);
        Ok(())
    }

    fn define(&mut self, name: &str, params: &[&'a str], body: &Block<'a>) -> Generated {
        if self.local(name)?.is_some() {
            return Err(Error::unsupported(self.line, &format!("function stored in local '{name}'")));
        } else if matches!(name, "math" | "_ENV") {
            return Err(Error::unsupported(self.line, &format!("redefinition of '{name}'")));
        }
        let skip = self.emit(Op::Jump { target: 0 });
        self.enclosing.push(mem::take(&mut self.scope));
        for &param in params {
            self.reserve()?;
            self.scope.locals.push(param);
        }
        let (start, params) = (self.pc(), self.scope.free);
        self.function_body(body)?;
        self.scope = self.enclosing.pop().unwrap_or_default();
        self.land(vec![skip]);

        let (entry, function) = (self.entry(Entry::Function { start, params }), self.program.functions.len() as u32);
        self.program.functions.push(Function::Lua(Body { start, end: self.pc(), params, entry }));
        let global = self.global(name);
        global.is_defined = true;
        let global = global.id;
        self.emit(Op::Define { global, function });
        Ok(())
    }

    fn return_values(&mut self, values: &[Expr<'a>]) -> Generated {
        let at = self.scope.free;
        let op = match values {
            [Located { node: Expression::Call(name, args), line }] => {
                Op::TailCall { at, args: self.push_callee(name, args, *line)? }
            }
            [Located { node: Expression::Name(name), .. }] => Op::Return { at: self.variable(name)?, count: Some(1) },
            _ => Op::Return { at, count: self.push_all(values)? },
        };
        self.emit(op);
        Ok(())
    }

    /// Like Lua, it evaluates everything from left to right, then assigns from right to left.
    fn assign(&mut self, targets: &[Expr<'a>], values: &[Expr<'a>], line: u32) -> Generated {
        let mut assigned = Vec::new();
        for target in targets {
            if let Expression::Name(name) = target.node {
                assigned.push(Operand::from(self.variable(name)?));
            }
        }
        if let ([_], [local], [value]) = (targets, &assigned[..], values) {
            return self.evaluate(value, local.0 as Register);
        }
        let mut places = Vec::new();
        for target in targets {
            let mut stable = |part| match self.operand(part)? {
                operand if assigned.contains(&operand) => self.push(part).map(Operand::from),
                operand => Ok(operand),
            };
            places.push(match &target.node {
                Expression::Index(parts) => (stable(&parts[0])?, Some((stable(&parts[1])?, &parts[0]))),
                Expression::Name(name) => (self.variable(name)?.into(), None),
                _ => return Err(Error::at(target.line, "syntax error: this cannot be assigned to")),
            });
        }
        // The last value is stored first, so it need not be copied.
        let first = self.scope.free;
        let last = match values.split_last() {
            Some((last, others)) if values.len() == targets.len() => {
                others.iter().try_for_each(|value| self.push(value).map(drop))?;
                Some(self.operand(last)?)
            }
            _ => self.push_exactly(values, targets.len()).map(|()| None)?,
        };
        self.line = line;
        for (index, (place, field)) in places.into_iter().enumerate().rev() {
            let value = last.filter(|_| index + 1 == targets.len()).unwrap_or((first + index as Register).into());
            match field {
                Some((key, table)) => self.emit_blaming(Op::Set { table: place, key, value }, &[table]),
                None => self.emit(Op::Move { to: place.0 as Register, x: value }),
            };
        }
        Ok(())
    }

    pub fn global(&mut self, name: &str) -> &mut Global {
        self.globals.entry(name.into()).or_insert_with(|| {
            self.program.global_names.push(name.into());
            Global { id: self.program.global_names.len() as GlobalId - 1, first_line: self.line, is_defined: false }
        })
    }

    fn entry(&mut self, entry: Entry) -> EntryId {
        self.program.entries.push(entry);
        self.program.entries.len() as EntryId - 1
    }

    fn pc(&self) -> Pc {
        self.program.code.len() as Pc
    }

    pub fn emit(&mut self, op: Op) -> Pc {
        self.program.code.push(Instruction { op, seen: Default::default(), was_slow: false.into() });
        self.program.sources.push(Source { line: self.line, names: [None, None] });
        self.pc() - 1
    }

    /// Points these jumps at the next instruction.
    pub fn land(&mut self, jumps: Vec<Pc>) {
        for jump in jumps {
            *self.program.code[jump as usize].op.target_mut().expect("a jump") = self.pc();
        }
    }
}

fn assigns(block: &Block, name: &str) -> bool {
    block.iter().any(|statement| match &statement.node {
        Statement::Assign(targets, _) => targets.iter().any(|it| matches!(it.node, Expression::Name(it) if it == name)),
        Statement::Do(body) | Statement::While(_, body) | Statement::For { body, .. } => assigns(body, name),
        Statement::If(arms, otherwise) => arms.iter().any(|arm| assigns(&arm.1, name)) || assigns(otherwise, name),
        _ => false,
    })
}
