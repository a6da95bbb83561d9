//! Which accesses to memory cannot be out of bounds, and so need no position for backtraces.
//!
//! A memory never shrinks. So an access is safe if it ends no later than one that has surely run, at the same address.

use sheerleg::Value;

const ENTRIES: usize = 8;

/// Recent accesses, each in the entry that its address picks.
#[derive(Default)]
pub(super) struct Accessed {
    extents: [(Value, u64); ENTRIES],
    /// How many constructs were open at each. A branch to the end of one of those may pass it by. Zero if unused.
    depths: [u32; ENTRIES],
}

impl Accessed {
    /// Notes an access that ends so many bytes past an address, and tells whether an earlier one reached as far.
    #[inline]
    pub fn covers(&mut self, address: Value, end: u64, depth: usize) -> bool {
        let entry = address.index() % ENTRIES;
        let (known, reach) = self.extents[entry];
        let is_covered = known == address && end <= reach && self.depths[entry] != 0;
        if !is_covered {
            (self.extents[entry], self.depths[entry]) = ((address, end), depth as u32);
        }
        is_covered
    }

    /// Forgets the accesses in the construct at this depth, at its `else` or `end`.
    #[inline]
    pub fn leave(&mut self, depth: usize) {
        self.depths = self.depths.map(|known| if known < depth as u32 { known } else { 0 });
    }
}
