//! Turns simultaneous copies into a sequence, by way of a copy graph as in the Cinder JIT.
//!
//! A copy whose destination nobody still reads is a leaf, and goes first. What remains is disjoint cycles. A cycle
//! of n registers takes n - 1 exchanges, and any other is broken through one temporary. Constants are loaded last.

mod registers;

use alloc::vec::Vec;
use core::{fmt, iter};

use crate::id::NONE;
pub use registers::{Transfer, sequence_copies};

/// Up to this many copies, comparing all pairs stands in for sorting.
const FEW: usize = 12;

/// A register, a place in memory or a constant. Different locations must not overlap.
pub trait Location: Copy + Eq {
    /// Whether a copy from here to other memory needs a scratch register.
    fn is_memory(self) -> bool;
    /// Whether this is a value rather than a place. A constant is never a destination.
    fn is_constant(self) -> bool;
    /// A number that no other location has. It is not asked of constants.
    fn key(self) -> u64;
}

/// The machine that performs the copies.
pub trait MoveTarget {
    /// Where values live.
    type Location: Location;
    /// How much of a location a copy moves, and in which class of register.
    type Width: Copy;

    /// Whether one instruction exchanges these two registers.
    fn can_swap(&self, a: Self::Location, b: Self::Location) -> bool;
    /// A register or slot that no copy names, to hold one value while a cycle turns.
    fn temporary(&mut self, width: Self::Width) -> Self::Location;
    /// A register that no copy names and that is not the temporary, to carry a value from memory to memory.
    fn scratch(&mut self, width: Self::Width) -> Self::Location;
    /// Emits a copy. At most one side is memory.
    fn copy(&mut self, to: Self::Location, from: Self::Location, width: Self::Width);
    /// Emits an exchange of two whole registers.
    fn swap(&mut self, a: Self::Location, b: Self::Location);
}

/// Two copies write this location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DuplicateDestination<L>(pub L);

impl<L: fmt::Debug> fmt::Display for DuplicateDestination<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "two copies write {:?}", self.0)
    }
}

impl<L: fmt::Debug> core::error::Error for DuplicateDestination<L> {}

/// A set of copies that happen at once: [`push`](Self::push) each, then [`resolve`](Self::resolve) them.
///
/// Among registers alone, [`sequence_copies`] does that with no trait to implement.
#[derive(Clone, Debug)]
pub struct ParallelMoves<L, W> {
    moves: Vec<Move<L, W>>,
    /// The key of each destination, with its move.
    destinations: Vec<(u64, u32)>,
}

crate::default_fields!(ParallelMoves<L, W> { moves, destinations });

#[derive(Clone, Copy, Debug)]
struct Move<L, W> {
    to: L,
    from: L,
    width: W,
    /// The move that overwrites `from`, and so must wait for this one.
    overwriter: u32,
    /// The number of waiting moves that read `to`.
    readers: u32,
    waiting: bool,
}

impl<L: Location, W: Copy> ParallelMoves<L, W> {
    /// Adds a copy.
    #[inline]
    pub fn push(&mut self, to: L, from: L, width: W) {
        let waiting = to != from && !from.is_constant();
        self.moves.push(Move { to, from, width, overwriter: NONE, readers: 0, waiting });
    }

    /// Whether nothing has been pushed since the last [`resolve`](Self::resolve).
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    /// Emits the copies and forgets them. After an error nothing has been emitted.
    #[inline]
    pub fn resolve(
        &mut self,
        target: &mut impl MoveTarget<Location = L, Width = W>,
    ) -> Result<(), DuplicateDestination<L>> {
        let result = match self.moves[..] {
            [] => Ok(()),
            [Move { to, from, width, .. }] => {
                if to != from {
                    emit(target, to, from, width);
                }
                Ok(())
            }
            _ => self.link().map(|()| self.emit_all(target)),
        };
        self.moves.clear();
        result
    }

    /// Builds the copy graph.
    fn link(&mut self) -> Result<(), DuplicateDestination<L>> {
        let Self { moves, destinations } = self;
        let few = moves.len() <= FEW;
        if few {
            for (index, later) in moves.iter().enumerate() {
                if moves[..index].iter().any(|earlier| earlier.to == later.to) {
                    return Err(DuplicateDestination(later.to));
                }
            }
        } else {
            destinations.clear();
            destinations.extend(moves.iter().zip(0..).map(|(copy, index)| (copy.to.key(), index)));
            destinations.sort_unstable();
            if let Some(pair) = destinations.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(DuplicateDestination(moves[pair[0].1 as usize].to));
            }
        }
        for index in 0..moves.len() {
            let Move { from, waiting: true, .. } = moves[index] else { continue };
            let overwriter = if few {
                moves.iter().position(|other| other.to == from)
            } else {
                let found = destinations.binary_search_by_key(&from.key(), |&(key, _)| key);
                found.ok().map(|found| destinations[found].1 as usize)
            };
            if let Some(overwriter) = overwriter {
                moves[index].overwriter = overwriter as u32;
                moves[overwriter].readers += 1;
            }
        }
        Ok(())
    }

    fn emit_all(&mut self, target: &mut impl MoveTarget<Location = L, Width = W>) {
        for mut index in 0..self.moves.len() {
            while let Move { to, from, width, overwriter, readers: 0, waiting: true } = self.moves[index] {
                emit(target, to, from, width);
                self.moves[index].waiting = false;
                index = overwriter as usize;
                let Some(unblocked) = self.moves.get_mut(index) else { break };
                unblocked.readers -= 1;
            }
        }
        for start in 0..self.moves.len() {
            if self.moves[start].waiting {
                self.emit_cycle(start, target);
                let mut index = start;
                while core::mem::take(&mut self.moves[index].waiting) {
                    index = self.moves[index].overwriter as usize;
                }
            }
        }
        for copy in self.moves.iter().filter(|copy| copy.from.is_constant()) {
            target.copy(copy.to, copy.from, copy.width);
        }
    }

    fn emit_cycle(&self, start: usize, target: &mut impl MoveTarget<Location = L, Width = W>) {
        let cycle = |start: usize| {
            let next = move |&index: &usize| Some(self.moves[index].overwriter as usize).filter(|&next| next != start);
            iter::successors(Some(start), next).map(|index| (index, &self.moves[index]))
        };
        if cycle(start)
            .all(|(_, copy)| !copy.to.is_memory() && !copy.from.is_memory() && target.can_swap(copy.to, copy.from))
        {
            // The exchanges carry the one value that is left to its place.
            cycle(start).skip(1).for_each(|(_, copy)| target.swap(copy.to, copy.from));
            return;
        }
        // A copy from memory to memory takes two steps anyway, so the temporary is free there.
        let slow = cycle(start).find(|(_, copy)| copy.to.is_memory() && copy.from.is_memory());
        let start = slow.map_or(start, |(index, _)| index);
        let Move { to, from, width, .. } = self.moves[start];
        let temporary = target.temporary(width);
        emit(target, temporary, from, width);
        cycle(start).skip(1).for_each(|(_, copy)| emit(target, copy.to, copy.from, copy.width));
        emit(target, to, temporary, width);
    }
}

#[inline]
fn emit<T: MoveTarget>(target: &mut T, to: T::Location, mut from: T::Location, width: T::Width) {
    if to.is_memory() && from.is_memory() && !from.is_constant() {
        let scratch = target.scratch(width);
        target.copy(scratch, from, width);
        from = scratch;
    }
    target.copy(to, from, width);
}
