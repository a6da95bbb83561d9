//! Control flow for targets without goto, after Ramsey ("Beyond Relooper", 2022).
//!
//! A node with one way in is written where it is entered. Any other is written after a labelled block that encloses
//! all its predecessors. Unlike Ramsey we write what follows a loop outside that loop, and leave out a jump to where
//! control would fall anyway, and then the block if nothing else needs it.

use alloc::vec::Vec;

use super::dispatch::{Arc, Reducible};
use super::nesting::{Nesting, Scope};
use crate::id::NONE;
use crate::{Graph, Id, IdMap};

crate::define_id! {
    /// Names a [`Step::Block`] or a [`Step::Loop`].
    pub struct Label;
}

/// One step of structured code. Control that reaches the end of any construct, or of one of its arms or cases, goes
/// on after that construct's [`End`](Self::End), as in WebAssembly. It never reaches the end of the whole code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<N> {
    /// The code of a node. If it has no successors, it leaves the function.
    Node(N),
    /// Control passes from one node to another here, which is where the copies for phis go. Parallel edges are one.
    Edge {
        /// The node that ran last.
        from: N,
        /// The node that will run next.
        to: N,
    },
    /// Opens a construct that [`Break`](Self::Break) leaves.
    Block(Label),
    /// Opens a construct that [`Continue`](Self::Continue) starts again.
    Loop(Label),
    /// Opens a conditional on the node just before it, which has two successors.
    If {
        /// The node that decides.
        node: N,
        /// The first arm runs if the node picks this successor.
        target: N,
    },
    /// Starts the second arm of an [`If`](Self::If).
    Else,
    /// Opens a choice on the node just before it, which has more than two successors.
    Switch(N),
    /// Starts the part of a [`Switch`](Self::Switch) for one distinct successor.
    Case(N),
    /// Sets the selector, the one variable that loops with several entries need.
    Select(u32),
    /// Opens a choice on the selector.
    Dispatch,
    /// Starts the part of a [`Dispatch`](Self::Dispatch) for a range of selectors. Ranges ascend, and the selector is
    /// always in one of them.
    Selected {
        /// The least selector.
        first: u32,
        /// The greatest selector.
        last: u32,
    },
    /// Closes the innermost construct.
    End,
    /// Goes on after the end of an enclosing block.
    Break(Label),
    /// Goes to the start of an enclosing loop.
    Continue(Label),
}

/// Structured code that takes the same paths as a graph. Every reachable node and edge appears once.
///
/// ```
/// use sheerleg_flow::{EdgeList, Step::*, Structured};
///
/// let code = Structured::of(&EdgeList::<u32>::new(&[(0, 1), (0, 2), (1, 3), (2, 3)]), 0);
/// let shape: Vec<_> = code.steps().iter().copied().filter(|step| !matches!(step, Edge { .. })).collect();
/// assert_eq!(shape, [Node(0), If { node: 0, target: 1 }, Node(1), Else, Node(2), End, Node(3)]);
/// ```
#[derive(Clone, Debug)]
pub struct Structured<N> {
    steps: Vec<Step<N>>,
    graph: Reducible<N>,
    nesting: Nesting<u32>,
    /// By rank.
    facts: IdMap<u32, Facts>,
    tasks: Vec<Task<N>>,
}

crate::default_fields!(Structured<N> { steps, graph, nesting, facts, tasks });

#[derive(Clone, Copy, Debug)]
struct Facts {
    /// Arcs into the node, other than back edges.
    ways_in: u32,
    /// The outermost scope of an arc from its subtree.
    reach: Scope,
    /// Whether a `Break` names its block.
    broken_to: bool,
}

/// `fall` is the rank that control reaches by running off the end, or `NONE` if it must not.
#[derive(Clone, Copy, Debug)]
enum Task<N> {
    Emit(Step<N>),
    Subtree {
        rank: u32,
        fall: u32,
    },
    Branch {
        from: u32,
        arc: Arc,
        fall: u32,
    },
    /// Closes the block that `rank` follows, which was opened at step `start`.
    Close {
        rank: u32,
        start: u32,
    },
}

fn block_label(rank: u32) -> Label {
    Label::new(2 * rank as usize)
}

fn loop_label(rank: u32) -> Label {
    Label::new(2 * rank as usize + 1)
}

impl<N: Id> Structured<N> {
    /// Structures a graph from its entry.
    pub fn of(graph: &impl Graph<Node = N>, entry: N) -> Self {
        let mut structured = Self::default();
        structured.compute(graph, entry);
        structured
    }

    /// Replaces the contents with the code for a graph, in near-linear time.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, entry: N) {
        self.graph.compute(graph, entry);
        self.nesting.compute(&self.graph, &[0]);
        self.gather_facts();
        self.steps.clear();
        self.tasks.push(Task::Subtree { rank: 0, fall: NONE });
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Emit(step) => self.steps.push(step),
                Task::Subtree { rank, fall } => self.subtree(graph, rank, fall),
                Task::Branch { from, arc, fall } => self.branch(from, arc, fall),
                Task::Close { rank, .. } if self.facts[rank].broken_to => self.steps.push(Step::End),
                Task::Close { start, .. } => self.steps[start as usize] = Step::Block(Label::NONE),
            }
        }
        self.steps.retain(|&step| step != Step::Block(Label::NONE));
    }

    /// The code, in the order that it is written.
    pub fn steps(&self) -> &[Step<N>] {
        &self.steps
    }

    /// A bound on the indices of labels.
    pub fn label_count(&self) -> usize {
        2 * self.facts.len()
    }

    fn gather_facts(&mut self) {
        let Self { graph, nesting, facts, .. } = self;
        facts.reset(nesting.order.len(), Facts { ways_in: 0, reach: Scope(NONE), broken_to: false });
        for (rank, &vertex) in nesting.order.iter().rev() {
            for arc in graph.arcs(vertex) {
                let to = nesting.ranks[arc.to];
                facts[to].ways_in += u32::from(to > rank);
                facts[rank].reach = facts[rank].reach.min(nesting.owner(rank, to));
            }
            if let Some(parent) = nesting.dominators.immediate(vertex).map(|parent| nesting.ranks[parent]) {
                facts[parent].reach = facts[parent].reach.min(facts[rank].reach);
            }
        }
    }

    /// Whether `to` is written at its arc from `from`.
    fn is_inline(&self, from: u32, to: u32) -> bool {
        self.facts[to].ways_in == 1 && self.nesting.holders[to as usize] == Scope::after_node(from)
    }

    fn subtree(&mut self, graph: &impl Graph<Node = N>, rank: u32, mut fall: u32) {
        if self.nesting.is_header(rank) {
            fall = self.open_blocks(rank, Scope::after_loop(rank), fall);
            self.steps.push(Step::Loop(loop_label(rank)));
            self.tasks.push(Task::Emit(Step::End));
        }
        fall = self.open_blocks(rank, Scope::after_node(rank), fall);

        let vertex = self.nesting.order[rank];
        let node = self.graph.node(vertex);
        self.steps.extend(node.map(Step::Node));
        match (node, self.graph.arcs(vertex)) {
            (_, []) => {}
            (_, &[arc]) => self.tasks.push(Task::Branch { from: rank, arc, fall }),
            (Some(node), &[a, b]) if graph.successors(node).nth(2).is_none() => {
                self.conditional(rank, node, [a, b], fall)
            }
            (_, arcs) => {
                self.steps.push(node.map_or(Step::Dispatch, Step::Switch));
                self.tasks.push(Task::Emit(Step::End));
                for &arc in arcs.iter().rev() {
                    self.tasks.push(Task::Branch { from: rank, arc, fall });
                    self.tasks.push(Task::Emit(if node.is_some() {
                        Step::Case(self.graph.target(arc))
                    } else {
                        let (first, last) = self.graph.selectors(arc);
                        Step::Selected { first, last }
                    }));
                }
            }
        }
    }

    /// Opens a block for each node of a scope that is jumped to, and returns the first of them.
    fn open_blocks(&mut self, owner: u32, scope: Scope, mut fall: u32) -> u32 {
        for &rank in self.nesting.children(scope).iter().rev() {
            if !self.is_inline(owner, rank) {
                self.tasks.extend([Task::Subtree { rank, fall }, Task::Close { rank, start: self.steps.len() as u32 }]);
                self.steps.push(Step::Block(block_label(rank)));
                fall = rank;
            }
        }
        fall
    }

    fn conditional(&mut self, from: u32, node: N, arcs: [Arc; 2], fall: u32) {
        // An arm that has no use for falling off its end needs no `Else`: the other goes on after it. That keeps a
        // run of early exits flat.
        let [a, b] = arcs.map(|arc| {
            let to = self.nesting.ranks[arc.to];
            if self.is_inline(from, to) {
                let may_fall = fall != NONE && self.facts[to].reach <= self.nesting.holders[fall as usize];
                (may_fall, self.nesting.dominators.dominated(arc.to).len())
            } else {
                (to == fall, 0)
            }
        });
        let both_may_fall = a.0 && b.0;
        let second_first = if both_may_fall { a.1 == 0 } else { b < a };
        let (first, second) = if second_first { (arcs[1], arcs[0]) } else { (arcs[0], arcs[1]) };
        self.steps.push(Step::If { node, target: self.graph.target(first) });
        let branch = |arc, fall| Task::Branch { from, arc, fall };
        if both_may_fall {
            self.tasks.extend([
                Task::Emit(Step::End),
                branch(second, fall),
                Task::Emit(Step::Else),
                branch(first, fall),
            ]);
        } else {
            self.tasks.extend([branch(second, fall), Task::Emit(Step::End), branch(first, NONE)]);
        }
    }

    fn branch(&mut self, from: u32, arc: Arc, fall: u32) {
        if let Some(source) = self.graph.node(self.nesting.order[from]) {
            self.steps.push(Step::Edge { from: source, to: self.graph.target(arc) });
            if arc.to != arc.start {
                self.steps.push(Step::Select(self.graph.selectors(arc).0));
            }
        }
        let rank = self.nesting.ranks[arc.to];
        if rank <= from {
            self.steps.push(Step::Continue(loop_label(rank)));
        } else if self.is_inline(from, rank) {
            self.tasks.push(Task::Subtree { rank, fall });
        } else if rank != fall {
            self.facts[rank].broken_to = true;
            self.steps.push(Step::Break(block_label(rank)));
        }
    }
}
