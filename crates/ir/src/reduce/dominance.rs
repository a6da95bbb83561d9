//! The dominator tree of the blocks so far.
//!
//! Nearly every question is whether a block dominates the latest, so the dominators of that one are kept marked.

use sheerleg_flow::Ancestry;

use crate::{Block, Function};

#[derive(Default)]
pub(crate) struct Dominance {
    tree: Ancestry<Block>,
    /// Dominators of the latest block, from the entry down to itself. It lacks some after a leap across the tree.
    path: Vec<Block>,
    /// For each block's [`slot`], whether it is on the path.
    marks: Vec<bool>,
}

/// The home of a constant gets the first, which is always marked.
#[inline]
fn slot(block: Block) -> usize {
    (block.index() as u32).wrapping_add(1) as usize
}

impl Dominance {
    pub fn clear(&mut self) {
        self.tree.clear();
        self.path.clear();
        self.marks.clear();
        self.marks.push(true);
    }

    /// Adds the next block, which becomes the latest.
    pub fn push(&mut self, dominator: Option<Block>) {
        let is_marked = dominator.is_some_and(|dominator| self.is_marked(dominator));
        let stays =
            |top: Block| dominator.is_some_and(|it| if is_marked { top <= it } else { self.tree.is_ancestor(top, it) });
        while let Some(top) = self.path.pop_if(|&mut top| !stays(top)) {
            self.marks[slot(top)] = false;
        }
        if let Some(dominator) = dominator.filter(|_| !is_marked) {
            self.path.push(dominator);
            self.marks[slot(dominator)] = true;
        }
        self.path.push(self.tree.push(dominator));
        self.marks.push(true);
    }

    /// Whether a node's home is sure to dominate the latest block. If not, ask [`covers`](Self::covers).
    #[inline]
    pub fn is_marked(&self, home: Block) -> bool {
        self.marks.get(slot(home)) == Some(&true)
    }

    /// Whether a node's home dominates the latest block.
    #[inline]
    pub fn covers(&self, home: Block) -> bool {
        self.is_marked(home) || self.path.last().is_none_or(|&latest| self.tree.is_ancestor(home, latest))
    }

    /// Unless an earlier block dominates `block`, the highest dominator of `block` that comes after it.
    #[inline]
    pub fn highest_apart_from(&self, earlier: Block, block: Block) -> Option<Block> {
        if self.is_marked(earlier) & self.is_marked(block) {
            return None;
        }
        self.tree.farthest(block, |above| above > earlier).filter(|&highest| self.parent(highest) != earlier)
    }

    pub fn parent(&self, block: Block) -> Block {
        self.tree.parent(block).unwrap_or(Function::ENTRY)
    }

    #[inline]
    pub fn common(&self, a: Block, b: Block) -> Block {
        if self.is_marked(a) & self.is_marked(b) { a.min(b) } else { self.tree.common(a, b).unwrap_or(Function::ENTRY) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_those_of_a_walk_up_the_tree() {
        for seed in 0..50 {
            let (mut random, mut dominance) = (fastrand::Rng::with_seed(seed), Dominance::default());
            let mut ancestors: Vec<Vec<Block>> = Vec::new();
            dominance.clear();
            for latest in 0..40usize {
                let parent =
                    latest.checked_sub(1).map(|last| if random.bool() { last } else { random.usize(..latest) });
                dominance.push(parent.map(Block::new));
                ancestors.push([parent.map_or(&[][..], |parent| &ancestors[parent]), &[Block::new(latest)]].concat());
                for block in (0..=latest).map(Block::new) {
                    assert_eq!(dominance.covers(block), ancestors[latest].contains(&block));
                    let other = random.usize(..=latest);
                    let common = ancestors[other].iter().rfind(|above| ancestors[block.index()].contains(above));
                    assert_eq!(Some(&dominance.common(block, Block::new(other))), common);
                }
            }
        }
    }
}
