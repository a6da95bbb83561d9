//! Every compiled vector operation against `eval`, with each operand as a parameter, a constant and a load.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use fastrand::Rng;
use sheerleg::{
    Access, Builder, Compiler, Datum, Function, Hosts, Module, Narrow, Order, Program, Shape, ShapedOp, Signature,
    Type, Value, VectorOp, eval,
};
use sheerleg_testing::{boundary_values, canonical, nan_bits_vary, shuffle_pattern};

#[derive(Clone, Copy, Debug)]
enum Supply {
    Param,
    Constant(Datum),
    Load,
    /// The same value as the first operand.
    First,
}

#[derive(Debug)]
struct Case {
    shaped: ShapedOp,
    supplies: Vec<Supply>,
}

impl Case {
    /// The function takes each operand, and then the address of an array that holds them too.
    fn build(&self, b: &mut Builder) -> Function {
        let (types, shape) = (self.shaped.operands(), self.shaped.shape);
        b.start(&Signature::new(&[types, &[Type::I64]].concat(), &[self.shaped.result()]), Order::Promised);
        let mut operands: Vec<Value> = Vec::new();
        for (index, (&ty, supply)) in types.iter().zip(&self.supplies).enumerate() {
            let is_lane = ty == Type::I32 && matches!(self.shaped.op, VectorOp::Splat | VectorOp::Replace);
            let narrow =
                [Narrow::U8, Narrow::U16].into_iter().find(|narrow| is_lane && narrow.bits() == shape.lane_bits());
            operands.push(match *supply {
                Supply::Param => b.param(index),
                Supply::Constant(constant) => b.constant(constant),
                Supply::Load => b.load(ty, b.param(types.len()), Access { narrow, ..Access::at(16 * index as u32) }),
                Supply::First => operands[0],
            });
        }
        let result = b.vector(self.shaped, &operands);
        b.ret(&[result]);
        b.finish().unwrap()
    }

    fn arguments(&self, rng: &mut Rng) -> Vec<Datum> {
        let mut args: Vec<Datum> = Vec::new();
        for (&ty, supply) in self.shaped.operands().iter().zip(&self.supplies) {
            args.push(match *supply {
                Supply::Constant(constant) => constant,
                Supply::First => args[0],
                _ if self.shaped.op == VectorOp::Shuffle => rng.u128(..).into(),
                _ => sample(rng, ty),
            });
        }
        args
    }

    fn with_one_nan(&self, result: Datum) -> Datum {
        let shape = self.shaped.shape;
        let lane = |index| canonical(Datum::new(shape.lane_type(), shape.lane(result.wide_bits(), index))).bits();
        if nan_bits_vary(self.shaped) { shape.collect(lane).into() } else { result }
    }
}

/// Edges, with a vector's lanes moved about so that different ones meet.
fn sample(rng: &mut Rng, ty: Type) -> Datum {
    let edge = *rng.choice(boundary_values(ty)).unwrap();
    match (ty, rng.u8(..8)) {
        (_, 0) => Datum::from_wide_bits(ty, rng.u128(..)),
        (Type::V128, turn) => edge.wide_bits().rotate_left(32 * u32::from(turn.saturating_sub(4))).into(),
        _ => edge,
    }
}

fn check(cases: &[Case], calls: usize) {
    let (mut builder, mut compiler, mut module) = (Builder::default(), Compiler::default(), Module::new());
    compiler.check_allocation = true;
    for case in cases {
        let function = case.build(&mut builder);
        let id = module.declare("case", function.signature().clone());
        module.define(id, function).unwrap();
    }
    let program = Program::with_compiler(&module, &Hosts::new(), &mut compiler, &mut ()).unwrap();
    let (mut rng, mut faults) = (Rng::with_seed(1), Vec::new());
    for ((id, _), case) in module.iter().zip(cases) {
        // SAFETY: the function reads only the array that it is given.
        let handle = unsafe { program.dynamic_unchecked(id) }.unwrap();
        faults.extend((0..calls).find_map(|_| {
            let args = case.arguments(&mut rng);
            let array: Vec<_> = args.iter().map(|arg| arg.wide_bits()).collect();
            let address = Datum::from(array.as_ptr().expose_provenance() as u64);
            let found = case.with_one_nan(handle.call(&[&args[..], &[address]].concat()).unwrap()[0]);
            let right = case.with_one_nan(eval::vector(case.shaped, &args));
            (found != right).then(|| format!("{case:?} at {args:?} gives {found:?}, not {right:?}"))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Each operation but `shuffle`, with one operand at a time supplied in another way than as a parameter.
fn cases(mut supplies: impl FnMut(ShapedOp, usize) -> Vec<Supply>) -> Vec<Case> {
    let mut cases = Vec::new();
    for shaped in ShapedOp::all().filter(|shaped| shaped.op != VectorOp::Shuffle) {
        for index in 0..shaped.operands().len() {
            for supply in supplies(shaped, index) {
                let mut supplies = vec![Supply::Param; shaped.operands().len()];
                supplies[index] = supply;
                cases.push(Case { shaped, supplies });
            }
        }
    }
    cases
}

#[test]
fn with_parameters() {
    check(&cases(|_, index| if index == 0 { vec![Supply::Param] } else { Vec::new() }), 300);
}

#[test]
fn with_loads_and_repeated_operands() {
    let supplies = |shaped: ShapedOp, index: usize| match index > 0 && shaped.operands()[index] == Type::V128 {
        true => vec![Supply::Load, Supply::First],
        false => vec![Supply::Load],
    };
    check(&cases(supplies), 30);
}

#[test]
fn with_constants() {
    let mut rng = Rng::with_seed(2);
    let supplies = |shaped: ShapedOp, index: usize| {
        let ty = shaped.operands()[index];
        let constants: Vec<_> = match shaped.op {
            VectorOp::Shl | VectorOp::ShrS | VectorOp::ShrU if index == 1 => (-1..=65).map(Datum::from).collect(),
            VectorOp::LtU | VectorOp::GtU | VectorOp::MulQ15 => boundary_values(ty).to_vec(),
            _ => [0, u128::MAX]
                .map(|bits| Datum::from_wide_bits(ty, bits))
                .into_iter()
                .chain([sample(&mut rng, ty)])
                .collect(),
        };
        constants.into_iter().map(Supply::Constant).collect()
    };
    check(&cases(supplies), 12);
}

#[test]
fn shuffles() {
    let mut rng = Rng::with_seed(3);
    let by_dwords = (0..8u16.pow(4))
        .step_by(3)
        .map(|code| std::array::from_fn(|i| (code >> (i / 4 * 3) & 7) as u8 * 4 + i as u8 % 4));
    let patterns: Vec<[u8; 16]> = (0..3000).map(|_| shuffle_pattern(&mut rng)).chain(by_dwords).collect();
    let case = |pattern| {
        let (zero, other) = (Supply::Constant(0u128.into()), Supply::Constant(rng.u128(..).into()));
        let choices = [Supply::Param, Supply::Param, Supply::Param, Supply::Load, zero, other, Supply::First];
        let (x, y) = (choices[rng.usize(..6)], choices[rng.usize(..7)]);
        let pattern = Supply::Constant(u128::from_le_bytes(pattern).into());
        Case { shaped: VectorOp::Shuffle.on(Shape::I8x16), supplies: vec![x, y, pattern] }
    };
    check(&patterns.into_iter().map(case).collect::<Vec<_>>(), 1);
}

/// Half of these are in registers at the guard and the rest in slots. The stack carries arguments and results too.
#[test]
fn vectors_pass_through_a_frame_state() {
    let list = |item: &dyn Fn(u32) -> String| (0..24).map(item).collect::<Vec<_>>().join(", ");
    let text = format!(
        "sir 1
         function f(stay: i32, {}) -> ({}) fast {{
             {}
             state = frame_state 1, 2, ({}, i32x4(1, 2, 3, 4))
             guard stay, state, 3
             return {}
         }}",
        list(&|i| format!("p{i}: v128")),
        list(&|_| "v128".into()),
        (0..24).map(|i| format!("n{i} = not.i8x16 p{i}\n")).collect::<String>(),
        list(&|i| format!("n{i}")),
        list(&|i| format!("n{i}")),
    );
    let (module, mut hosts) = (text.parse::<Module>().unwrap(), Hosts::new());
    hosts.on_deoptimize(|exit| Ok(exit.frames[0].values[1..].to_vec()));
    let handle = Program::new(&module, &hosts).unwrap().dynamic(module.find("f").unwrap()).unwrap();
    let mut rng = Rng::with_seed(4);
    let vectors: Vec<_> = (0..24).map(|_| rng.u128(..)).collect();
    let mut wanted: Vec<Datum> = vectors.iter().map(|vector| (!vector).into()).collect();
    wanted.push(Shape::I32x4.collect(|lane| u64::from(lane) + 1).into());
    for (stay, wanted) in [(1, &wanted[..24]), (0, &wanted[1..])] {
        let args: Vec<_> = [stay.into()].into_iter().chain(vectors.iter().map(|&vector| Datum::from(vector))).collect();
        assert_eq!(handle.call(&args).unwrap(), wanted);
    }
}
