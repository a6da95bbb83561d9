//! What raw addresses reach, and atomic accesses to it.

use super::{DATA_BASE, Interpreter, STACK_BASE, Stop, part};
use crate::{DataId, Datum, Module, Node, Op, Pointee, eval};

pub(super) fn data_address(id: DataId) -> u64 {
    DATA_BASE + ((id.index() as u64) << 32)
}

/// Each data object as it starts out. An import is empty.
pub(super) fn initial_data(module: &Module) -> Vec<Vec<u8>> {
    let address_of = |pointee| match pointee {
        Pointee::Function(id) => super::CODE_BASE + id.index() as u64,
        Pointee::Data(id) => data_address(id),
    };
    let contents = module.data_objects().map(|(_, declared)| {
        let mut bytes = vec![0; declared.contents().map_or(0, |data| data.bytes.len())];
        declared.contents().inspect(|data| data.initialize(&mut bytes, address_of));
        bytes
    });
    contents.collect()
}

impl Interpreter<'_> {
    pub(super) fn raw_bytes(&mut self, op: Op, address: u64, length: usize) -> Result<&mut [u8], Stop> {
        let invalid = |fault| Stop::Invalid(format!("a `{}` at {address:#x} is {fault}", op.name()));
        let index = address.checked_sub(DATA_BASE).map(|distance| (distance >> 32) as usize);
        let bytes = match index.filter(|&index| index < self.data.len()) {
            None => part(&mut self.stack, address.wrapping_sub(STACK_BASE), length),
            Some(index) => {
                let contents = self.module.data(DataId::new(index)).and_then(|declared| declared.contents());
                if !matches!(op, Op::Load | Op::AtomicLoad) && contents.is_some_and(|data| !data.writable) {
                    return Err(invalid("in read-only data"));
                }
                part(&mut self.data[index], address & u64::from(u32::MAX), length)
            }
        };
        bytes.ok_or_else(|| invalid("outside the stack slots and data objects"))
    }

    /// Gives the old value.
    pub(super) fn atomic(&mut self, node: &Node, operands: &[Datum]) -> Result<u128, Stop> {
        let (address, length) = (operands[0].bits(), node.atomic_bits() as usize / 8);
        if !address.is_multiple_of(length as u64) {
            return Err(Stop::Invalid(format!("an `{}` at {address:#x} is not aligned", node.op.name())));
        }
        let bytes = self.raw_bytes(node.op, address, length)?;
        let old = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let new = match (node.op, operands) {
            (Op::AtomicCompareSwap, [_, expected, new]) if expected.bits().to_le_bytes()[..length] == *bytes => {
                new.bits()
            }
            (Op::AtomicStore | Op::AtomicSwap, [_, new]) => new.bits(),
            (op, &[_, operand]) => eval::binary(op.applied(), Datum::new(node.ty, old), operand)?.bits(),
            _ => old,
        };
        bytes.copy_from_slice(&new.to_le_bytes()[..length]);
        Ok(old.into())
    }
}
