//! The instructions that work on a run of bytes or a segment. One that is out of bounds changes nothing.

use std::ops::Range;

use sheerleg::{Interrupt, Trap};

use super::instance::InstanceData;
use super::store::Objects;
use super::{memory_span, table_span};
use crate::constant::Constant;
use crate::layout::BYTES_AT_ONCE;

impl Objects {
    pub fn copy_memory(&mut self, instance: usize, [to, from, count]: [u32; 3]) -> Result<(), Trap> {
        let bytes = self.memories[self.instances[instance].memory_index()].bytes_mut();
        let [to, from] = [memory_span(to, count, bytes.len())?.start, memory_span(from, count, bytes.len())?.start];
        in_parts(count, to > from, &self.interrupt, |part| {
            bytes.copy_within(from + part.start..from + part.end, to + part.start);
        })
    }

    pub fn fill_memory(&mut self, instance: usize, [to, byte, count]: [u32; 3]) -> Result<(), Trap> {
        let run = self.memories[self.instances[instance].memory_index()].run_mut(to, count)?;
        in_parts(count, false, &self.interrupt, |part| run[part].fill(byte as u8))
    }

    pub fn init_memory(&mut self, instance: usize, segment: u32, [to, from, count]: [u32; 3]) -> Result<(), Trap> {
        let instance = &self.instances[instance];
        let module = &instance.module.source.declarations;
        let bytes = match instance.dropped_data[segment as usize] {
            true => &[],
            false => &module.data_bytes[module.data[segment as usize].contents.clone()],
        };
        let from = &bytes[memory_span(from, count, bytes.len())?];
        let to = self.memories[instance.memory_index()].run_mut(to, count)?;
        in_parts(count, false, &self.interrupt, |part| to[part.clone()].copy_from_slice(&from[part]))
    }

    pub fn init_table(&mut self, instance: usize, table: u32, segment: u32, operands: [u32; 3]) -> Result<(), Trap> {
        fn items(instance: &InstanceData, segment: usize) -> &[Constant] {
            let contents = &instance.module.source.declarations.elements[segment].contents;
            if instance.dropped_elements[segment] { &[] } else { contents }
        }
        let [to, from, count] = operands;
        let from = table_span(from, count, items(&self.instances[instance], segment as usize).len())?.start;
        self.write_table(self.instances[instance].table_index(table), to, count, |objects, index| {
            let instance = &objects.instances[instance];
            instance.evaluate(&items(instance, segment as usize)[from + index]) as u64
        })
    }
}

/// Covers `0..count` with parts, and gives up between two of them if the guest is interrupted.
fn in_parts(
    count: u32,
    from_the_end: bool,
    interrupt: &Option<Interrupt>,
    mut work: impl FnMut(Range<usize>),
) -> Result<(), Trap> {
    let count = count as usize;
    for start in (0..count).step_by(BYTES_AT_ONCE) {
        if interrupt.as_ref().is_some_and(Interrupt::is_raised) {
            return Err(Trap::Interrupted);
        }
        let end = count.min(start + BYTES_AT_ONCE);
        work(if from_the_end { count - end..count - start } else { start..end });
    }
    Ok(())
}
