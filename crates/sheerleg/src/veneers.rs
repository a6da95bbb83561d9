//! Relocations that the linker has yet to complete, and the veneers for calls that cannot reach.
//!
//! Before a function is placed that could leave a waiting call out of reach of any veneer, every waiting call is
//! settled: it gets its target if that is defined and near, and else a veneer at the end of the code so far. Each
//! call is settled once, and an image within a call's reach has no veneers.

use std::collections::HashMap;

use crate::code_memory::Buffer;
use crate::image::Tables;
use crate::{Error, FuncId};

/// Fields of the image, with the functions that they refer to.
#[derive(Default)]
pub(crate) struct Waiting {
    /// In the order of their offsets.
    recent: Vec<(u32, FuncId)>,
    /// These reach anywhere.
    settled: Vec<(u32, FuncId)>,
}

impl Waiting {
    /// Completes a field now if it can.
    #[inline]
    pub fn add(&mut self, image: &mut [u8], tables: &Tables, field: (u32, FuncId)) {
        if !complete(image, tables, field) {
            self.recent.push(field);
        }
    }

    /// Prepares for a function with so many bytes and relocations.
    #[inline]
    pub fn make_way(
        &mut self,
        buffer: &mut Buffer,
        tables: &Tables,
        bytes: usize,
        relocations: usize,
    ) -> Result<(), Error> {
        let (Some(calls), Some(&(oldest, _))) = (tables.target.short_calls(), self.recent.first()) else {
            return Ok(());
        };
        let end = buffer.len() + bytes + size_of_val(&calls.veneer) * (self.recent.len() + relocations);
        if end - oldest as usize >= calls.reach { self.settle(buffer, tables) } else { Ok(()) }
    }

    /// Completes every field, or gives a function that is missing.
    pub fn finish(&mut self, buffer: &mut Buffer, tables: &Tables) -> Result<Option<FuncId>, Error> {
        self.settle(buffer, tables)?;
        let mut fields = self.settled.iter();
        Ok(fields.find(|&&field| !complete(buffer.bytes(), tables, field)).map(|&(_, id)| id))
    }

    fn settle(&mut self, buffer: &mut Buffer, tables: &Tables) -> Result<(), Error> {
        let mut veneers = HashMap::new();
        for field @ (offset, id) in self.recent.drain(..) {
            if complete(buffer.bytes(), tables, field) {
                continue;
            }
            let Some(calls) =
                tables.target.short_calls().filter(|calls| (calls.is_short)(&buffer.bytes()[offset as usize..]))
            else {
                self.settled.push(field);
                continue;
            };
            let end = buffer.len();
            let veneer = *veneers.entry(id).or_insert(end);
            if veneer == end {
                buffer.extend(size_of_val(&calls.veneer))?.copy_from_slice(calls.veneer.as_flattened());
                self.settled.push((veneer as u32, id));
            }
            if !tables.target.relocate(buffer.bytes(), offset as usize, veneer) {
                return Err(Error::Link("a function is too long for the direct calls in it".into()));
            }
        }
        Ok(())
    }
}

#[inline]
fn complete(image: &mut [u8], tables: &Tables, (offset, id): (u32, FuncId)) -> bool {
    tables.get(id).is_some_and(|placed| tables.target.relocate(image, offset as usize, placed.start as usize))
}
