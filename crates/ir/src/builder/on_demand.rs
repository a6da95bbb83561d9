//! Finds a variable's value when it is read, so that a dead variable gets no phi and costs nothing at a merge.
//!
//! The snapshot table makes a phi for every variable that differs at a merge. That is quickest for a few variables, but
//! unoptimized code has thousands, nearly all dead. So only the first few live there, and the others live here.
//!
//! A write is only noted, with its block. A read looks backward, as in Braun and others, "Simple and efficient
//! construction of static single assignment form" (2013), but leaps instead of visiting each block. Blocks are numbered
//! so that only a loop's back edge leads to an earlier one, and a header counts as a write of what its loop sets. Take
//! the last write up to the reading block. If its block dominates, that is the value. If not, nothing has written since
//! the highest dominator that follows the write, so the value is what that block's predecessors bring.
//!
//! Such a phi is made after its block has ended. [`late_phis`](super::late_phis) moves it there in the end.

use hashbrown::HashTable;
use sheerleg_flow::{Ancestry, IdMap, define_id};

use super::Builder;
use super::late_phis::LatePhis;
use crate::reduce::NodeHasher;
use crate::{Block, Edge, Value, Variable};

/// How many variables a function's loop headers may list in all. Any further header stands for every variable, which
/// takes no room, and gives phis that turn out to be redundant.
const MAX_LISTED: usize = 1 << 21;
/// What a search costs besides its predecessors: about 300 instructions, most of them in the table of entry values.
const STEPS_PER_SEARCH: usize = 4;

define_id! {
    /// The last write of one variable in one block.
    pub(super) struct Write;
}

#[derive(Default)]
pub(super) struct OnDemand {
    /// Each write's block and value. A loop header that lists the variable has no value.
    writes: IdMap<Write, (Block, Value)>,
    /// A write's parent is the one before it to the same variable.
    history: Ancestry<Write>,
    listed: usize,
    /// The loop headers that stand for a write of every variable, in order.
    headers_of_all: Vec<Block>,
    entry_values: EntryValues,
    searches: Vec<Search>,
    /// What the searches have found so far, one value for each predecessor.
    inputs: Vec<Value>,
    steps: usize,
    /// The phis of loop headers that lack their back edges' inputs, with the value on entry.
    open_phis: Vec<(Value, Variable, Value)>,
    pub phis: LatePhis,
}

/// Where a value comes from.
enum Source {
    /// `Value::NONE` if the variable has no value.
    Known(Value),
    Predecessors {
        block: Block,
        is_header: bool,
    },
}

/// A block whose predecessors are being asked.
struct Search {
    block: Block,
    is_header: bool,
    edge: Edge,
    first_input: usize,
}

/// What variables hold at the start of the blocks that have been searched.
#[derive(Default)]
struct EntryValues {
    table: HashTable<(Block, Variable, Value)>,
    hasher: NodeHasher,
}

impl EntryValues {
    /// Clearing costs the table's capacity, so a table left by a huge function is dropped.
    const KEPT_CAPACITY: usize = 4096;

    fn clear(&mut self) {
        if self.table.capacity() > Self::KEPT_CAPACITY {
            self.table = HashTable::new();
        }
        self.table.clear();
    }

    fn get(&self, block: Block, variable: Variable) -> Option<Value> {
        let hash = Self::hash(self.hasher, block, variable);
        self.table.find(hash, |known| (known.0, known.1) == (block, variable)).map(|known| known.2)
    }

    fn insert(&mut self, block: Block, variable: Variable, value: Value) {
        let hash = |known: &(Block, Variable, Value)| Self::hash(self.hasher, known.0, known.1);
        self.table.insert_unique(hash(&(block, variable, value)), (block, variable, value), hash);
    }

    fn hash(hasher: NodeHasher, block: Block, variable: Variable) -> u64 {
        hasher.mix((block.index() as u64) << 32 | variable.index() as u64, 0)
    }
}

impl OnDemand {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.history.clear();
        self.headers_of_all.clear();
        self.entry_values.clear();
        self.open_phis.clear();
        self.phis.clear();
        (self.listed, self.steps) = (0, 0);
    }
}

impl Builder {
    /// How many of a function's variables get their phis at each merge, whether or not they are read later.
    #[doc(hidden)]
    pub const EAGER_VARIABLES: usize = 64;

    /// Frame states are merged slot by slot, which cannot wait.
    #[inline]
    pub(super) fn is_on_demand(&self, variable: Variable) -> bool {
        variable.index() >= Self::EAGER_VARIABLES && !self.holds_state(variable)
    }

    /// No variable from this index on is in the snapshot table.
    #[inline]
    pub(super) fn eager_count(&self) -> usize {
        if self.has_state_variables() { self.declared.len() } else { self.declared.len().min(Self::EAGER_VARIABLES) }
    }

    pub(super) fn write_on_demand(&mut self, variable: Variable, value: Value) {
        let (this, last) = (&mut self.on_demand, &mut self.declared[variable].last_write);
        match this.writes.get_mut(*last) {
            Some((block, written)) if *block == self.out.block => *written = value,
            earlier => {
                this.history.push(earlier.map(|_| *last));
                *last = this.writes.push((self.out.block, value));
            }
        }
    }

    /// Makes the open block the header of a loop that sets these variables, or else any.
    pub(super) fn open_loop_on_demand(&mut self, assigned: Option<&[Variable]>) {
        if self.on_demand.writes.is_empty() {
            return;
        }
        let Some(assigned) = assigned.filter(|assigned| self.on_demand.listed + assigned.len() <= MAX_LISTED) else {
            return self.on_demand.headers_of_all.push(self.out.block);
        };
        self.on_demand.listed += assigned.len();
        for &variable in assigned {
            if self.declared[variable].last_write != Write::NONE {
                self.write_on_demand(variable, Value::NONE);
            }
        }
    }

    /// A variable's value at the end of a block, or so far in the open one, if every path there has set it.
    pub(super) fn read_on_demand(&mut self, variable: Variable, block: Block) -> Option<Value> {
        let mut source = self.locate(variable, block);
        loop {
            source = match source {
                Source::Known(value) if self.on_demand.searches.is_empty() => {
                    return Some(value).filter(|&value| value != Value::NONE);
                }
                Source::Known(value) => self.continue_search(variable, value),
                Source::Predecessors { block, is_header } => self.begin_search(variable, block, is_header),
            };
        }
    }

    #[inline]
    fn locate(&self, variable: Variable, block: Block) -> Source {
        let (this, last) = (&self.on_demand, self.declared[variable].last_write);
        let is_earlier = |write: Write| this.writes[write].0 <= block;
        let Some(write) = this.writes.get(last).and_then(|_| this.history.nearest(last, is_earlier)) else {
            return Source::Known(Value::NONE);
        };
        let headers = &this.headers_of_all[..this.headers_of_all.partition_point(|&header| header <= block)];
        let (writer, value) = match headers.last() {
            Some(&header) if header > this.writes[write].0 => (header, Value::NONE),
            _ => this.writes[write],
        };
        match self.out.dominance.highest_apart_from(writer, block) {
            Some(block) => Source::Predecessors { block, is_header: false },
            None if value == Value::NONE => Source::Predecessors { block: writer, is_header: true },
            None => Source::Known(value),
        }
    }

    fn begin_search(&mut self, variable: Variable, block: Block, is_header: bool) -> Source {
        let this = &mut self.on_demand;
        if let Some(value) = this.entry_values.get(block, variable) {
            return Source::Known(value);
        }
        let edge = self.out.function.blocks[block].first_incoming;
        this.searches.push(Search { block, is_header, edge, first_input: this.inputs.len() });
        self.locate(variable, self.out.function.source(edge))
    }

    /// Gives the innermost search the value of the predecessor that it asked.
    fn continue_search(&mut self, variable: Variable, mut value: Value) -> Source {
        let this = &mut self.on_demand;
        let search = this.searches.last_mut().expect("a search is in progress");
        this.inputs.push(value);
        search.edge = self.out.function.edges[search.edge].next_incoming;
        let next = self.out.function.edges.get(search.edge).map(|edge| edge.from);
        if let Some(predecessor) = next.filter(|&from| from < search.block && value != Value::NONE) {
            return self.locate(variable, predecessor);
        }

        let Search { block, is_header, first_input, .. } = *search;
        this.searches.pop();
        let inputs = &this.inputs[first_input..];
        let steps = inputs.len();
        if value != Value::NONE && is_header {
            let entering = value;
            value = LatePhis::reserve(&mut self.out.function, block, entering);
            this.open_phis.push((value, variable, entering));
        } else if value != Value::NONE && inputs.iter().any(|&input| input != value) {
            value = LatePhis::reserve(&mut self.out.function, block, value);
            this.phis.add(block, value, inputs);
        }
        this.inputs.truncate(first_input);
        this.entry_values.insert(block, variable, value);
        self.spend_on_phis(STEPS_PER_SEARCH);
        Source::Known(if self.pay_for_search(steps) { value } else { Value::NONE })
    }

    /// Each step may leave an input or an entry behind, so together they are held to the size of a function too.
    fn pay_for_search(&mut self, steps: usize) -> bool {
        self.on_demand.steps += steps;
        self.spend_on_phis(steps);
        if self.on_demand.steps > Self::MAX_SIZE {
            self.refuse_phis();
        }
        self.can_afford(0)
    }

    /// Gives the loop headers' phis the inputs of their back edges, which may call for further phis.
    pub(super) fn close_loops_on_demand(&mut self) {
        let mut inputs = Vec::new();
        while let Some((phi, variable, entering)) = self.on_demand.open_phis.pop() {
            let header = self.out.function[phi].block();
            inputs.clear();
            inputs.push(entering);
            let mut edge = self.out.function.edges[self.out.function.blocks[header].first_incoming].next_incoming;
            while let Some(&back_edge) = self.out.function.edges.get(edge) {
                let input = self.read_on_demand(variable, back_edge.from);
                inputs.push(input.unwrap_or_else(|| self.missing_input(phi, variable)));
                edge = back_edge.next_incoming;
            }
            self.on_demand.phis.add(header, phi, &inputs);
            if !self.pay_for_search(inputs.len()) {
                return;
            }
        }
    }
}
