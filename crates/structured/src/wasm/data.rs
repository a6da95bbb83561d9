//! Data objects, which lie in the memory past the program's own pages.

use sheerleg_flow::IdMap;
use sheerleg_ir::{DataId, Module, Pointee};
use wasm_encoder::{ConstExpr, DataSection};

use super::module::Layout;
use crate::{Error, Target};

/// Gives each object its address, from `start` on, and the end of the last.
pub(super) fn place(module: &Module, start: u64) -> Result<(IdMap<DataId, u64>, u64), Error> {
    let (mut addresses, mut end) = (IdMap::default(), start);
    for (_, declared) in module.data_objects() {
        let Some(data) = declared.contents() else {
            return Err(Target::Wasm.lacks(format!("the imported data `{}`", declared.name().escape_debug())));
        };
        let address = end.next_multiple_of(data.align.into());
        addresses.push(address);
        end = address + data.bytes.len() as u64;
    }
    Ok((addresses, end))
}

/// One segment with the first contents of all the objects, less the zeros at its end.
pub(super) fn section(module: &Module, layout: &mut Layout) -> Option<DataSection> {
    let (start, mut bytes) = (*layout.data.values().first()?, Vec::new());
    for (id, data) in module.data_objects().filter_map(|(id, declared)| Some((id, declared.contents()?))) {
        let base = (layout.data[id] - start) as usize;
        bytes.resize(base, 0);
        bytes.extend(&data.bytes);
        for &(offset, pointee) in &data.pointers {
            let address = match pointee {
                Pointee::Function(function) => layout.address(function).into(),
                Pointee::Data(other) => layout.data[other],
            };
            bytes[base + offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
    }
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0)? + 1);
    let mut section = DataSection::new();
    section.active(0, &ConstExpr::i32_const(start as i32), bytes);
    Some(section)
}
