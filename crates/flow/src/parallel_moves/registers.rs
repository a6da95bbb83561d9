//! Parallel moves on a plain list, for a machine of registers that can all be exchanged.

use alloc::vec::Vec;

use super::{DuplicateDestination, Location, MoveTarget, ParallelMoves};
use crate::Id;

/// One step of [`sequence_copies`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer<R> {
    /// Overwrites one register with another.
    Copy {
        /// The register that is written.
        to: R,
        /// The register that is read.
        from: R,
    },
    /// Exchanges two registers.
    Swap(R, R),
}

/// The steps that perform simultaneous copies, each given as `(to, from)`. [`ParallelMoves`] also handles memory,
/// constants and widths, and keeps its buffers.
///
/// ```
/// use sheerleg_flow::{Transfer, sequence_copies};
///
/// let steps = sequence_copies::<u32>(&[(0, 1), (1, 0), (2, 0)]).unwrap();
/// assert_eq!(steps, [Transfer::Copy { to: 2, from: 0 }, Transfer::Swap(1, 0)]);
/// ```
pub fn sequence_copies<R: Id>(copies: &[(R, R)]) -> Result<Vec<Transfer<R>>, DuplicateDestination<R>> {
    let (mut moves, mut listing) = (ParallelMoves::default(), Listing(Vec::new()));
    copies.iter().for_each(|&(to, from)| moves.push(Register(to), Register(from), ()));
    moves.resolve(&mut listing).map_err(|DuplicateDestination(Register(to))| DuplicateDestination(to))?;
    Ok(listing.0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Register<R>(R);

impl<R: Id> Location for Register<R> {
    fn is_memory(self) -> bool {
        false
    }

    fn is_constant(self) -> bool {
        false
    }

    fn key(self) -> u64 {
        self.0.index() as u64
    }
}

struct Listing<R>(Vec<Transfer<R>>);

impl<R: Id> MoveTarget for Listing<R> {
    type Location = Register<R>;
    type Width = ();

    fn can_swap(&self, _: Register<R>, _: Register<R>) -> bool {
        true
    }

    fn temporary(&mut self, (): ()) -> Register<R> {
        unreachable!("exchanges turn every cycle")
    }

    fn scratch(&mut self, (): ()) -> Register<R> {
        unreachable!("nothing is in memory")
    }

    fn copy(&mut self, Register(to): Register<R>, Register(from): Register<R>, (): ()) {
        self.0.push(Transfer::Copy { to, from });
    }

    fn swap(&mut self, Register(a): Register<R>, Register(b): Register<R>) {
        self.0.push(Transfer::Swap(a, b));
    }
}
