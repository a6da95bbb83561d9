//! Lists nodes after their dependencies, by a depth-first search whose steps the caller plans.

use alloc::vec::Vec;

use crate::{Id, IdMap};

#[derive(Clone, Copy, Debug)]
pub(super) enum Visit<N> {
    Enter(N),
    List(N),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    New,
    Entered,
    Listed,
}

#[derive(Clone, Debug)]
pub(super) struct Sorter<N> {
    states: IdMap<N, State>,
    stack: Vec<Visit<N>>,
}

crate::default_fields!(Sorter<N> { states, stack });

impl<N: Id> Sorter<N> {
    /// Fills `sorted` from `roots`. `plan` appends a node's visits, one of which lists it. `on_cycle` hears of each
    /// node that is met again before it is listed.
    pub fn sort<E>(
        &mut self,
        node_count: usize,
        roots: impl Iterator<Item = N>,
        sorted: &mut Vec<N>,
        mut plan: impl FnMut(N, &mut Vec<Visit<N>>) -> Result<(), E>,
        on_cycle: impl Fn(N) -> Result<(), E>,
    ) -> Result<(), E> {
        self.states.reset(node_count, State::New);
        self.stack.clear();
        sorted.clear();
        for root in roots {
            if self.states[root] == State::New {
                self.stack.push(Visit::Enter(root));
            }
            while let Some(visit) = self.stack.pop() {
                match visit {
                    Visit::Enter(node) => match self.states[node] {
                        State::New => {
                            self.states[node] = State::Entered;
                            let start = self.stack.len();
                            plan(node, &mut self.stack)?;
                            self.stack[start..].reverse();
                        }
                        State::Entered => on_cycle(node)?,
                        State::Listed => {}
                    },
                    Visit::List(node) => {
                        self.states[node] = State::Listed;
                        sorted.push(node);
                    }
                }
            }
        }
        Ok(())
    }
}
