//! Arithmetic, comparisons and numeric `for`, on operands of known kinds.

use sheerleg::{Op, Type, Value};

use super::registers::{Known, Typed};
use super::{Step, Translator};
use crate::bytecode::{Binary, Operand, Pc, Register, Test};
use crate::jit::deoptimize::Reason;
use crate::operations::{Arithmetic, Comparison};
use crate::value::{Kind, TWO_TO_63};

/// Floats hold every integer up to here.
const EXACT: f64 = (1u64 << 53) as f64;

impl Translator<'_> {
    /// Anything but a number is an error, for the interpreter to report.
    pub(super) fn read_number(&mut self, operand: Operand, index: usize) -> Step<Typed> {
        let value = self.read_known(operand, index)?;
        if value.known.is_number() { Some(value) } else { self.exit(Reason::Leave) }
    }

    pub(super) fn float(&mut self, number: Typed) -> Value {
        if number.known == Known::INT { self.b.convert_s(Type::F64, number.bits) } else { number.bits }
    }

    fn write_number(&mut self, to: Register, bits: Value) -> Step {
        let number = self.number(bits);
        self.write(to, number)
    }

    pub(super) fn arithmetic(&mut self, op: Arithmetic, Binary { to, x, y }: Binary) -> Step {
        let operands = [self.read_number(x, 0)?, self.read_number(y, 1)?];
        let is_int = operands.iter().all(|it| it.known == Known::INT) && op != Arithmetic::Divide;
        let [x, y] = operands.map(|it| if is_int { it.bits } else { self.float(it) });
        let slow_path = |it: &mut Self| {
            let result = it.perform(&operands);
            let result = it.narrow(result, if is_int { Kind::Int } else { Kind::Float });
            it.write(to, result)
        };
        let result = match op {
            Arithmetic::Add => self.b.binary(if is_int { Op::Add } else { Op::FAdd }, x, y),
            Arithmetic::Subtract => self.b.binary(if is_int { Op::Sub } else { Op::FSub }, x, y),
            Arithmetic::Multiply => self.b.binary(if is_int { Op::Mul } else { Op::FMul }, x, y),
            Arithmetic::Divide => self.b.fdiv(x, y),
            _ if is_int => {
                let is_positive = self.b.gt_s(y, 0);
                self.require(is_positive, slow_path)?;
                self.divide_by_positive(op, x, y)
            }
            Arithmetic::FloorDivide => self.floor_quotient(x, y),
            Arithmetic::Modulo => {
                let (rest, is_exact) = self.float_modulo(x, y);
                self.require(is_exact, slow_path)?;
                rest
            }
        };
        self.write_number(to, result)
    }

    fn divide_by_positive(&mut self, op: Arithmetic, x: Value, y: Value) -> Value {
        let b = &mut *self.b;
        if let Some(power) = b.constant_of(y).map(|it| it.bits()).filter(|it| it.is_power_of_two()) {
            return if op == Arithmetic::Modulo { b.and(x, power - 1) } else { b.shr_s(x, power.ilog2()) };
        }
        // Complementing a negative dividend before and after makes an unsigned quotient round down.
        let sign = b.shr_s(x, 63);
        let magnitude = b.xor(x, sign);
        let quotient = b.div_u(magnitude, y);
        let quotient = b.xor(quotient, sign);
        let multiple = b.mul(quotient, y);
        if op == Arithmetic::Modulo { b.sub(x, multiple) } else { quotient }
    }

    fn floor_quotient(&mut self, x: Value, y: Value) -> Value {
        let quotient = self.b.fdiv(x, y);
        self.b.ffloor(quotient)
    }

    /// `x - floor(x / y) * y` has no rounding error for a whole, positive `y` and a moderate, positive `x`,
    /// unless the quotient was rounded up, which makes it negative.
    fn float_modulo(&mut self, x: Value, y: Value) -> (Value, Value) {
        let quotient = self.floor_quotient(x, y);
        let b = &mut *self.b;
        let (multiple, whole) = (b.fmul(quotient, y), b.ffloor(y));
        let rest = b.fsub(x, multiple);
        let tests = [b.feq(y, whole), b.fgt(y, 0), b.fgt(x, 0), b.flt(x, EXACT / 2.0)];
        let is_in_range = b.fge(rest, 0);
        (rest, tests.into_iter().fold(is_in_range, |all, test| b.and(all, test)))
    }

    pub(super) fn negate(&mut self, to: Register, x: Operand) -> Step {
        let x = self.read_number(x, 0)?;
        let result = if x.known == Known::INT { self.b.sub(0, x.bits) } else { self.b.fneg(x.bits) };
        self.write_number(to, result)
    }

    /// A float without a fraction, as an integer.
    pub(super) fn whole_to_int(&mut self, whole: Value) -> Value {
        let fits = self.is_below(whole, TWO_TO_63);
        self.require_or_leave(fits);
        self.b.trunc_sat_s(Type::I64, whole)
    }

    fn is_below(&mut self, float: Value, bound: f64) -> Value {
        let magnitude = self.b.fabs(float);
        self.b.flt(magnitude, bound)
    }

    fn is_small_constant(&self, operand: Operand) -> bool {
        operand.register().is_none()
            && self.input.program.constant(operand).to_float().is_some_and(|it| it.abs() < EXACT)
    }

    pub(super) fn compare(&mut self, op: Comparison, test: Test) -> Step {
        let (mut x, mut y) = (self.read(test.x), self.read(test.y));
        let may_be_number = |it: Typed| it.known == Known::Any || it.known.is_number();
        if may_be_number(x) && may_be_number(y) {
            (x, y) = (self.read_known(test.x, 0)?, self.read_known(test.y, 1)?);
        }
        let (int_op, float_op) = match op {
            Comparison::Equal => (Op::Eq, Op::FEq),
            Comparison::Less => (Op::LtS, Op::FLt),
            Comparison::LessEqual => (Op::LeS, Op::FLe),
        };
        let holds = match (x.known, y.known) {
            (Known::INT, Known::INT) => self.b.binary(int_op, x.bits, y.bits),
            (Known::INT | Known::FLOAT, Known::INT | Known::FLOAT) => {
                let floats = [x, y].map(|it| self.float(it));
                // If either side is small, rounding the integer cannot change the answer.
                if x.known != y.known && !self.is_small_constant(test.x) && !self.is_small_constant(test.y) {
                    let [x, y] = floats.map(|it| self.is_below(it, EXACT));
                    let is_safe = self.b.or(x, y);
                    self.require_or_leave(is_safe);
                }
                self.b.binary(float_op, floats[0], floats[1])
            }
            _ if op == Comparison::Equal => self.b.eq(x.tag, y.tag),
            _ => return self.exit(Reason::Leave),
        };
        self.jump_if(holds, test.when, test.target)
    }

    /// As [`prepare_for`](crate::operations::prepare_for). The builder folds most of it for a constant step.
    pub(super) fn prepare_for(&mut self, at: Register, exit: Pc) -> Step {
        let [first, limit, step] = [0, 1, 2].map(|part| Operand::from(at + part));
        let parts @ [first, limit, step] =
            [self.read_number(first, 0)?, self.read_number(limit, 1)?, self.read_number(step, 2)?];
        if first.known == Known::FLOAT || step.known == Known::FLOAT {
            let [first, limit, step] = parts.map(|it| self.float(it));
            let (moves, rises) = (self.b.fne(step, 0), self.b.fgt(step, 0));
            self.require_or_leave(moves);
            let (low, high) = (self.b.select(rises, first, limit), self.b.select(rises, limit, first));
            let is_empty = self.b.flt(high, low);
            self.jump_if(is_empty, true, exit)?;
            return (at..).zip([first, limit, step]).try_for_each(|(to, part)| self.write_number(to, part));
        }
        let (first, step) = (first.bits, step.bits);
        let (moves, rises) = (self.b.ne(step, 0), self.b.gt_s(step, 0));
        self.require_or_leave(moves);
        let limit = if limit.known == Known::INT {
            limit.bits
        } else {
            let (below, above) = (self.b.ffloor(limit.bits), self.b.fceil(limit.bits));
            let whole = self.b.select(rises, below, above);
            self.whole_to_int(whole)
        };
        let (low, high) = (self.b.select(rises, first, limit), self.b.select(rises, limit, first));
        let is_empty = self.b.lt_s(high, low);
        self.jump_if(is_empty, true, exit)?;

        let b = &mut *self.b;
        let (distance, negated) = (b.sub(high, low), b.sub(0, step));
        let stride = b.select(rises, step, negated);
        let excess = b.rem_u(distance, stride);
        let (lowered, raised) = (b.sub(limit, excess), b.add(limit, excess));
        let last = b.select(rises, lowered, raised);
        let end = b.add(last, step);
        self.write_number(at + 1, end)
    }

    pub(super) fn advance_for(&mut self, at: Register, step: Operand, body: Pc) -> Step {
        self.offer_failure();
        let index = self.read_number(at.into(), 0)?;
        // The three registers of a loop always have one kind.
        let kind = if index.known == Known::INT { Kind::Int } else { Kind::Float };
        let [limit, step] = [(at + 1).into(), step].map(|operand: Operand| {
            let value = self.read(operand);
            self.narrow(value, kind)
        });
        let (next, goes_on) = if kind == Kind::Int {
            if step.known != Known::INT {
                return self.exit(Reason::Leave);
            }
            let next = self.b.add(index.bits, step.bits);
            (next, self.b.ne(next, limit.bits))
        } else {
            let step = self.float(step);
            let (next, rises) = (self.b.fadd(index.bits, step), self.b.fgt(step, 0));
            let (low, high) = (self.b.select(rises, next, limit.bits), self.b.select(rises, limit.bits, next));
            (next, self.b.fle(low, high))
        };
        self.side_path(goes_on, true, false, |it| {
            it.write_number(at, next);
            it.jump(body)
        })
    }
}
