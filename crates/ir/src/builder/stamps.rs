//! Tells this function's values, variables and labels from those of any other.
//!
//! Each function draws a large number, its stamp. A public method adds it to each id that it [issues](Builder::issue),
//! and takes it off each that it [accepts](Builder::accept). An id with another stamp then lies far outside every table,
//! so the range check that each id gets anyway refuses it. Everything behind those methods works with plain ids.
//!
//! A plain id is accepted as it is, so accepting twice does no harm, and a client may count its variables itself.

use std::hash::{BuildHasher, RandomState};

use sheerleg_flow::Id;

use super::Builder;
use crate::Value;

/// Stamps start above every plain id, and end far enough below `NONE` that no id wraps around.
const LEAST_STAMP: u32 = 1 << 30;

/// The default one issues plain ids, as the copier wants.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp(u32);

impl Stamp {
    #[inline(always)]
    pub fn issue<I: Id>(self, plain: I) -> I {
        I::new((plain.index() as u32).wrapping_add(self.0) as usize)
    }

    #[inline(always)]
    pub fn accept<I: Id>(self, id: I) -> I {
        let id = id.index() as u32;
        I::new(id.checked_sub(self.0).unwrap_or(id) as usize)
    }
}

/// One builder's stamps. Steps of the golden ratio keep a hundred in a row further apart than any function is large.
/// Two builders start at random, so that another's id passes for one of a function's n once in 2<sup>31</sup> / n.
pub(super) struct Stamps(u32);

impl Default for Stamps {
    fn default() -> Self {
        Stamps(RandomState::new().hash_one(()) as u32)
    }
}

impl Stamps {
    pub fn draw(&mut self) -> Stamp {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        Stamp(LEAST_STAMP + self.0 / 2)
    }
}

impl Builder {
    /// The id to give to the client.
    #[inline(always)]
    pub(super) fn issue<I: Id>(&self, plain: I) -> I {
        self.stamp.issue(plain)
    }

    /// The plain id for one from the client, which has yet to be checked.
    #[inline(always)]
    pub(crate) fn accept<I: Id>(&self, id: I) -> I {
        self.stamp.accept(id)
    }

    /// Issues the values that a label or call has received.
    #[inline]
    pub(super) fn issue_received(&mut self) -> &[Value] {
        self.received.iter_mut().for_each(|value| *value = self.stamp.issue(*value));
        &self.received
    }
}
