//! The client's source positions, kept as runs so that code without any pays nothing.

use crate::FuncId;

/// A source position together with the inlined calls around it, as one [`Positions`] numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PositionId(u32);

/// The source position of each index: of a node in a function, or of a byte in its machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    /// Where each run starts, in order.
    runs: Vec<(u32, Option<PositionId>)>,
    /// Each location's innermost part, and the location around that.
    locations: Vec<(PositionPart, Option<PositionId>)>,
}

/// One step of the way from an instruction out to the function that holds its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PositionPart {
    /// A position that the client set.
    At(u32),
    /// The parts so far lie in this function, which the optimizer inlined. The further ones lie in its caller.
    InlinedFrom(FuncId),
}

impl Positions {
    /// Whether nothing has a position.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The position at an index, if it has one, and then that of each inlined call around it, innermost first.
    pub fn at(&self, index: u32) -> impl Iterator<Item = u32> {
        self.parts(index).filter_map(|part| if let PositionPart::At(position) = part { Some(position) } else { None })
    }

    /// What [`at`](Self::at) gives, and between those the functions that the optimizer inlined.
    pub fn parts(&self, index: u32) -> impl Iterator<Item = PositionPart> {
        let location = |id: Option<PositionId>| self.locations.get(id?.0 as usize);
        std::iter::successors(location(self.location(index)), move |inner| location(inner.1)).map(|entry| entry.0)
    }

    /// The location at an index.
    pub fn location(&self, index: u32) -> Option<PositionId> {
        self.runs[..self.runs.partition_point(|run| run.0 <= index)].last()?.1
    }

    /// The same locations at other indices, which each start a run and come in order.
    #[doc(hidden)]
    pub fn moved(&self, runs: impl IntoIterator<Item = (u32, Option<PositionId>)>) -> Positions {
        let mut moved = Positions { runs: Vec::new(), locations: self.locations.clone() };
        runs.into_iter().for_each(|(start, location)| moved.start_run(start, location));
        moved
    }

    /// The bytes that the tables take.
    pub fn size(&self) -> usize {
        size_of_val(&self.runs[..]) + size_of_val(&self.locations[..])
    }

    pub(crate) fn clear(&mut self) {
        self.runs.clear();
        self.locations.clear();
    }

    pub(crate) fn current(&self) -> Option<PositionId> {
        self.runs.last()?.1
    }

    pub(crate) fn start_run(&mut self, start: u32, location: Option<PositionId>) {
        while self.runs.pop_if(|run| run.0 >= start).is_some() {}
        if self.current() != location {
            self.runs.push((start, location));
        }
    }

    pub(crate) fn start_position(&mut self, start: u32, position: u32) {
        if self.locations.last() != Some(&(PositionPart::At(position), None)) {
            self.locations.push((PositionPart::At(position), None));
        }
        self.start_run(start, Some(PositionId(self.locations.len() as u32 - 1)));
    }

    pub(crate) fn start_call(&mut self, start: u32, function: FuncId) {
        self.locations.push((PositionPart::InlinedFrom(function), self.current()));
        self.start_run(start, Some(PositionId(self.locations.len() as u32 - 1)));
    }

    /// Takes over the locations of a function whose nodes are about to be copied here, within the current location.
    pub(crate) fn adopt(&mut self, source: &Positions) -> Adoption {
        let adoption = Adoption { first: self.locations.len() as u32, call: self.current() };
        self.locations.extend(source.locations.iter().map(|&(position, call)| (position, adoption.of(call))));
        adoption
    }
}

/// What the locations of a copied function have become.
#[derive(Clone, Copy)]
pub(crate) struct Adoption {
    first: u32,
    pub call: Option<PositionId>,
}

impl Adoption {
    pub fn of(self, original: Option<PositionId>) -> Option<PositionId> {
        original.map(|location| PositionId(self.first + location.0)).or(self.call)
    }
}
