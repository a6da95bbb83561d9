//! What Lua's operators mean. The interpreter runs these, and so does compiled code off its fast paths.

use crate::error::{Outcome, fault, wrong_type};
use crate::value::{TWO_TO_63, Value, tag};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Less,
    LessEqual,
}

impl Comparison {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, x: T, y: T) -> bool {
        match self {
            Comparison::Equal => x == y,
            Comparison::Less => x < y,
            Comparison::LessEqual => x <= y,
        }
    }
}

#[inline(always)]
pub fn arithmetic(op: Arithmetic, x: Value, y: Value) -> Outcome<Value> {
    use Arithmetic::*;
    if let (Some(x), Some(y)) = (x.as_int(), y.as_int()) {
        // Rust rounds quotients toward zero, and Lua toward minus infinity.
        let rounded_up = || x.wrapping_rem(y) != 0 && (x < 0) != (y < 0);
        return Ok(Value::int(match op {
            Add => x.wrapping_add(y),
            Subtract => x.wrapping_sub(y),
            Multiply => x.wrapping_mul(y),
            Divide => return Ok(Value::float(x as f64 / y as f64)),
            FloorDivide if y == 0 => return fault("attempt to divide by zero"),
            FloorDivide => x.wrapping_div(y) - i64::from(rounded_up()),
            Modulo if y == 0 => return fault("attempt to perform 'n%0'"),
            Modulo => x.wrapping_rem(y) + if rounded_up() { y } else { 0 },
        }));
    }
    let Some(x) = x.to_float() else { return wrong_type("perform arithmetic on", x, 0) };
    let Some(y) = y.to_float() else { return wrong_type("perform arithmetic on", y, 1) };
    Ok(Value::float(match op {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        FloorDivide => (x / y).floor(),
        Modulo => match x % y {
            rest if (rest > 0.0 && y < 0.0) || (rest < 0.0 && y > 0.0) => rest + y,
            rest => rest,
        },
    }))
}

#[inline(always)]
pub fn negate(x: Value) -> Outcome<Value> {
    match (x.as_int(), x.as_float()) {
        (Some(x), _) => Ok(Value::int(x.wrapping_neg())),
        (_, Some(x)) => Ok(Value::float(-x)),
        _ => wrong_type("perform arithmetic on", x, 0),
    }
}

/// Rounding an integer keeps its order against a float, unless it makes them equal, and then the float is whole.
#[inline(always)]
pub fn compare(op: Comparison, x: Value, y: Value) -> Outcome<bool> {
    Ok(match (x.tag, y.tag) {
        (tag::INT, tag::INT) => op.holds(x.bits as i64, y.bits as i64),
        (tag::FLOAT, tag::FLOAT) => op.holds(f64::from_bits(x.bits), f64::from_bits(y.bits)),
        (tag::INT, tag::FLOAT) => match (x.bits as i64, f64::from_bits(y.bits)) {
            (x, y) if x as f64 == y => op.holds(i128::from(x), y as i128),
            (x, y) => op.holds(x as f64, y),
        },
        (tag::FLOAT, tag::INT) => match (f64::from_bits(x.bits), y.bits as i64) {
            (x, y) if x == y as f64 => op.holds(x as i128, i128::from(y)),
            (x, y) => op.holds(x, y as f64),
        },
        _ if op == Comparison::Equal => x.tag == y.tag,
        _ => return fault(incomparable(x, y)),
    })
}

#[cold]
fn incomparable(x: Value, y: Value) -> String {
    let (x, y) = (x.type_name(), y.type_name());
    if x == y { format!("attempt to compare two {x} values") } else { format!("attempt to compare {x} with {y}") }
}

pub fn floor(args: &[Value]) -> Outcome<Value> {
    let floor = Value::float(number_argument("floor", args)?.floor());
    Ok(args[0].as_int().or(floor.to_int()).map_or(floor, Value::int))
}

pub fn sqrt(args: &[Value]) -> Outcome<Value> {
    Ok(Value::float(number_argument("sqrt", args)?.sqrt()))
}

fn number_argument(function: &str, args: &[Value]) -> Outcome<f64> {
    args.first().and_then(|arg| arg.to_float()).map(Ok).unwrap_or_else(|| {
        let found = args.first().map_or("no value", |arg| arg.type_name());
        fault(format!("bad argument #1 to '{function}' (number expected, got {found})"))
    })
}

/// The index, limit and step with which a numeric `for` starts, or `None` if its body never runs.
///
/// An integer loop's limit becomes the exact index after its last, which may wrap. The loop ends on reaching it.
pub fn prepare_for(first: Value, limit: Value, step: Value) -> Outcome<Option<[Value; 3]>> {
    let number = |value: Value, role: &str| {
        let found = value.type_name();
        value.to_float().map_or_else(|| fault(format!("bad 'for' {role} (number expected, got {found})")), Ok)
    };
    let (Some(first), Some(step)) = (first.as_int(), step.as_int()) else {
        let (limit, step, first) = (number(limit, "limit")?, number(step, "step")?, number(first, "initial value")?);
        if step == 0.0 {
            return fault("'for' step is zero");
        }
        let is_empty = if step > 0.0 { limit < first } else { first < limit };
        return Ok((!is_empty).then(|| [first, limit, step].map(Value::float)));
    };
    if step == 0 {
        return fault("'for' step is zero");
    }
    let limit = match (limit.as_int(), number(limit, "limit")?) {
        (Some(limit), _) => limit,
        // Lua counts NaN as below every integer.
        (_, limit) if limit < -TWO_TO_63 || limit.is_nan() => match step > 0 {
            true => return Ok(None),
            false => i64::MIN,
        },
        (_, limit) if limit >= TWO_TO_63 && step < 0 => return Ok(None),
        (_, limit) => (if step > 0 { limit.floor() } else { limit.ceil() }) as i64,
    };
    if if step > 0 { limit < first } else { first < limit } {
        return Ok(None);
    }
    let steps = (first.abs_diff(limit) / step.unsigned_abs()).wrapping_add(1);
    Ok(Some([first, first.wrapping_add(step.wrapping_mul(steps as i64)), step].map(Value::int)))
}

/// The next index of a loop that [`prepare_for`] started.
#[inline]
pub fn advance_for(index: Value, limit: Value, step: Value) -> Option<Value> {
    if let Some(index) = index.as_int() {
        let next = index.wrapping_add(step.bits as i64);
        return (next != limit.bits as i64).then(|| Value::int(next));
    }
    let [index, limit, step] = [index, limit, step].map(|value| f64::from_bits(value.bits));
    let next = index + step;
    (if step > 0.0 { next <= limit } else { limit <= next }).then(|| Value::float(next))
}
