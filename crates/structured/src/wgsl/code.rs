//! A short way to write naga's functions. Every `i32` of the IR is a `u32` here.

use naga::{
    AddressSpace, BinaryOperator, Expression, FunctionArgument, FunctionResult, GlobalVariable, Handle, Literal,
    LocalVariable, MathFunction, Range, Scalar, Span, Statement, TypeInner,
};
use sheerleg_ir::{Trap, Type};

pub(super) type Expr = Handle<Expression>;
pub(super) type Ty = Handle<naga::Type>;

/// What every function of a shader may use.
#[derive(Clone, Copy)]
pub(super) struct Globals {
    pub unsigned: Ty,
    pub signed: Ty,
    pub float: Ty,
    /// Zero, or one more than the code of the trap that is ending this invocation.
    pub trap: Handle<GlobalVariable>,
    /// Always zero, but no constant: WGSL refuses constant expressions that overflow or are not finite.
    zero: Handle<GlobalVariable>,
}

#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub handle: Handle<naga::Function>,
    pub has_result: bool,
    pub may_trap: bool,
}

impl Globals {
    pub fn declare(shader: &mut naga::Module) -> Self {
        let [unsigned, signed, float] =
            [Scalar::U32, Scalar::I32, Scalar::F32].map(|scalar| declare_type(shader, TypeInner::Scalar(scalar)));
        let [trap, zero] = ["trap", "zero"].map(|name| declare_global(shader, name, unsigned, None));
        Globals { unsigned, signed, float, trap, zero }
    }

    pub fn of(self, ty: Type) -> Ty {
        if ty == Type::F32 { self.float } else { self.unsigned }
    }
}

pub(super) fn declare_type(shader: &mut naga::Module, inner: TypeInner) -> Ty {
    shader.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
}

/// A storage buffer if it has a binding, and otherwise a variable of each invocation.
pub(super) fn declare_global(
    shader: &mut naga::Module,
    name: &str,
    ty: Ty,
    binding: Option<u32>,
) -> Handle<GlobalVariable> {
    let storage = AddressSpace::Storage { access: naga::StorageAccess::LOAD | naga::StorageAccess::STORE };
    let variable = GlobalVariable {
        name: Some(name.into()),
        space: binding.map_or(AddressSpace::Private, |_| storage),
        binding: binding.map(|binding| naga::ResourceBinding { group: 0, binding }),
        ty,
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    shader.global_variables.append(variable, Span::UNDEFINED)
}

/// A function being written.
pub(super) struct Code {
    pub globals: Globals,
    pub function: naga::Function,
    /// The innermost open block.
    pub block: naga::Block,
    choice: Option<Expr>,
    may_trap: bool,
}

impl Code {
    pub fn new(globals: Globals, name: &str, params: &[(String, Ty)], result: Option<Ty>) -> Self {
        let argument =
            |(name, ty): &(String, Ty)| FunctionArgument { name: Some(name.clone()), ty: *ty, binding: None };
        let function = naga::Function {
            name: Some(name.into()),
            arguments: params.iter().map(argument).collect(),
            result: result.map(|ty| FunctionResult { ty, binding: None }),
            ..naga::Function::default()
        };
        Code { globals, function, block: naga::Block::new(), choice: None, may_trap: false }
    }

    pub fn into_function(mut self) -> naga::Function {
        // WGSL cannot always see that the end is out of reach.
        if self.falls_through() {
            self.give_up();
        }
        naga::Function { body: self.block, ..self.function }
    }

    pub fn finish(self, shader: &mut naga::Module) -> Callee {
        let (has_result, may_trap) = (self.function.result.is_some(), self.may_trap);
        Callee { handle: shader.functions.append(self.into_function(), Span::UNDEFINED), has_result, may_trap }
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    fn falls_through(&self) -> bool {
        !matches!(self.block.last(), Some(Statement::Return { .. } | Statement::Break | Statement::Continue))
    }

    /// Evaluates an expression here. In particular, a load keeps the value that it finds here.
    pub fn add(&mut self, expression: Expression) -> Expr {
        let is_emitted = !expression.needs_pre_emit() && !matches!(expression, Expression::CallResult(_));
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if is_emitted {
            self.push(Statement::Emit(Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    pub fn number(&mut self, number: u32) -> Expr {
        self.add(Expression::Literal(Literal::U32(number)))
    }

    /// A number that WGSL does not take for a constant.
    pub fn hidden_number(&mut self, number: u32) -> Expr {
        let zero = self.load_global(self.globals.zero);
        self.with(BinaryOperator::InclusiveOr, zero, number)
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.add(Expression::Binary { op, left, right })
    }

    /// `left op number`.
    pub fn with(&mut self, op: BinaryOperator, left: Expr, number: u32) -> Expr {
        let right = self.number(number);
        self.binary(op, left, right)
    }

    pub fn math(&mut self, fun: MathFunction, arg: Expr, arg1: Option<Expr>) -> Expr {
        self.add(Expression::Math { fun, arg, arg1, arg2: None, arg3: None })
    }

    pub fn select(&mut self, condition: Expr, accept: Expr, reject: Expr) -> Expr {
        self.add(Expression::Select { condition, accept, reject })
    }

    pub fn bitcast(&mut self, ty: Ty, expr: Expr) -> Expr {
        self.add(Expression::Bitcast { expr, ty })
    }

    /// Declares a variable, which starts as zero, and gives its address.
    pub fn variable(&mut self, name: &str, ty: Ty) -> Expr {
        let variable = LocalVariable { name: Some(name.into()), ty, init: None };
        let handle = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.add(Expression::LocalVariable(handle))
    }

    /// The variable in which a long switch notes its choice.
    pub fn choice(&mut self) -> Expr {
        let choice = self.choice.unwrap_or_else(|| self.variable("choice", self.globals.unsigned));
        *self.choice.insert(choice)
    }

    pub fn load(&mut self, pointer: Expr) -> Expr {
        self.add(Expression::Load { pointer })
    }

    pub fn load_global(&mut self, global: Handle<GlobalVariable>) -> Expr {
        let pointer = self.add(Expression::GlobalVariable(global));
        self.load(pointer)
    }

    pub fn store_number(&mut self, pointer: Expr, number: u32) {
        let value = self.number(number);
        self.push(Statement::Store { pointer, value });
    }

    /// Writes statements into a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> naga::Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    pub fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Self)) {
        let accept = self.nested(write);
        self.push(Statement::If { condition, accept, reject: naga::Block::new() });
    }

    /// Calls a function, and returns if that trapped.
    pub fn call(&mut self, callee: Callee, arguments: Vec<Expr>) -> Option<Expr> {
        let result = callee.has_result.then(|| self.add(Expression::CallResult(callee.handle)));
        self.push(Statement::Call { function: callee.handle, arguments, result });
        if callee.may_trap {
            self.may_trap = true;
            let trap = self.load_global(self.globals.trap);
            let has_trapped = self.with(BinaryOperator::NotEqual, trap, 0);
            self.when(has_trapped, Self::give_up);
        }
        result
    }

    pub fn trap(&mut self, trap: Trap) {
        self.may_trap = true;
        let pointer = self.add(Expression::GlobalVariable(self.globals.trap));
        self.store_number(pointer, u32::from(trap.code()) + 1);
        self.give_up();
    }

    pub fn trap_if(&mut self, condition: Expr, trap: Trap) {
        self.when(condition, |code| code.trap(trap));
    }

    /// Returns a value that nobody will use.
    fn give_up(&mut self) {
        let value = self.function.result.as_ref().map(|result| result.ty).map(|ty| self.add(Expression::ZeroValue(ty)));
        self.push(Statement::Return { value });
    }
}
