//! One function's values and blocks.
//!
//! A value is a `let`, and is copied to a [`var`](super::variables) if other blocks use it.

use std::collections::HashMap;

use naga::{BinaryOperator, Expression, Span, Statement, StructMember, TypeInner};
use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Edge, FuncId, Function, Module, Op, Type, Typing, Value};
use sheerleg_opt::Schedule;

use super::code::{Callee, Code, Expr, Globals, Ty};
use super::memory::Memory;
use super::{control, variables};
use crate::{Error, Target};

/// The limit that WGSL promises for a function's parameters.
const MAX_PARAMS: usize = 255;
/// The limit that it promises for the members of a structure.
const MAX_RESULTS: usize = 1023;

pub(super) struct Context<'a> {
    pub module: &'a Module,
    pub globals: Globals,
    pub memory: &'a Memory,
    /// The functions that are written already.
    pub callees: &'a HashMap<FuncId, Callee>,
}

pub(super) struct Body<'a> {
    pub function: &'a Function,
    schedule: &'a Schedule,
    pub code: Code,
    context: &'a Context<'a>,
    /// Each value where it is computed. For a comparison, this is a `bool`.
    expressions: IdMap<Value, Option<Expr>>,
    variables: IdMap<Value, Option<Expr>>,
}

pub(super) fn translate(
    shader: &mut naga::Module,
    context: &Context,
    name: &str,
    function: &Function,
    schedule: &Schedule,
) -> Result<Callee, Error> {
    let (signature, globals) = (function.signature(), context.globals);
    if signature.params.len() > MAX_PARAMS {
        return Err(Target::Wgsl.lacks(format!("more than {MAX_PARAMS} parameters")));
    }
    if signature.results.len() > MAX_RESULTS {
        return Err(Target::Wgsl.lacks(format!("more than {MAX_RESULTS} results")));
    }
    let params: Vec<_> =
        (signature.params.iter().zip(0..)).map(|(&ty, index)| (format!("p{index}"), globals.of(ty))).collect();
    // The prefix keeps it apart from the entry point, and from whatever else WGSL defines.
    let name = format!("fn_{name}");
    let mut code = Code::new(globals, &name, &params, result_type(shader, globals, &signature.results));
    let mut expressions = IdMap::default();
    expressions.reset(function.nodes().len(), None);
    for param in function.params(Function::ENTRY) {
        expressions[param] = Some(code.add(Expression::FunctionArgument(param.index() as u32)));
    }
    let variables = variables::declare(&mut code, function, schedule)?;
    let mut body = Body { function, schedule, code, context, expressions, variables };
    control::write(&mut body)?;
    Ok(body.code.finish(shader))
}

pub(super) fn check_types(function: &Function) -> Result<(), Error> {
    let bodies = function.blocks().flat_map(|block| function.body(block));
    for value in bodies.chain(function.blocks().flat_map(|block| function.params(block))) {
        let node = &function[value];
        let operands = function.operands(value).iter().map(|&operand| function[operand].ty);
        let result = (node.op.typing() != Typing::Void).then_some(node.ty);
        if let Some(ty) = operands.chain(result).find(|ty| !matches!(ty, Type::I32 | Type::F32)) {
            let name = function.shaped(value).map_or(node.op.name().into(), |shaped| shaped.to_string());
            return Err(Target::Wgsl.lacks(format!("`{name}` on {ty}")));
        }
    }
    match function.signature().results.iter().find(|ty| !matches!(ty, Type::I32 | Type::F32)) {
        Some(ty) => Err(Target::Wgsl.lacks(format!("`return` on {ty}"))),
        None => Ok(()),
    }
}

fn result_type(shader: &mut naga::Module, globals: Globals, results: &[Type]) -> Option<Ty> {
    if results.len() < 2 {
        return results.first().map(|&ty| globals.of(ty));
    }
    let member = |(&ty, index): (_, u32)| StructMember {
        name: Some("result".into()),
        ty: globals.of(ty),
        binding: None,
        offset: 4 * index,
    };
    let inner =
        TypeInner::Struct { members: results.iter().zip(0..).map(member).collect(), span: 4 * results.len() as u32 };
    Some(shader.types.insert(naga::Type { name: Some("Results".into()), inner }, Span::UNDEFINED))
}

impl Body<'_> {
    /// A value as seen from a block. With `hide`, a constant is kept from WGSL's own arithmetic.
    pub fn get(&mut self, block: Block, value: Value, hide: bool) -> Expr {
        let node = &self.function[value];
        match (node.constant(), self.variables[value], self.expressions[value]) {
            (Some(constant), ..) => self.code.constant(node.ty, constant.bits() as u32, hide),
            (_, Some(variable), _)
                if node.op == Op::Param || self.schedule.block(self.function, value) != Some(block) =>
            {
                self.code.load(variable)
            }
            (.., Some(test)) if node.op.is_test() => {
                self.code.add(Expression::As { expr: test, target: naga::Scalar::U32 })
            }
            (.., expression) => expression.expect("a value precedes its users"),
        }
    }

    /// Whether a value is not zero.
    pub fn condition(&mut self, block: Block, value: Value) -> Expr {
        if self.function[value].op.is_test() && self.schedule.block(self.function, value) == Some(block) {
            return self.expressions[value].expect("a value precedes its users");
        }
        let number = self.get(block, value, true);
        self.code.with(BinaryOperator::NotEqual, number, 0)
    }

    /// Reads every argument before it writes any phi.
    pub fn edge(&mut self, edge: Edge) {
        let (function, from) = (self.function, self.function.source(edge));
        let copies = function.arguments(edge).filter(|(phi, argument)| phi != argument);
        let copies: Vec<_> = copies.map(|(phi, argument)| (phi, self.get(from, argument, false))).collect();
        for (phi, value) in copies {
            self.code.push(Statement::Store { pointer: self.variables[phi].expect("a phi has one"), value });
        }
    }

    /// Writes a block, but not its choice of successor.
    pub fn block(&mut self, block: Block) -> Result<(), Error> {
        let function = self.function;
        for &value in self.schedule.nodes(block) {
            let node = &function[value];
            match node.op {
                Op::Param | Op::Result | Op::ProbeStack | Op::Jump | Op::Branch | Op::Switch => {}
                Op::Call => {
                    let results = self.call(block, value)?;
                    function.results(value).zip(results).for_each(|(result, given)| self.define(block, result, given));
                }
                Op::TailCall => {
                    let results = self.call(block, value)?;
                    self.leave(results);
                }
                Op::Return => {
                    let results = self.operands(block, value);
                    self.leave(results);
                }
                Op::Trap => self.code.trap(node.trap()),
                Op::TrapIf => {
                    let condition = self.condition(block, node.x());
                    self.code.trap_if(condition, node.trap());
                }
                Op::MemoryStore => {
                    let (address, stored) = (self.get(block, node.x(), true), self.get(block, node.y(), false));
                    self.context.memory.store(&mut self.code, function, value, address, stored);
                }
                op => {
                    let result = self.compute(block, value).ok_or_else(|| Target::Wgsl.lacks_op(op))?;
                    self.code.function.named_expressions.insert(result, format!("v{}", value.index()));
                    self.define(block, value, result);
                }
            }
        }
        Ok(())
    }

    fn compute(&mut self, block: Block, value: Value) -> Option<Expr> {
        let (function, node) = (self.function, &self.function[value]);
        match node.op {
            Op::Select => {
                let (accept, reject) = (self.get(block, node.y(), false), self.get(block, node.z(), false));
                let condition = self.condition(block, node.x());
                Some(self.code.select(condition, accept, reject))
            }
            Op::MemoryLoad => {
                let address = self.get(block, node.x(), true);
                Some(self.context.memory.load(&mut self.code, function, value, address))
            }
            op if op.is_arithmetic() && op.arity() == Some(1) => {
                let x = self.get(block, node.x(), true);
                self.code.one_operand(op, node.ty, x)
            }
            op if op.is_arithmetic() => {
                let known = function[node.y()].constant().map(|constant| constant.bits() as u32);
                let (x, y) = (self.get(block, node.x(), known.is_some()), self.get(block, node.y(), false));
                if op.is_test() { self.code.test(op, x, y) } else { self.code.two_operands(op, x, y, known) }
            }
            _ => None,
        }
    }

    fn define(&mut self, block: Block, value: Value, expression: Expr) {
        self.expressions[value] = Some(expression);
        if let Some(pointer) = self.variables[value] {
            let value = self.get(block, value, false);
            self.code.push(Statement::Store { pointer, value });
        }
    }

    fn operands(&mut self, block: Block, user: Value) -> Vec<Expr> {
        self.function.operands(user).iter().map(|&operand| self.get(block, operand, false)).collect()
    }

    fn call(&mut self, block: Block, call: Value) -> Result<Vec<Expr>, Error> {
        let node = &self.function[call];
        let declared = &self.context.module[node.callee()];
        let Some(&callee) = self.context.callees.get(&node.callee()) else {
            let (op, name) = (node.op.name(), declared.name().escape_debug());
            return Err(Target::Wgsl.lacks(match declared.body() {
                Some(_) => format!("recursion (a `{op}` of `{name}`)"),
                None => format!("a `{op}` of the import `{name}`"),
            }));
        };
        let arguments = self.operands(block, call);
        Ok(match (self.code.call(callee, arguments), declared.signature().results.len() as u32) {
            (Some(base), count @ 2..) => {
                (0..count).map(|index| self.code.add(Expression::AccessIndex { base, index })).collect()
            }
            (result, _) => Vec::from_iter(result),
        })
    }

    fn leave(&mut self, components: Vec<Expr>) {
        let value = match &self.code.function.result {
            &Some(naga::FunctionResult { ty, .. }) if components.len() > 1 => {
                Some(self.code.add(Expression::Compose { ty, components }))
            }
            _ => components.first().copied(),
        };
        self.code.push(Statement::Return { value });
    }
}
