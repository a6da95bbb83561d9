//! Small expressions, whose nodes selection may fuse into one instruction, against `eval`.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use fastrand::Rng;
use sheerleg::{
    Builder, Compiler, Datum, Function, Hosts, Module, Op, Program, Shape, Signature, Target, Type, Value, VectorOp,
    eval,
};
use sheerleg_testing::for_each_seed;

const BINARY: [Op; 11] =
    [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::ShrS, Op::ShrU, Op::Rotl, Op::Rotr];
const TESTS: [Op; 10] = [Op::Eq, Op::Ne, Op::LtS, Op::LeS, Op::GtS, Op::GeS, Op::LtU, Op::LeU, Op::GtU, Op::GeU];
const INPUTS: usize = 6;

/// A value, and what it is for each input.
type Known = (Value, [Datum; INPUTS]);

struct Generator {
    b: Builder,
    rng: Rng,
    params: Vec<Known>,
    /// Constants that the builder sees too late to fold. The first is zero.
    late: Vec<Known>,
}

/// A number of the kinds that immediates treat apart.
fn number(rng: &mut Rng, ty: Type) -> Datum {
    let bit = 1u64 << rng.u32(..ty.bits());
    let kinds = [
        rng.u64(..5),
        rng.u64(..70),
        0xff,
        0xffff,
        bit,
        bit - 1,
        bit + 1,
        rng.u64(..4096) << 12,
        rng.u64(..1 << 24),
        rng.u64(..),
    ];
    let bits = kinds[rng.usize(..kinds.len())];
    Datum::new(ty, if rng.u8(..4) == 0 { !bits } else { bits })
}

impl Generator {
    fn unary(&mut self, op: Op, ty: Type, (x, known): Known) -> Known {
        (self.b.unary(op, x), known.map(|x| eval::unary(op, ty, x).unwrap()))
    }

    fn binary(&mut self, ops: &[Op], ty: Type, depth: u32) -> Known {
        let (op, x) = (ops[self.rng.usize(..ops.len())], self.expression(ty, depth));
        let y = if self.rng.bool() { self.constant(ty) } else { self.expression(ty, depth) };
        self.apply(op, x, y)
    }

    fn apply(&mut self, op: Op, x: Known, y: Known) -> Known {
        (self.b.binary(op, x.0, y.0), std::array::from_fn(|input| eval::binary(op, x.1[input], y.1[input]).unwrap()))
    }

    fn hide_constant(&mut self, datum: Datum) {
        let (constant, known, header) = (self.b.constant(datum), [datum; INPUTS], self.b.label_with(&[datum.ty()]));
        self.b.jump(header.with(&[constant]));
        self.late.push((self.b.bind_loop(header, &[])[0], known));
    }

    fn constant(&mut self, ty: Type) -> Known {
        if let Some(&late) = self.rng.choice(&self.late).filter(|late| late.1[0].ty() == ty) {
            return late;
        }
        let constant = number(&mut self.rng, ty);
        (self.b.constant(constant), [constant; INPUTS])
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Known {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u8(..6) > 0) else {
            let param = self.params[2 * usize::from(ty == Type::I64) + self.rng.usize(..2)];
            return if self.rng.u8(..12) == 0 { self.constant(ty) } else { param };
        };
        let (op, from) = match (self.rng.u8(..14), ty) {
            (0, _) => (if self.rng.bool() { Op::Sext8 } else { Op::Sext16 }, ty),
            (1 | 2, Type::I32) => (Op::Wrap, Type::I64),
            (1, _) => (Op::ExtendS, Type::I32),
            (2, _) => (Op::ExtendU, Type::I32),
            (3, _) => {
                let [condition, x, y] = [self.test(depth), self.expression(ty, 0), self.constant(ty)];
                let (x, y) = if self.rng.bool() { (x, y) } else { (y, x) };
                let chosen = |input: usize| if condition.1[input].bits() != 0 { x } else { y }.1[input];
                return (self.b.select(condition.0, x.0, y.0), std::array::from_fn(chosen));
            }
            _ => return self.binary(&BINARY, ty, depth),
        };
        let x = self.expression(from, depth);
        self.unary(op, ty, x)
    }

    fn test(&mut self, depth: u32) -> Known {
        let ty = if self.rng.bool() { Type::I32 } else { Type::I64 };
        match (self.rng.u8(..8), self.late.first().copied()) {
            (0 | 1, _) => self.expression(Type::I32, depth),
            (2, Some(zero)) => {
                let (op, inner) = (TESTS[self.rng.usize(..2)], self.test(depth));
                self.apply(op, inner, zero)
            }
            _ => self.binary(&TESTS, ty, depth),
        }
    }
}

fn compile_for_others(body: &Function) {
    for target in Target::ALL.into_iter().filter(|&target| target != Target::default()) {
        let mut compiler = Compiler::default();
        (compiler.target, compiler.check_allocation) = (target, true);
        compiler.compile(body, &mut ()).unwrap();
    }
}

/// Compiles a function, and checks what it returns for some arguments.
#[track_caller]
fn check(seed: u64, b: &mut Builder, cases: impl IntoIterator<Item = (Vec<Datum>, Datum)>) {
    let (mut module, body) = (Module::new(), b.finish().unwrap());
    compile_for_others(&body);
    let id = module.declare("f", body.signature().clone());
    module.define(id, body).unwrap();
    let function = Program::new(&module, &Hosts::new()).unwrap().dynamic(id).unwrap();
    for (args, wanted) in cases {
        assert_eq!(function.call(&args).unwrap(), [wanted], "seed {seed}, arguments {args:?}\n{module}");
    }
}

#[test]
fn integer_expressions_as_results_and_conditions() {
    for_each_seed(3000, |seed| {
        let (mut rng, types) = (Rng::with_seed(seed), [Type::I32, Type::I32, Type::I64, Type::I64]);
        let b = Builder::new(&Signature::new(&types, &[Type::I64]));
        let params =
            (0..4).map(|index| (b.param(index), [(); INPUTS].map(|()| number(&mut rng, types[index])))).collect();
        let mut g = Generator { b, rng, params, late: Vec::new() };
        let hidden = [0.into()].into_iter().chain(types.map(|ty| number(&mut g.rng, ty)));
        hidden.filter(|_| seed % 2 == 0).for_each(|datum| g.hide_constant(datum));
        let (condition, narrow, wide) = (g.test(2), g.expression(Type::I32, 3), g.expression(Type::I64, 3));
        // Widening shows whether the upper half of an `i32` is zero.
        let (results, labels) = ([g.unary(Op::ExtendU, Type::I64, narrow), wide], [g.b.label(), g.b.label()]);
        g.b.branch(condition.0, labels[0], labels[1]);
        for (label, result) in labels.into_iter().zip(results) {
            g.b.bind(label);
            g.b.ret(&[result.0]);
        }
        let case = |input: usize| {
            let wanted = results[usize::from(condition.1[input].bits() == 0)].1[input];
            (g.params.iter().map(|param| param.1[input]).collect(), wanted)
        };
        check(seed, &mut g.b, (0..INPUTS).map(case));
    });
}

#[test]
fn shuffles_with_a_structure() {
    for_each_seed(1500, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (size, second, any) = (rng.u32(..4), rng.u8(..2), rng.u8(..));
        let (lanes, kind, flip, mask) = (16 >> size, rng.u8(..7), 16 * rng.u8(..2), [15, 31, 31][rng.usize(..3)]);
        let source = |lane: u8| match kind {
            0 => any,
            1 => lane ^ any,
            2 => lane + any % lanes,
            3 => 2 * lane + second,
            4 => lane % 2 * lanes + lane / 2 * 2 + second,
            5 => lane % 2 * lanes + lane / 2 + second * lanes / 2,
            _ => lane.wrapping_mul(any),
        };
        let pattern: [u8; 16] = std::array::from_fn(|byte| {
            (source(byte as u8 >> size) << size | byte as u8 & ((1 << size) - 1)) & mask ^ flip
        });
        let mut b = Builder::new(&Signature::new(&[Type::V128; 2], &[Type::V128]));
        let (sources, constant) = ([0, usize::from(rng.u8(..4) > 0)], b.constant(u128::from_le_bytes(pattern)));
        let [x, y] = sources.map(|index| b.param(index));
        let result = b.vector(VectorOp::Shuffle.on(Shape::I8x16), &[x, y, constant]);
        b.ret(&[result]);
        let args = [rng.u128(..), rng.u128(..)];
        let wanted = pattern.map(|byte| args[sources[usize::from(byte / 16)]].to_le_bytes()[usize::from(byte % 16)]);
        check(seed, &mut b, [(args.map(Datum::from).to_vec(), u128::from_le_bytes(wanted).into())]);
    });
}
