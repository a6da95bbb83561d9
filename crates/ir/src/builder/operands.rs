//! What may stand for a value in a call to the builder.

use super::Builder;
use crate::{BuildErrorKind, Datum, Op, Type, Value, Variable};

/// A [`Value`], a [`Variable`], which is read there, or a Rust number or `bool`.
///
/// A number takes its type from the other operand, the variable or the operation, and keeps its own where nothing
/// shows one. An integer must fit that type: as signed for an operation like `lt_s`, as unsigned for one like `lt_u`,
/// and otherwise as either. A float is rounded to it.
///
/// ```
/// # use sheerleg_ir as sheerleg;
/// use sheerleg::{Builder, Signature, Type};
///
/// let mut b = Builder::new(&Signature::new(&[Type::I64], &[Type::I64]));
/// let x = b.variable_with(b.param(0));
/// let next = b.add(x, 1);
/// b.ret(&[next]);
/// assert!(b.finish()?.to_string().contains("i64 = add v0, 1"));
/// # Ok::<(), sheerleg_ir::BuildError>(())
/// ```
pub trait Operand: Copy {
    /// Its type, unless it can take several.
    fn fixed_type(self, builder: &Builder) -> Option<Type>;

    /// Its value in the open block. Only a number heeds `wanted`.
    #[track_caller]
    fn to_value(self, builder: &mut Builder, wanted: Option<Type>) -> Value;

    /// The Rust integer that it is, if it is one.
    #[inline(always)]
    fn integer(self) -> Option<i128> {
        None
    }
}

/// How an operation reads an integer's top bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signedness {
    Signed,
    Unsigned,
    Either,
}

impl Op {
    /// That of each operand.
    #[inline(always)]
    pub(crate) const fn signedness(self) -> [Signedness; 2] {
        use {Op::*, Signedness::*};
        match self {
            MulHighS | DivS | RemS | LtS | LeS | GtS | GeS | ExtendS | ConvertS => [Signed; 2],
            MulHighU | DivU | RemU | LtU | LeU | GtU | GeU | ExtendU | ConvertU => [Unsigned; 2],
            MinS | MaxS | Abs | AddOverflowsS | SubOverflowsS | MulOverflowsS => [Signed; 2],
            MinU | MaxU | MulOverflowsU => [Unsigned; 2],
            ShrS => [Signed, Either],
            ShrU => [Unsigned, Either],
            _ => [Either; 2],
        }
    }
}

impl Operand for Value {
    #[inline(always)]
    fn fixed_type(self, builder: &Builder) -> Option<Type> {
        builder.type_of(self)
    }

    #[inline(always)]
    fn to_value(self, _: &mut Builder, _: Option<Type>) -> Value {
        self
    }
}

impl Operand for Variable {
    #[inline]
    fn fixed_type(self, builder: &Builder) -> Option<Type> {
        builder.declared.get(builder.accept(self)).map(|declared| declared.ty)
    }

    #[inline]
    fn to_value(self, builder: &mut Builder, _: Option<Type>) -> Value {
        builder.get(self)
    }
}

macro_rules! numbers {
    ($($rust:ty => $own:ident, $make:ident as $wide:ty, $integer:expr;)*) => {$(
        impl Operand for $rust {
            #[inline]
            fn fixed_type(self, _: &Builder) -> Option<Type> {
                None
            }

            #[inline]
            fn to_value(self, builder: &mut Builder, wanted: Option<Type>) -> Value {
                builder.$make(wanted.unwrap_or(Type::$own), self as $wide)
            }

            #[inline]
            fn integer(self) -> Option<i128> {
                $integer.then_some(self as i128)
            }
        }
    )*};
}

numbers! {
    bool => I32, integer as i128, true;
    u8 => I32, integer as i128, true;
    i32 => I32, integer as i128, true;
    u32 => I32, integer as i128, true;
    i64 => I64, integer as i128, true;
    u64 => I64, integer as i128, true;
    usize => I64, integer as i128, true;
    f32 => F32, float as f64, false;
    f64 => F64, float as f64, false;
}

impl Builder {
    /// The values of two operands that must have one type.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn pair(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let x = x.to_value(self, y.fixed_type(self));
        (x, y.to_value(self, self.type_of(x)))
    }

    /// A [`pair`](Builder::pair) for an operation that may care about signs.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn pair_for(&mut self, op: Op, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (values, [first, second]) = (self.pair(x, y), op.signedness());
        self.check_sign(x, values.0, first);
        self.check_sign(y, values.1, second);
        values
    }

    /// The value of an operation's only operand.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn single_for(&mut self, op: Op, x: impl Operand) -> Value {
        let value = x.to_value(self, None);
        self.check_sign(x, value, op.signedness()[0]);
        value
    }

    /// Refuses a number that the operation would read as another.
    #[inline(always)]
    #[track_caller]
    fn check_sign(&mut self, operand: impl Operand, value: Value, signedness: Signedness) {
        let Some(number) = operand.integer().filter(|_| signedness != Signedness::Either) else { return };
        let Some(ty) = self.type_of(value).filter(|ty| ty.is_int()) else { return };
        match signedness {
            Signedness::Signed if number >= 1 << (ty.bits() - 1) => self.refuse_number("a signed", ty, &number),
            Signedness::Unsigned if number < 0 => self.refuse_number("an unsigned", ty, &number),
            _ => {}
        }
    }

    #[inline]
    #[track_caller]
    pub(super) fn integer(&mut self, ty: Type, number: i128) -> Value {
        let (datum, fits) = match ty {
            Type::I32 => (Datum::from(number as u32), (i32::MIN.into()..=u32::MAX.into()).contains(&number)),
            Type::I64 => (Datum::from(number as u64), true),
            Type::F32 => (Datum::from(number as f32), number as f32 as i128 == number),
            Type::F64 => (Datum::from(number as f64), number as f64 as i128 == number),
            _ => (Datum::new(ty, 0), false),
        };
        if !fits {
            self.refuse_number("the type", ty, &number);
        }
        self.constant(datum)
    }

    #[inline]
    #[track_caller]
    fn float(&mut self, ty: Type, number: f64) -> Value {
        if !ty.is_float() || ty == Type::F32 && (number as f32).is_infinite() != number.is_infinite() {
            self.refuse_number("the type", ty, &number);
            return self.constant(Datum::new(ty, 0));
        }
        self.constant(if ty == Type::F32 { Datum::from(number as f32) } else { Datum::from(number) })
    }

    #[cold]
    #[track_caller]
    fn refuse_number(&mut self, reading: &str, ty: Type, number: &dyn std::fmt::Debug) {
        self.enter();
        self.fail(BuildErrorKind::Type, format!("the number {number:?} does not fit {reading} {ty}"));
    }
}
