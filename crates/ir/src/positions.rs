//! The client's source positions. A function without any pays nothing, and copying one takes an addition for each node.

use std::num::NonZeroU64;

use crate::FuncId;

/// A source position together with the inlined calls around it, as one function numbers those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PositionId(NonZeroU64);

/// The bits of an `Option<PositionId>`: the position in the low half, then whether there is one, then the call.
const HAS_POSITION: u64 = 1 << 32;
const ONE_CALL: u64 = 1 << 33;

#[inline]
fn bits(location: Option<PositionId>) -> u64 {
    location.map_or(0, |location| location.0.get())
}

#[inline]
fn from_bits(bits: u64) -> Option<PositionId> {
    NonZeroU64::new(bits).map(PositionId)
}

impl PositionId {
    /// A location as two numbers, for packing it: a context that seldom changes, and the position if that is odd.
    #[doc(hidden)]
    #[inline]
    pub fn split(location: Option<Self>) -> (u32, u32) {
        ((bits(location) >> 32) as u32, bits(location) as u32)
    }

    /// Undoes [`split`](Self::split).
    #[doc(hidden)]
    #[inline]
    pub fn join(context: u32, position: u32) -> Option<Self> {
        from_bits(u64::from(context) << 32 | u64::from(if context & 1 == 1 { position } else { 0 }))
    }
}

/// One step of the way from an instruction out to the function that holds its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PositionPart {
    /// A position that the client set.
    At(u32),
    /// The parts so far lie in this function, which the optimizer inlined. The further ones lie in its caller.
    InlinedFrom(FuncId),
}

impl PositionPart {
    /// The position, if it is one.
    pub fn position(self) -> Option<u32> {
        if let PositionPart::At(position) = self { Some(position) } else { None }
    }
}

/// A call that was inlined. A location names one by its place in a list, counted from one.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinedCall {
    /// The call's own location, [split](PositionId::split).
    at: (u32, u32),
    /// None if the client inlined it.
    callee: FuncId,
}

impl InlinedCall {
    /// The way out from a location, through these calls.
    pub fn parts(calls: &[Self], location: Option<PositionId>) -> impl Iterator<Item = PositionPart> {
        let call = |context: u32| calls.get((context as usize >> 1).checked_sub(1)?);
        std::iter::successors(Some(PositionId::split(location)), move |&(context, _)| Some(call(context)?.at)).flat_map(
            move |(context, position)| {
                let callee = call(context).map(|call| call.callee).filter(|&callee| callee != FuncId::NONE);
                let position = (context & 1 == 1).then_some(PositionPart::At(position));
                position.into_iter().chain(callee.map(PositionPart::InlinedFrom))
            },
        )
    }
}

/// The source position of each node of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePositions {
    /// The locations of the nodes up to the last change.
    earlier: Vec<Option<PositionId>>,
    /// That of all later nodes.
    current: Option<PositionId>,
    calls: Vec<InlinedCall>,
}

impl NodePositions {
    /// Whether nothing has a position.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.earlier.is_empty() && self.current.is_none()
    }

    /// The position of the node with an index, if it has one, and then that of each inlined call around it, innermost
    /// first.
    pub fn at(&self, index: u32) -> impl Iterator<Item = u32> {
        InlinedCall::parts(&self.calls, self.location(index)).filter_map(PositionPart::position)
    }

    /// The location of the node with an index.
    #[inline]
    pub fn location(&self, index: u32) -> Option<PositionId> {
        *self.earlier.get(index as usize).unwrap_or(&self.current)
    }

    #[doc(hidden)]
    pub fn inlined_calls(&self) -> &[InlinedCall] {
        &self.calls
    }

    pub(crate) fn clear(&mut self) {
        self.earlier.clear();
        self.current = None;
        self.calls.clear();
    }

    /// Follows the nodes into a new order, given the old index of each.
    pub(crate) fn reorder(&mut self, old_indices: impl Iterator<Item = u32>) {
        self.earlier = old_indices.map(|old| self.location(old)).collect();
    }

    pub(crate) fn current(&self) -> Option<PositionId> {
        self.current
    }

    /// Gives a location to the nodes from an index on.
    #[inline]
    pub(crate) fn start_run(&mut self, start: u32, location: Option<PositionId>) {
        if location != self.current {
            self.change_at(start as usize, location);
        }
    }

    #[inline]
    fn change_at(&mut self, start: usize, location: Option<PositionId>) {
        // Most runs are this short, and writing a fixed number takes no loop.
        const SHORT_RUN: usize = 8;
        let ended = std::mem::replace(&mut self.current, location);
        self.earlier.extend_from_slice(&[ended; SHORT_RUN]);
        if start > self.earlier.len() {
            self.end_long_run(start, ended);
        }
        self.earlier.truncate(start);
    }

    #[inline(never)]
    fn end_long_run(&mut self, end: usize, location: Option<PositionId>) {
        self.earlier.resize(end, location);
    }

    #[inline]
    pub(crate) fn start_position(&mut self, start: u32, position: u32) {
        self.change_at(start as usize, from_bits(HAS_POSITION | u64::from(position)));
    }

    pub(crate) fn start_call(&mut self, start: u32, callee: FuncId) {
        self.calls.push(InlinedCall { at: PositionId::split(self.current), callee });
        self.start_run(start, from_bits(self.last_call()));
    }

    fn last_call(&self) -> u64 {
        self.calls.len() as u64 * ONE_CALL
    }

    /// Takes over the inlined calls of a function whose nodes are about to be copied here, within the current location.
    pub(crate) fn adopt(&mut self, source: &NodePositions) -> Adoption {
        // The source's calls are numbered on from the one that stands for the source itself, which must be the last.
        if bits(self.current) != self.last_call() {
            self.calls.push(InlinedCall { at: PositionId::split(self.current), callee: FuncId::NONE });
        }
        let adoption = Adoption { shift: self.last_call(), call: self.current };
        let adopted = |(context, position)| PositionId::split(adoption.of(PositionId::join(context, position)));
        self.calls.extend(source.calls.iter().map(|call| InlinedCall { at: adopted(call.at), ..*call }));
        adoption
    }
}

/// What the locations of a copied function have become.
#[derive(Clone, Copy)]
pub(crate) struct Adoption {
    shift: u64,
    pub call: Option<PositionId>,
}

impl Adoption {
    #[inline]
    pub fn of(self, original: Option<PositionId>) -> Option<PositionId> {
        from_bits(bits(original) + self.shift)
    }
}
