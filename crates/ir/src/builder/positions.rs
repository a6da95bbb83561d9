//! The source positions that nodes get as they are made.

use super::Builder;
use crate::positions::Adoption;
use crate::{FuncId, Function, PositionId};

impl Builder {
    /// Notes where the client is in its own input, for errors to report. Whatever is built from here on keeps the
    /// position, through to traps, backtraces and machine code. An operation that repeats an earlier one may be
    /// dropped in its favour.
    #[inline]
    pub fn set_position(&mut self, position: u32) {
        self.place.position = Some(position);
        self.keep_position(position);
    }

    #[inline]
    pub(crate) fn keep_position(&mut self, position: u32) {
        self.out.function.positions.start_position(self.out.function.nodes.len() as u32, position);
    }

    /// What is built from here on belongs to an inlined call of this function.
    pub(crate) fn start_inlined_frame(&mut self, function: FuncId) {
        self.out.function.positions.start_call(self.out.function.nodes.len() as u32, function);
    }

    /// Prepares to copy a function's nodes with their positions, if it has any.
    #[inline]
    pub(crate) fn adopt_positions(&mut self, source: &Function) -> Option<Adoption> {
        (!source.positions.is_empty()).then(|| self.out.function.positions.adopt(&source.positions))
    }

    #[inline]
    pub(crate) fn resume_position(&mut self, position: Option<PositionId>) {
        self.out.function.positions.start_run(self.out.function.nodes.len() as u32, position);
    }
}
