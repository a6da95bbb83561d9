//! Ancestor queries on a growing forest, by skew-binary jump pointers (Myers, "An applicative random-access
//! stack", 1983). One extra pointer per node, set in constant time, makes every climb logarithmic.

use alloc::vec::Vec;
use core::marker::PhantomData;

use crate::Id;
use crate::id::NONE;

/// A forest grown leaf by leaf. Ids are dense, in the order of [`push`](Self::push).
///
/// ```
/// let mut forest = sheerleg_flow::Ancestry::<u32>::default();
/// let root = forest.push(None);
/// let (left, right) = (forest.push(Some(root)), forest.push(Some(root)));
/// assert_eq!(forest.common(left, right), Some(root));
/// ```
#[derive(Clone, Debug)]
pub struct Ancestry<N> {
    links: Vec<Link>,
    node: PhantomData<fn(N) -> N>,
}

crate::default_fields!(Ancestry<N> { links, node });

#[derive(Clone, Copy, Debug)]
struct Link {
    parent: u32,
    depth: u32,
    /// An ancestor; a root jumps to itself.
    jump: u32,
    jump_depth: u32,
}

impl<N: Id> Ancestry<N> {
    /// Removes every node.
    #[inline]
    pub fn clear(&mut self) {
        self.links.clear();
    }

    /// The number of nodes.
    #[inline]
    pub fn len(&self) -> usize {
        self.links.len()
    }

    /// Whether there are no nodes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// Adds a leaf under `parent`, or a new root.
    #[inline]
    pub fn push(&mut self, parent: Option<N>) -> N {
        let id = self.links.len();
        let link = match parent {
            None => Link { parent: NONE, depth: 0, jump: id as u32, jump_depth: 0 },
            Some(parent) => {
                let parent = parent.index() as u32;
                let near = self.links[parent as usize];
                let far = self.links[near.jump as usize];
                let equal_strides = near.depth - far.depth == far.depth - far.jump_depth;
                let (jump, jump_depth) = if equal_strides { (far.jump, far.jump_depth) } else { (parent, near.depth) };
                Link { parent, depth: near.depth + 1, jump, jump_depth }
            }
        };
        self.links.push(link);
        N::new(id)
    }

    /// The parent of a node that is not a root.
    #[inline]
    pub fn parent(&self, node: N) -> Option<N> {
        let parent = self.links[node.index()].parent;
        (parent != NONE).then(|| N::new(parent as usize))
    }

    /// The number of proper ancestors: 0 for a root.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.links[node.index()].depth
    }

    /// Whether `ancestor` is `node` or lies above it.
    #[inline]
    pub fn is_ancestor(&self, ancestor: N, node: N) -> bool {
        ancestor.index() <= node.index() && self.lift(node.index(), self.depth(ancestor)) == ancestor.index()
    }

    /// The deepest ancestor of both, unless they are in different trees.
    #[inline]
    pub fn common(&self, a: N, b: N) -> Option<N> {
        let depth = self.depth(a).min(self.depth(b));
        let (mut a, mut b) = (self.lift(a.index(), depth), self.lift(b.index(), depth));
        while a != b {
            let (left, right) = (self.links[a], self.links[b]);
            if left.depth == 0 {
                return None;
            }
            let (left, right) =
                if left.jump == right.jump { (left.parent, right.parent) } else { (left.jump, right.jump) };
            (a, b) = (left as usize, right as usize);
        }
        Some(N::new(a))
    }

    /// The deepest ancestor of `node`, itself included, that passes a test. Whatever lies above a node that passes
    /// must pass too.
    #[inline]
    pub fn nearest(&self, mut node: N, passes: impl Fn(N) -> bool) -> Option<N> {
        while !passes(node) {
            let link = self.links[node.index()];
            if link.depth == 0 {
                return None;
            }
            let jump = N::new(link.jump as usize);
            node = if passes(jump) { N::new(link.parent as usize) } else { jump };
        }
        Some(node)
    }

    /// The highest ancestor of `node`, itself included, that passes a test. Whatever lies between `node` and an
    /// ancestor that passes must pass too.
    #[inline]
    pub fn farthest(&self, mut node: N, passes: impl Fn(N) -> bool) -> Option<N> {
        if !passes(node) {
            return None;
        }
        while let Some(parent) = self.parent(node).filter(|&parent| passes(parent)) {
            let jump = self.jump(node);
            node = if passes(jump) { jump } else { parent };
        }
        Some(node)
    }

    /// The ancestor that a node's jump pointer names: its parent, or the end of its parent's next two jumps.
    #[inline]
    pub(crate) fn jump(&self, node: N) -> N {
        N::new(self.links[node.index()].jump as usize)
    }

    /// The deepest ancestor that is no deeper than `depth`.
    #[inline]
    fn lift(&self, mut node: usize, depth: u32) -> usize {
        loop {
            let link = self.links[node];
            if link.depth <= depth {
                return node;
            }
            node = if link.jump_depth >= depth { link.jump } else { link.parent } as usize;
        }
    }
}
