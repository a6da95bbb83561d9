//! Sharir's reduction ("Structural analysis: a new approach to flow analysis in optimizing compilers", 1980), in one
//! pass from the innermost scope outward.
//!
//! Each subtree of the nesting reduces to a list of regions. With at most one way out, the list is a single region.
//! Otherwise it stays open, and the acyclic region, improper region or loop that closes it takes its members. To tell
//! which, it is enough to know a subtree's two farthest targets, since the nearest are always resolved first.

use alloc::vec::Vec;

use super::RegionKind;
use super::nesting::{Nesting, Scope};
use crate::id::NONE;
use crate::{Graph, Id, IdMap};

/// A region whose members are still a linked list.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draft {
    pub kind: RegionKind,
    /// The rank of the entry.
    pub entry: u32,
    pub first_member: u32,
    pub next: u32,
    targets: Targets,
}

/// Where an edge goes. The lesser is the farther: by scope, then the later node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Target(u64);

impl Target {
    const NONE: Self = Self(u64::MAX);

    fn new(scope: Scope, rank: u32) -> Self {
        Self(u64::from(scope.0) << 32 | u64::from(!rank))
    }

    /// Nearer than any target outside `scope`, and farther than all those within.
    fn limit(scope: Scope) -> Self {
        Self::new(scope, NONE)
    }
}

/// The two farthest of a set of targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Targets([Target; 2]);

impl Targets {
    const NONE: Self = Self([Target::NONE; 2]);

    fn one(target: Target) -> Self {
        Self([target, Target::NONE])
    }

    fn union(self, other: Self) -> Self {
        let first = self.0[0].min(other.0[0]);
        let second = |Self([a, b]): Self| if a == first { b } else { a };
        Self([first, second(self).min(second(other))])
    }

    fn up_to(self, limit: Target) -> Self {
        Self(self.0.map(|target| if target <= limit { target } else { Target::NONE }))
    }

    fn are_several(self) -> bool {
        self.0[1] != Target::NONE
    }
}

/// A list of drafts, and where control goes from them.
#[derive(Clone, Copy, Debug)]
struct List {
    first: u32,
    last: u32,
    targets: Targets,
}

/// Whether a scope's children form a cycle, and whether its last child is in one.
#[derive(Clone, Copy, Debug, Default)]
struct Cycles {
    any: bool,
    through_last: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reducer {
    pub drafts: IdMap<u32, Draft>,
    /// By rank.
    subtrees: IdMap<u32, List>,
    /// By scope.
    cycles: IdMap<u32, Cycles>,
    distinct: Vec<u32>,
}

impl Reducer {
    /// Returns the root, unless no node is reachable.
    pub fn reduce<N: Id>(&mut self, graph: &impl Graph<Node = N>, nesting: &Nesting<N>) -> Option<u32> {
        self.drafts.clear();
        self.subtrees.reset(nesting.order.len(), List { first: NONE, last: NONE, targets: Targets::NONE });
        self.cycles.reset(3 * nesting.order.len() + 1, Cycles::default());
        for (rank, &node) in nesting.order.iter().rev() {
            self.distinct.clear();
            self.distinct.extend(graph.successors(node).map(|successor| nesting.ranks[successor]));
            self.distinct.sort_unstable();
            self.distinct.dedup();
            let mut targets = Targets::NONE;
            for &to in &self.distinct {
                let scope = nesting.owner(rank, to);
                targets = targets.union(Targets::one(Target::new(scope, to)));
                if let Some(&last) = nesting.children(scope).last()
                    && to <= rank
                {
                    let cycles = &mut self.cycles[scope.0];
                    cycles.any = true;
                    cycles.through_last |= nesting.dominates(last, rank);
                }
            }

            let block =
                self.add(Draft { kind: RegionKind::Block, entry: rank, first_member: NONE, next: NONE, targets });
            let mut list = self.reduce_scope(nesting, Scope::after_node(rank), block, self.distinct.len());
            if nesting.is_header(rank) {
                let whole = self.reduce_loop(rank, list);
                list = self.reduce_scope(nesting, Scope::after_loop(rank), whole, 0);
            }
            self.subtrees[rank] = list;
        }

        let (&first, rest) = nesting.children(Scope::TOP).split_first()?;
        let all = self.join_all(self.subtrees[first], rest);
        let kind = if self.cycles[Scope::TOP.0].any { RegionKind::Improper } else { RegionKind::Acyclic };
        Some(if rest.is_empty() { all } else { self.close(kind, all) }.first)
    }

    /// Reduces a block with so many `branches`, or a loop with none, together with the subtrees that follow it.
    fn reduce_scope<N: Id>(&mut self, nesting: &Nesting<N>, scope: Scope, head: List, branches: usize) -> List {
        let children = nesting.children(scope);
        let Some((&last, others)) = children.split_last() else { return head };
        let (cycles, follow, to_last) = (self.cycles[scope.0], self.subtrees[last], Target::new(scope, last));
        let from_others = self.targets_of(others).up_to(to_last);
        // When the others all return, the last child is better seen as one more arm.
        let follows = !cycles.through_last
            && from_others.union(head.targets.up_to(to_last)) == Targets::one(to_last)
            && (others.is_empty() || from_others != Targets::NONE || follow.targets.are_several());
        let (arms, limit) = if follows { (others, to_last) } else { (children, Target::limit(scope)) };

        let mut list = head;
        if !arms.is_empty() {
            let from_arms = self.targets_of(arms);
            let arms_are_apart = from_arms.up_to(limit) == from_arms;
            list = self.join_all(head, arms);
            list.targets = list.targets.up_to(limit);
            if cycles.any {
                list = self.close(RegionKind::Improper, list);
            } else if !list.targets.are_several() {
                let kind = match (arms_are_apart, branches, arms.len()) {
                    (true, 2, 1) => RegionKind::IfThen,
                    (true, 2, 2) => RegionKind::IfThenElse,
                    (true, 3.., _) => RegionKind::Switch,
                    _ => RegionKind::Acyclic,
                };
                list = self.close(kind, list);
            }
        }
        if follows { self.prepend(list.first, follow) } else { list }
    }

    fn reduce_loop(&mut self, header: u32, mut body: List) -> List {
        let repeat = Target::new(Scope::repeat(header), header);
        let (test, last) = (self.drafts[body.first], self.drafts[body.last]);
        body.targets = body.targets.up_to(Target::limit(Scope::repeat(header)));
        let kind = if body.first == body.last {
            RegionKind::SelfLoop
        } else if test.next == body.last && last.targets == Targets::one(repeat) && test.targets.0[1] > repeat {
            RegionKind::WhileLoop
        } else {
            RegionKind::NaturalLoop
        };
        self.close(kind, body)
    }

    /// Puts a region in sequence before the first of a list.
    fn prepend(&mut self, region: u32, list: List) -> List {
        let first = self.drafts[list.first];
        let second = if first.kind == RegionKind::Sequence {
            first.first_member
        } else {
            self.drafts.push(Draft { next: NONE, ..first })
        };
        self.drafts[region].next = second;
        let entry = self.drafts[region].entry;
        self.drafts[list.first] = Draft { kind: RegionKind::Sequence, entry, first_member: region, ..first };
        list
    }

    fn targets_of(&self, ranks: &[u32]) -> Targets {
        ranks.iter().fold(Targets::NONE, |targets, &rank| targets.union(self.subtrees[rank].targets))
    }

    fn join_all(&mut self, head: List, ranks: &[u32]) -> List {
        ranks.iter().fold(head, |list, &rank| {
            let next = self.subtrees[rank];
            self.drafts[list.last].next = next.first;
            List { first: list.first, last: next.last, targets: list.targets.union(next.targets) }
        })
    }

    fn close(&mut self, kind: RegionKind, members: List) -> List {
        let entry = self.drafts[members.first].entry;
        self.add(Draft { kind, entry, first_member: members.first, next: NONE, targets: members.targets })
    }

    fn add(&mut self, draft: Draft) -> List {
        let id = self.drafts.push(draft);
        List { first: id, last: id, targets: draft.targets }
    }
}
