//! Constant expressions, which give globals, elements and segment offsets their values.

use wasmparser::{ConstExpr, Operator};

/// Values are bits, as in the instance's context. The upper half of an `i32` means nothing.
pub(crate) enum Constant {
    Single(Step),
    Postfix(Box<[Step]>),
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Word(u64),
    Vector([u8; 16]),
    Function(u32),
    Global(u32),
    Add,
    Sub,
    Mul,
}

impl Constant {
    /// Reads an expression that has been validated.
    pub fn read(expression: &ConstExpr) -> wasmparser::Result<Self> {
        let mut operators = expression.get_operators_reader();
        let first = step(operators.read()?).expect("a valid expression has a value");
        let mut steps = Vec::new();
        while let Some(next) = step(operators.read()?) {
            steps.push(next);
        }
        Ok(if steps.is_empty() {
            Constant::Single(first)
        } else {
            Constant::Postfix([&[first], &*steps].concat().into())
        })
    }

    /// The value, if it is a number, vector or null written out.
    #[inline]
    pub fn literal(&self) -> Option<u128> {
        match *self {
            Constant::Single(Step::Word(word)) => Some(word.into()),
            Constant::Single(Step::Vector(bytes)) => Some(u128::from_le_bytes(bytes)),
            _ => None,
        }
    }

    pub fn function(&self) -> Option<u32> {
        if let Constant::Single(Step::Function(index)) = *self { Some(index) } else { None }
    }

    pub fn evaluate(&self, function: impl Fn(u32) -> u64, global: impl Fn(u32) -> u128) -> u128 {
        let run = |step, stack: &mut Vec<u128>| {
            let operation = match step {
                Step::Word(word) => return word.into(),
                Step::Vector(bytes) => return u128::from_le_bytes(bytes),
                Step::Function(index) => return function(index).into(),
                Step::Global(index) => return global(index),
                Step::Add => u128::wrapping_add,
                Step::Sub => u128::wrapping_sub,
                Step::Mul => u128::wrapping_mul,
            };
            let (y, x) = stack.pop().zip(stack.pop()).expect("validation counted the operands");
            operation(x, y)
        };
        let mut stack = Vec::new();
        match self {
            Constant::Single(step) => run(*step, &mut stack),
            Constant::Postfix(steps) => {
                for &step in steps {
                    let result = run(step, &mut stack);
                    stack.push(result);
                }
                stack[0]
            }
        }
    }
}

fn step(operator: Operator) -> Option<Step> {
    Some(match operator {
        Operator::I32Const { value } => Step::Word(value.cast_unsigned().into()),
        Operator::I64Const { value } => Step::Word(value.cast_unsigned()),
        Operator::F32Const { value } => Step::Word(value.bits().into()),
        Operator::F64Const { value } => Step::Word(value.bits()),
        Operator::V128Const { value } => Step::Vector(*value.bytes()),
        Operator::RefNull { .. } => Step::Word(0),
        Operator::RefFunc { function_index } => Step::Function(function_index),
        Operator::GlobalGet { global_index } => Step::Global(global_index),
        Operator::I32Add | Operator::I64Add => Step::Add,
        Operator::I32Sub | Operator::I64Sub => Step::Sub,
        Operator::I32Mul | Operator::I64Mul => Step::Mul,
        Operator::End => return None,
        other => unreachable!("validation allows no {other:?} in a constant"),
    })
}
