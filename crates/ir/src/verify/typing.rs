//! The types of operands, results and edges.

use super::{Verdict, VerifyError, ensure};
use crate::vector::is_shuffle_pattern;
use crate::{Convention, Function, Node, Op, Type, Value, VectorOp};

pub(super) fn check(f: &Function) -> Verdict {
    let params = f.params(Function::ENTRY).map(|param| &f[param].ty);
    ensure!(params.eq(&f.signature.params), "the entry's parameters differ from the signature's");
    let mut types = Vec::new();
    for (value, node) in f.nodes.iter() {
        let operands = f.operands(value);
        let has_state = node.op.exits() || node.op == Op::FrameState && node.detail != 0;
        let state_is_last =
            |(index, &operand): (usize, &Value)| f[operand].is_state() == (has_state && index + 1 == operands.len());
        ensure!(operands.iter().enumerate().all(state_is_last), "{value:?} confuses a frame state with a value");
        types.clear();
        types.extend(f.operands(value).iter().map(|&operand| f[operand].ty));
        ensure!(is_typed(f, value, &types), "{value:?} is an ill-typed `{}` of {types:?}", node.op.name());
    }
    for edge in f.edges.ids() {
        ensure!(
            f.arguments(edge).all(|(param, arg)| f[param].ty == f[arg].ty && !f[arg].is_state()),
            "{edge:?} passes an ill-typed value"
        );
    }
    Ok(())
}

fn is_typed(f: &Function, value: Value, operands: &[Type]) -> bool {
    use Type::{I32, I64, Ref};
    let (node, ty) = (&f[value], f[value].ty);
    let access_fits = || node.access().narrow.is_none_or(|narrow| ty.is_int() && narrow.bits() < ty.bits());
    match node.op {
        Op::Const => ty.bits() == 64 || ty.bits() == 32 && node.y().index() == 0,
        Op::VectorConst => ty == Type::V128 && (node.number() as usize) < f.vectors.len(),
        Op::VectorUnary | Op::VectorBinary | Op::VectorTernary => {
            let shaped = node.shaped();
            let is_typed = shaped.is_valid() && shaped.operands() == operands && shaped.result() == ty;
            is_typed && (shaped.op != VectorOp::Shuffle || f.vector_constant(node.z()).is_some_and(is_shuffle_pattern))
        }
        Op::TailCall | Op::TailCallIndirect => {
            [node.convention(), f.signature.convention] == [Convention::Fast; 2]
                && (node.op == Op::TailCall || operands.last() == Some(&I64))
        }
        Op::StackAddress => ty == I64 && node.number() <= f.stack_bytes,
        Op::FunctionAddress | Op::GetPinned | Op::FrameToken => ty == I64,
        Op::Select => operands == [I32, ty, ty],
        Op::Load => matches!(operands, [I64 | Ref]) && access_fits(),
        Op::Store => (operands == [I64, ty] || operands == [Ref, ty]) && access_fits(),
        Op::MemoryLoad => operands == [I32] && access_fits(),
        Op::MemoryStore => operands == [I32, ty] && access_fits(),
        Op::Fma => ty.is_float() && operands == [ty; 3],
        op if op.is_bulk() => {
            let is_short = (4..=Node::MAX_BULK_BYTES).contains(&node.byte_count());
            is_short && ty == Type::V128 && operands == op.bulk_operand_types()
        }
        Op::Fence => true,
        Op::DataAddress => ty == I64,
        op if op.is_atomic() => {
            let is_unsigned = node.narrow().is_none_or(|narrow| !narrow.is_signed());
            ty.is_int() && [I64, ty, ty].starts_with(operands) && access_fits() && is_unsigned
        }
        Op::SetPinned => operands == [I64],
        Op::CallIndirect => operands.last() == Some(&I64),
        Op::Result => value.index().checked_sub(1).map(|before| &f.nodes()[before]).is_some_and(|before| {
            match node.number().checked_sub(1) {
                None => matches!(before.op, Op::Call | Op::CallIndirect | Op::Intrinsic),
                Some(number) => before.op == Op::Result && before.number() == number,
            }
        }),
        Op::TrapIf | Op::Branch | Op::Switch => operands == [I32],
        Op::Return => operands == f.signature.results,
        Op::Param | Op::ProbeStack | Op::Call | Op::Intrinsic | Op::Nop | Op::Jump | Op::Trap => true,
        Op::FrameState => true,
        Op::Guard => operands[0] == I32,
        Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => ty.is_int() && operands[..2] == [ty, ty],
        Op::IsRetired => ty == I32,
        Op::AddressOf => operands == [Ref] && ty == I64,
        Op::ReferenceAt => operands == [I64] && ty == Ref,
        Op::GetVariable | Op::SetVariable => false,
        op => operands.iter().all(|&from| from == operands[0] && op.typing().result(from, ty) == Some(ty)),
    }
}
