//! Which blocks, values and source positions each stretch of machine code is for.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Effect, Function, Op, Positions, Value};
use sheerleg_opt::Observer;

use crate::machine::Vreg;
use crate::select::Selection;
use crate::stream::{Encoding, Mark, Stream};

/// What the emitter is about to write.
#[derive(Clone, Copy)]
pub(crate) enum Stretch {
    /// A prologue or moves, for the block at this position.
    Glue(u32),
    /// The instruction with the second index, in the block at the first.
    Instruction(u32, u32),
    /// What follows the last block.
    Stubs,
    /// The stub at which the instruction with this index traps.
    Trap(u32),
}

pub(crate) fn report<R, E: Encoding>(
    function: &Function,
    selection: &Selection<R>,
    (stream, stretches): (&Stream<E>, &[(Mark, Stretch)]),
    observer: &mut dyn Observer,
) {
    let machine = &selection.machine;
    let mut value_of = IdMap::<Vreg, Value>::default();
    value_of.reset(machine.values.len(), Value::NONE);
    for value in (0..function.nodes().len()).map(Value::new).filter(|&value| selection.vreg_of(value) != Vreg::NONE) {
        value_of[selection.vreg_of(value)] = value;
    }
    let block_at = |position: u32| Some(selection.order.blocks[position as usize]);

    for &(mark, stretch) in stretches {
        let (block, mut values) = match stretch {
            Stretch::Glue(position) => (block_at(position), Vec::new()),
            Stretch::Stubs | Stretch::Trap(_) => (None, Vec::new()),
            Stretch::Instruction(position, index) => {
                let mut values =
                    root_of(selection, index).map_or(Vec::new(), |root| covered(function, selection, root));
                let operands = &machine.operands[machine.insts[index as usize].operands()];
                values.extend(operands.iter().filter_map(|operand| value_of.get(operand.value)));
                (block_at(position), values)
            }
        };
        values.retain(|&value| value != Value::NONE);
        observer.code_emitted(stream.offset(mark), block, &values);
    }
}

/// The source position of each byte of the code. Frames and moves have none.
pub(crate) fn positions<R, E: Encoding>(
    function: &Function,
    selection: &Selection<R>,
    (stream, stretches): (&Stream<E>, &[(Mark, Stretch)]),
) -> Positions {
    // An instruction that has taken over a load answers for that load's fault.
    let faulting =
        |root| covered(function, selection, root).into_iter().find(|&node| function[node].op == Op::MemoryLoad);
    function.positions().moved(stretches.iter().map(|&(mark, stretch)| {
        let node = match stretch {
            Stretch::Instruction(_, index) => root_of(selection, index).map(|root| faulting(root).unwrap_or(root)),
            Stretch::Trap(index) => root_of(selection, index),
            Stretch::Glue(_) | Stretch::Stubs => None,
        };
        (stream.offset(mark), node.and_then(|node| function.positions().location(node.index() as u32)))
    }))
}

/// Selection goes backward, and ends with the entry's instructions, which no node asks for.
fn root_of<R>(selection: &Selection<R>, index: u32) -> Option<Value> {
    selection.roots.as_ref()?.get(selection.machine.insts.len() - 1 - index as usize).copied()
}

/// A node, and the operands that its rule took over, such as a comparison or an address.
fn covered<R>(function: &Function, selection: &Selection<R>, root: Value) -> Vec<Value> {
    const MOST: usize = 16;
    let (mut values, mut next) = (vec![root], 0);
    while let Some(&user) = values.get(next).filter(|_| values.len() < MOST) {
        let is_covered = |&&operand: &&Value| {
            selection.vreg_of(operand) == Vreg::NONE && function[operand].op.effect() != Effect::Constant
        };
        values.extend(function.operands(user).iter().take(MOST).filter(is_covered));
        next += 1;
    }
    values
}
