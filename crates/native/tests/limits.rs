//! The limits of the back end.

use std::collections::HashSet;

use sheerleg_ir::{Builder, FuncId, Order, Signature, Trap, Type};
use sheerleg_native::c::{CFunction, CType};
use sheerleg_native::{CompileError, Compiler, Target};

fn refusal(mut b: Builder) -> String {
    match Compiler::default().compile(&b.finish().unwrap(), &mut ()) {
        Err(CompileError::Limit(message)) => message,
        other => panic!("{:?}", other.map(|code| code.bytes.len())),
    }
}

#[test]
fn a_wide_state_in_too_many_blocks_is_refused() {
    let mut b = Builder::default();
    b.start(&Signature::new(&[Type::I32], &[]), Order::Promised);
    let x = b.param(0);
    let state = b.frame_state(0, 0, &vec![x; 50_000], None);
    for step in 0..20_000 {
        let fails = b.xor(x, step);
        b.if_then(fails, |b| b.deoptimize(state, 0));
    }
    b.trap(Trap::Unreachable);
    assert!(refusal(b).starts_with("the function's frame states live across too many blocks"));
}

#[test]
fn too_many_references_across_too_many_calls_are_refused() {
    let mut b = Builder::default();
    b.start(&Signature::new(&[Type::I64], &[]), Order::Promised);
    let references: Vec<_> = (0..1000).map(|index| b.load(Type::Ref, b.param(0), 8 * index)).collect();
    (0..20_000).for_each(|_| _ = b.call(FuncId::new(0), &Signature::default(), &[]));
    (0..).zip(references).for_each(|(index, reference)| b.store(b.param(0), reference, 8 * index));
    b.ret(&[]);
    assert!(refusal(b).starts_with("the function's references live across too many calls"));
}

#[test]
fn a_deep_c_type_is_measured_copied_refused_and_dropped() {
    let nested = |depth: usize| {
        (0..depth).fold(CType::I16, |inner, level| match level % 2 {
            0 => CType::Array(Box::new(inner), 1),
            _ => CType::Struct(vec![inner]),
        })
    };
    assert!(CFunction::new(Target::X86_64, &[nested(CType::MAX_DEPTH)], None).is_ok());
    let deep = [nested(200_000)];
    assert_eq!((deep[0].size(), deep[0].align()), (2, 2));
    assert!(HashSet::from(deep.clone()).contains(&deep[0]) && deep[0] != nested(199_998));
    assert_eq!(format!("{:?}", deep[0]).len(), 100_000 * "Struct([Array(, 1)])".len() + "I16".len());
    let error = CFunction::new(Target::X86_64, &deep, None).unwrap_err();
    assert_eq!(error.to_string(), "a C type nests more than 256 deep");
}

#[test]
fn a_c_type_is_copied_and_shown_in_order() {
    use CType::*;
    let ty = Struct(vec![I8, Union(vec![Array(Box::new(F32), 3), Struct(Vec::new()), U16]), F64]);
    assert_eq!(format!("{:?}", ty.clone()), "Struct([I8, Union([Array(F32, 3), Struct([]), U16]), F64])");
    assert_ne!(Struct(vec![Struct(vec![I8]), I8]), Struct(vec![Struct(vec![I8, I8])]));
}
