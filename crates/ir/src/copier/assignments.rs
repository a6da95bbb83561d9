//! Finds the variables that need a phi at each loop header.
//!
//! Those are the ones that the loop sets. A loop with several entries also needs those on which its entries may
//! differ: whatever has been set, or given a phi by another header, since the header's immediate dominator, through
//! which every entry passes.

use sheerleg_flow::{IdMap, Loop, Loops};

use super::{Plan, Replica, Rewrite};
use crate::{Builder, Function, Op, Value, Variable};

/// The steps that all of a function's lists may take. A nest of loops looks at each write once for each level.
const MAX_STEPS: usize = 1 << 22;

#[derive(Default)]
pub(super) struct Assignments {
    /// The variables that each replica sets, in the loop order, and where each position's start.
    writes: Vec<Variable>,
    write_starts: Vec<u32>,
    /// The list of each header that a later one may need, and its position with where that list starts.
    lists: Vec<Variable>,
    headers: Vec<(u32, usize)>,
    listed_by: IdMap<Variable, Loop>,
    /// The position of the last header that has no list.
    last_of_all: Option<u32>,
    steps: usize,
}

impl Assignments {
    pub fn collect(
        &mut self,
        source: &Function,
        plan: &Plan,
        loops: &Loops<Replica>,
        carriers: &IdMap<Value, Variable>,
        rewrite: Option<&dyn Rewrite>,
    ) {
        if loops.is_empty() {
            return;
        }
        self.writes.clear();
        self.write_starts.clear();
        self.forget_headers();
        self.steps = 0;
        for &replica in loops.order() {
            self.write_starts.push(self.writes.len() as u32);
            let block = plan.source(replica);
            rewrite.inspect(|rewrite| rewrite.assigned(source, replica, block, &mut self.writes));
            if plan.is_gate(replica) {
                continue;
            }
            let written = source.params(block).chain(source.body(block)).map(|value| match source[value].op {
                Op::SetVariable => Variable::new(source[value].number() as usize),
                _ => carriers[value],
            });
            self.writes.extend(written.filter(|&variable| variable != Variable::NONE));
        }
        self.write_starts.push(self.writes.len() as u32);
        let count = self.writes.iter().max().map_or(0, |last| last.index() + 1);
        self.listed_by.reset(count, Loop::NONE);
    }

    /// Forgets the earlier headers, once no loop with several entries is to come.
    pub fn forget_headers(&mut self) {
        self.lists.clear();
        self.headers.clear();
        self.last_of_all = None;
    }

    /// Loops must come in their order, each with the header's immediate dominator if it has several entries. The
    /// builder pays for the steps. Where a list would be slow to make there is none, and the loop may set any variable:
    /// the needless phis are removed later.
    pub fn list(
        &mut self,
        loops: &Loops<Replica>,
        id: Loop,
        fork: Option<Replica>,
        builder: &mut Builder,
    ) -> Option<&[Variable]> {
        if builder.error().is_some() {
            return None;
        }
        let (info, first) = (&loops[id], self.lists.len());

        let start = fork.and_then(|fork| loops.position(fork)).map_or(info.start, |position| position as u32 + 1);
        let writes =
            &self.writes[self.write_starts[start as usize] as usize..self.write_starts[info.end as usize] as usize];
        let since = self.headers.get(self.headers.partition_point(|&(header, _)| header < start));
        let phis = since.map_or(first, |&(_, list)| list)..first;
        self.headers.push((info.start, first));

        // A header drops the states that it lists, so with those it must list no more than may change.
        let steps = writes.len() + phis.len();
        let is_slow = steps > 4 * self.listed_by.len() || self.steps + steps > MAX_STEPS;
        if is_slow && !builder.has_state_variables() || self.last_of_all.is_some_and(|header| header >= start) {
            self.last_of_all = Some(info.start);
            return None;
        }
        let mut is_new = |variable: Variable| std::mem::replace(&mut self.listed_by[variable], id) != id;
        self.lists.extend(writes.iter().filter(|&&variable| is_new(variable)));
        for index in phis {
            self.lists.extend(Some(self.lists[index]).filter(|&variable| is_new(variable)));
        }
        self.steps += steps;
        builder.spend_on_phis(steps);
        builder.has_room(self.lists.len());
        Some(&self.lists[first..])
    }
}
