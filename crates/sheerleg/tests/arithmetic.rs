//! Every compiled operation against `eval` at boundary values, with each operand as a parameter and as a constant.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use sheerleg::{
    Builder, Compiler, Datum, Function, Hosts, Module, Order, Program, Signature, Trap, Type, Typing, Value, Wide, eval,
};
use sheerleg_testing::{Arithmetic, boundary_values, canonical};

/// What the function does with the result. A test fuses with each of these users in its own way.
#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    Return,
    /// Shows stray bits in the high half of an `i32`.
    Extend,
    Branch,
    Select(Type),
    TrapIf,
}

/// An operation whose operands are constants where they are given, and otherwise the two parameters.
#[derive(Clone, Copy, Debug)]
struct Case {
    arithmetic: Arithmetic,
    constants: [Option<Datum>; 2],
    user: User,
}

impl Case {
    fn build(&self, b: &mut Builder) -> Function {
        let Arithmetic { op, from, to } = self.arithmetic;
        let returned = match self.user {
            User::Extend => Type::I64,
            User::Select(ty) => ty,
            _ => to,
        };
        b.start(&Signature::new(&[from; 2], &[returned]), Order::Promised);
        let [x, y] = [0, 1].map(|index| self.constants[index].map_or(b.param(index), |known| unfolded(b, known)));
        let result = if op.arity() == Some(2) { b.binary(op, x, y) } else { b.convert(op, to, x) };
        let last = self.consume(b, result, returned);
        b.ret(&[last]);
        b.finish().unwrap()
    }

    fn consume(&self, b: &mut Builder, result: Value, returned: Type) -> Value {
        let [zero, one] = [0, 1].map(|bits| b.constant(Datum::new(returned, bits)));
        match self.user {
            User::Return => result,
            User::Extend => b.extend_u(result),
            User::Select(_) => b.select(result, one, zero),
            User::TrapIf => {
                b.trap_if(result, Trap::User(1));
                zero
            }
            User::Branch => {
                let (yes, no) = (b.label(), b.label());
                b.branch(result, yes, no);
                b.bind(yes);
                b.ret(&[one]);
                b.bind(no);
                zero
            }
        }
    }

    fn expected(&self, [x, y]: [Datum; 2]) -> Result<Datum, Trap> {
        let Arithmetic { op, to, .. } = self.arithmetic;
        let result = if op.arity() == Some(2) { eval::binary(op, x, y) } else { eval::unary(op, to, x) }?;
        match self.user {
            User::Extend => Ok(result.bits().into()),
            User::Select(ty) => Ok(Datum::new(ty, result.bits())),
            User::TrapIf if result.bits() != 0 => Err(Trap::User(1)),
            _ => Ok(result),
        }
    }

    /// The first wrong result of the compiled case, if it has one.
    fn fault(&self, call: impl Fn(&[Datum]) -> Result<Datum, Trap>) -> Option<String> {
        let values = boundary_values(self.arithmetic.from);
        let [xs, ys] = self.constants.each_ref().map(|known| known.as_ref().map_or(values, std::slice::from_ref));
        let ys = if self.arithmetic.op.arity() == Some(2) { ys } else { &ys[..1] };
        let is_exact = self.arithmetic.keeps_nan_bits() || self.user != User::Return;
        xs.iter().flat_map(|&x| ys.iter().map(move |&y| [x, y])).find_map(|args| {
            let (found, right) = (call(&args), self.expected(args));
            let agrees = found == right || !is_exact && found.map(canonical) == right;
            (!agrees).then(|| format!("{self:?} at {args:?} gives {found:?}, not {right:?}"))
        })
    }
}

/// A constant that the builder sees only once a loop's phi proves redundant, too late to fold or swap it.
fn unfolded(b: &mut Builder, known: Datum) -> Value {
    let (constant, header) = (b.constant(known), b.label_with(&[known.ty()]));
    b.jump(header.with(&[constant]));
    b.bind_loop(header, &[])[0]
}

/// Tries every operation and user with each pattern of constants that `patterns` gives.
fn check(patterns: impl Fn(Arithmetic) -> Vec<[Option<Datum>; 2]>) {
    let (mut builder, mut compiler, mut faults) = (Builder::default(), Compiler::default(), Vec::new());
    compiler.check_allocation = true;
    for &arithmetic in Arithmetic::all() {
        let users = match arithmetic.op.typing() {
            Typing::IntTest | Typing::Equality | Typing::FloatTest => {
                &[User::Extend, User::Branch, User::TrapIf, User::Select(Type::I64), User::Select(Type::F64)][..]
            }
            _ if arithmetic.to == Type::I32 => &[User::Extend],
            _ => &[User::Return],
        };
        let with_users = |constants| users.iter().map(move |&user| Case { arithmetic, constants, user });
        let cases: Vec<_> = patterns(arithmetic).into_iter().flat_map(with_users).collect();
        let mut module = Module::new();
        for case in &cases {
            let function = case.build(&mut builder);
            let id = module.declare(format!("{case:?}"), function.signature().clone());
            module.define(id, function).unwrap();
        }
        let program = Program::with_compiler(&module, &Hosts::new(), &mut compiler, &mut ()).unwrap();
        faults.extend(module.iter().zip(&cases).find_map(|((id, _), case)| {
            let handle = program.dynamic(id).unwrap();
            case.fault(|args| handle.call(args).map(|results| results[0]).map_err(|error| error.trap().unwrap()))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn constants(arithmetic: Arithmetic) -> impl Iterator<Item = Option<Datum>> {
    boundary_values(arithmetic.from).iter().copied().map(Some)
}

#[test]
fn with_parameters() {
    check(|_| vec![[None, None]]);
}

#[test]
fn with_a_constant_on_the_left() {
    check(|a| constants(a).map(|x| [x, None]).collect());
}

#[test]
fn with_a_constant_on_the_right() {
    check(|a| constants(a).filter(|_| a.op.arity() == Some(2)).map(|y| [None, y]).collect());
}

/// Numbers whose halves are boundary values.
fn wide_numbers() -> impl Iterator<Item = i128> + Clone {
    let halves = [0, 1, 63, 64, 127, u64::MAX, 1 << 63, u64::MAX >> 1, 0x9e37_79b9_7f4a_7c15];
    halves.into_iter().flat_map(move |high| halves.map(|low| (i128::from(high) << 64) | i128::from(low)))
}

#[test]
fn wide_integers_agree_with_rust() {
    type Row = (fn(&mut Builder, Wide, Wide) -> Wide, fn(i128, i128) -> i128);
    fn truth(b: &mut Builder, test: Value) -> Wide {
        let low = b.extend_u(test);
        b.widen_u(low)
    }
    macro_rules! flagged {
        ($method:ident) => {
            |b, x, y| {
                let (result, overflowed) = b.$method(x, y);
                let overflowed = b.extend_u(overflowed);
                Wide { low: b.xor(result.low, overflowed), ..result }
            }
        };
    }
    macro_rules! tested {
        ($method:ident) => {
            |b, x, y| {
                let holds = b.$method(x, y);
                truth(b, holds)
            }
        };
    }
    let rows: [Row; 14] = [
        (Builder::wide_add, i128::wrapping_add),
        (Builder::wide_sub, i128::wrapping_sub),
        (Builder::wide_mul, i128::wrapping_mul),
        (|b, x, _| b.widen_s(x.low), |x, _| (x as i64).into()),
        (|b, x, y| b.widening_mul_s(x.low, y.low), |x, y| i128::from(x as i64) * i128::from(y as i64)),
        (|b, x, y| b.widening_mul_u(x.low, y.low), |x, y| i128::from(x as u64).wrapping_mul((y as u64).into())),
        (|b, x, y| b.wide_shl(x, y.low), |x, y| x.wrapping_shl(y as u32)),
        (|b, x, y| b.wide_shr_s(x, y.low), |x, y| x.wrapping_shr(y as u32)),
        (|b, x, y| b.wide_shr_u(x, y.low), |x, y| (x as u128).wrapping_shr(y as u32) as i128),
        (flagged!(wide_overflowing_add_s), |x, y| x.wrapping_add(y) ^ i128::from(x.checked_add(y).is_none())),
        (flagged!(wide_overflowing_sub_s), |x, y| x.wrapping_sub(y) ^ i128::from(x.checked_sub(y).is_none())),
        (tested!(wide_eq), |x, y| (x == y).into()),
        (tested!(wide_lt_s), |x, y| (x < y).into()),
        (tested!(wide_lt_u), |x, y| ((x as u128) < y as u128).into()),
    ];
    let halves = |x: i128| [Datum::from(x as i64), Datum::from((x >> 64) as i64)];
    for (row, (build, judge)) in rows.into_iter().enumerate() {
        for constant in wide_numbers().step_by(7).map(Some).chain([None]) {
            let mut b = Builder::new(&Signature::new(&[Type::I64; 4], &[Type::I64; 2]));
            let [x, y] = [0, 2].map(|index| Wide { low: b.param(index), high: b.param(index + 1) });
            let y = constant.map_or(y, |constant| b.wide_constant(constant));
            let result = build(&mut b, x, y);
            b.ret(&[result.low, result.high]);
            let mut module = Module::new();
            let id = module.add("f", b.finish().unwrap()).unwrap();
            let function = Program::new(&module, &Hosts::new()).unwrap().dynamic(id).unwrap();
            for y in wide_numbers().filter(|&y| constant.is_none_or(|constant| constant == y)) {
                for x in wide_numbers() {
                    let found = function.call([halves(x), halves(y)].as_flattened()).unwrap();
                    assert_eq!(found, halves(judge(x, y)), "row {row} at {x:#x} and {y:#x}");
                }
            }
        }
    }
}
