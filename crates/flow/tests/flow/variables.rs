use std::collections::BTreeMap;

use fastrand::Rng;
use sheerleg_flow::{LazyVariableTable, MergeValues, Snapshot, ValueKind, ValueMerger, Variable, VariableTable};

use crate::graphs::for_seeds;

type State = Vec<Option<u32>>;

/// Stands for a phi: any other inputs give another number, near enough. Some cannot be made.
fn phi_of(variable: usize, inputs: &[u32]) -> Option<u32> {
    let hash =
        inputs.iter().fold(variable as u32, |hash, &input| (hash ^ input).wrapping_mul(0x9e37_79b1).rotate_left(13));
    (hash % 50 != 0).then_some(hash)
}

fn values(table: &VariableTable<u32>) -> State {
    (0..table.variable_count()).map(|index| table.get(Variable::new(index))).collect()
}

/// Opens a block, and compares it with a merge of whole copies of the predecessors' states.
fn begin_and_check(table: &mut VariableTable<u32>, predecessors: &[&(Snapshot, State)]) -> State {
    let mut asked = BTreeMap::new();
    table.begin(&predecessors.iter().map(|block| block.0).collect::<Vec<_>>(), |variable, inputs| {
        assert!(asked.insert(variable.index(), inputs.to_vec()).is_none());
        phi_of(variable.index(), inputs)
    });
    let merge = |index: usize| {
        let inputs: Vec<u32> = predecessors.iter().map(|block| *block.1.get(index)?).collect::<Option<_>>()?;
        let first = *inputs.first()?;
        if inputs.iter().all(|&input| input == first) {
            return Some(first);
        }
        assert_eq!(asked.remove(&index).as_ref(), Some(&inputs));
        phi_of(index, &inputs)
    };
    let state = (0..table.variable_count()).map(merge).collect();
    assert!(asked.is_empty());
    state
}

#[test]
fn table_matches_whole_copies() {
    let mut table = VariableTable::default();
    for_seeds(120, |rng| {
        table.clear();
        let mut state: State =
            (0..6).map(|_| Some(table.declare()).map(|variable| table.set(variable, 0)).map(|()| 0)).collect();
        let mut blocks = vec![(table.seal(), state.clone())];
        // A long chain first makes later trips long enough to take shortcuts.
        let chain = if rng.bool() { 200 } else { 0 };
        for step in 0..chain + 200 {
            let count = if step < chain { 1 } else { [1, 1, 1, 2, 2, 3, 4, 5, 12][rng.usize(..9)] };
            let count = if step >= chain && rng.u8(..100) == 0 { 0 } else { count };
            let pick = |_| if step < chain || rng.bool() { &blocks[step] } else { &blocks[rng.usize(..=step)] };
            let predecessors: Vec<_> = (0..count).map(pick).collect();
            state = begin_and_check(&mut table, &predecessors);
            if rng.u8(..50) == 0 {
                table.declare();
                state.push(None);
            }
            for _ in 0..rng.usize(..4) {
                let index = rng.usize(..state.len());
                state[index] = (rng.u8(..30) != 0).then(|| rng.u32(..4));
                match state[index] {
                    Some(value) => table.set(Variable::new(index), value),
                    None => table.unset(Variable::new(index)),
                }
            }
            for (position, (_, before)) in predecessors.iter().enumerate() {
                let index = rng.usize(..before.len());
                assert_eq!(table.predecessor_value(Variable::new(index), position), before[index]);
            }
            blocks.push((table.seal(), state.clone()));
            table.set(Variable::new(0), 99);
            assert_eq!(values(&table), state);

            if rng.u8(..10) == 0 {
                let (snapshot, before) = &blocks[rng.usize(..blocks.len())];
                table.reopen(*snapshot);
                table.set(Variable::new(0), 99);
                assert_eq!(values(&table)[..before.len()], before[..]);
            }
        }
    });
}

#[test]
fn loops_get_phis_only_for_assigned_ordinary_variables() {
    let mut table = VariableTable::default();
    let [counter, untouched, empty] = [(); 3].map(|()| table.declare());
    let (invariant, pinned) = (table.declare_invariant(), table.declare_pinned());
    [counter, untouched, invariant, pinned].into_iter().for_each(|variable| table.set(variable, 1));
    let assigned = [counter, empty, counter, invariant, pinned];
    let outer = table.open_loop(assigned, |_, entry| entry + 10);
    let inner = table.open_loop(assigned, |_, entry| entry + 100);
    assert_eq!(values(&table), [Some(111), Some(1), None, Some(1), Some(1)]);
    let header = table.seal();

    table.begin(&[header], |_, _| unreachable!());
    table.set(counter, 2);
    table.set(pinned, 2);
    let latch = table.seal();
    assert!([outer, inner].iter().all(|&header| table.back_edge(header).eq([(counter, Some(2))])));
    table.begin(&[latch, header], |variable, _| (variable == counter).then_some(7));
    assert_eq!((table.get(counter), table.get(pinned)), (Some(7), Some(2)));
}

#[test]
fn ladders_and_exits_from_one_chain_cost_what_they_change() {
    for width in [2, 6] {
        let (mut table, count) = (VariableTable::default(), 4000);
        let x = table.declare();
        let chain: Vec<Snapshot> = (0..count)
            .map(|value| {
                table.set(x, value);
                let snapshot = table.seal();
                table.begin(&[snapshot], |_, _| None);
                snapshot
            })
            .collect();
        table.begin(&chain, |_, inputs| inputs.iter().copied().eq(0..count).then_some(count));
        assert!(table.get(x) == Some(count) && table.work() < 4 * count);
        for (value, &exit) in chain.iter().enumerate() {
            let mut predecessors = vec![table.seal(); width];
            predecessors[1] = exit;
            table.begin(&predecessors, |_, inputs| Some(count + 1 + inputs[1]));
            assert_eq!(table.get(x), Some(count + 1 + value as u64));
        }
        assert!(table.work() < 60 * count, "{}", table.work());
    }
}

/// The end of a block, in both forms.
type End = (Snapshot, Vec<usize>);

/// Builds random nested loops and branches, twice over: in the lazy table, and on whole copies of the state with a phi
/// for everything. Each value then stands for the set of assignments that reach it.
#[derive(Default)]
struct Twin {
    table: LazyVariableTable<usize>,
    /// The inputs of each value; an assignment has none.
    values: Vec<Vec<usize>>,
    state: Vec<usize>,
    /// What each read gave in both.
    reads: Vec<(usize, usize)>,
    /// The back edges and exits of each open loop.
    jumps: Vec<[Vec<End>; 2]>,
}

fn add(values: &mut Vec<Vec<usize>>, inputs: Vec<usize>) -> usize {
    values.push(inputs);
    values.len() - 1
}

impl Twin {
    fn assign(&mut self, index: usize) {
        self.state[index] = add(&mut self.values, Vec::new());
        self.table.set(Variable::new(index), self.state[index], |_, _, entry| add(&mut self.values, vec![entry]));
    }

    fn read(&mut self, index: usize) {
        let value = self.table.get(Variable::new(index), |_, _, entry| add(&mut self.values, vec![entry]));
        self.reads.push((value.unwrap(), self.state[index]));
    }

    fn split(&mut self) -> End {
        let end = (self.table.seal(), self.state.clone());
        self.table.begin(&[end.0], |_, _| unreachable!());
        end
    }

    fn merge(&mut self, ends: &[End]) {
        let snapshots: Vec<Snapshot> = ends.iter().map(|end| end.0).collect();
        self.table.begin(&snapshots, |_, inputs| Some(add(&mut self.values, inputs.to_vec())));
        for (index, value) in self.state.iter_mut().enumerate() {
            *value = add(&mut self.values, ends.iter().map(|end| end.1[index]).collect());
        }
    }

    fn statements(&mut self, rng: &mut Rng, depth: u32) {
        for _ in 0..rng.usize(1..6) {
            match rng.u8(..if depth < 4 { 8 } else { 5 }) {
                0 | 1 => self.assign(rng.usize(..self.state.len())),
                2 | 3 => self.read(rng.usize(..self.state.len())),
                4 if self.jumps.is_empty() => {}
                4 => {
                    let (end, level) = (self.split(), rng.usize(..self.jumps.len()));
                    self.jumps[level][rng.usize(..2)].push(end);
                }
                5 => {
                    let skip = self.split();
                    self.statements(rng, depth + 1);
                    let arm = self.split();
                    self.merge(&[skip, arm]);
                }
                _ => self.repeat(rng, depth),
            }
        }
    }

    fn repeat(&mut self, rng: &mut Rng, depth: u32) {
        self.table.open_loop();
        self.state.iter_mut().for_each(|value| *value = add(&mut self.values, vec![*value]));
        let (phis, first) = (self.state.clone(), self.split());
        self.jumps.push([Vec::new(), vec![first]]);
        self.statements(rng, depth + 1);
        let [mut latches, exits] = self.jumps.pop().unwrap();
        latches.push(self.split());
        let snapshots: Vec<Snapshot> = latches.iter().map(|end| end.0).collect();
        self.table.close_loop(&snapshots, |phi, _, input| self.values[phi].push(input.unwrap()));
        for (_, state) in &latches {
            phis.iter().zip(state).for_each(|(&phi, &input)| self.values[phi].push(input));
        }
        self.merge(&exits);
    }
}

#[test]
fn lazy_phis_carry_the_same_assignments_as_eager_ones() {
    for_seeds(300, |rng| {
        let mut twin = Twin { state: vec![0; 12], ..Twin::default() };
        for _ in 0..12 {
            let variable = twin.table.declare();
            twin.assign(variable.index());
        }
        twin.statements(rng, 0);
        (0..12).for_each(|index| twin.read(index));
        let graph = crate::graphs::Plain(twin.values);
        let assignments =
            |value| graph.reach(&[value], |_| true).into_iter().filter(|&source| graph.0[source].is_empty());
        assert!(twin.reads.iter().all(|&(lazy, eager)| assignments(lazy).eq(assignments(eager))));
    });
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Plain,
    Pinned(u32),
    Opaque,
    Phi(Vec<usize>),
    State(u64, Vec<usize>, Option<usize>),
}

struct Nodes(Vec<Node>);

impl MergeValues for Nodes {
    type Value = usize;

    fn kind(&self, value: usize) -> ValueKind<'_, usize> {
        match &self.0[value] {
            Node::Plain | Node::Phi(_) => ValueKind::Plain,
            Node::Pinned(register) => ValueKind::Pinned(*register),
            Node::Opaque => ValueKind::Opaque,
            Node::State(shape, slots, parent) => ValueKind::Compound { shape: *shape, slots, parent: *parent },
        }
    }

    fn phi(&mut self, inputs: &[usize]) -> usize {
        self.0.push(Node::Phi(inputs.to_vec()));
        self.0.len() - 1
    }

    fn compound(&mut self, model: usize, slots: &[usize], parent: Option<usize>) -> usize {
        let Node::State(shape, ..) = self.0[model] else { panic!("not a frame state") };
        self.0.push(Node::State(shape, slots.to_vec(), parent));
        self.0.len() - 1
    }
}

#[test]
fn frame_states_merge_slot_by_slot_and_other_kinds_are_kept_or_lost() {
    use Node::{Opaque, Phi, Pinned, Plain, State};
    let mut nodes = Nodes(vec![Plain, Plain, Pinned(14), Pinned(14), Pinned(15), Opaque, Opaque]);
    nodes.0.extend([State(1, vec![0], None), State(2, vec![0, 2], Some(7)), State(2, vec![1, 3], Some(7))]);
    nodes.0.extend([State(3, vec![5, 1], Some(8)), State(3, vec![5, 0], Some(9)), State(3, vec![6, 1], Some(8))]);
    nodes.0.push(State(1, vec![1], None));
    let mut merger = ValueMerger::default();
    for lost in [[2, 4], [0, 2], [5, 6], [0, 7], [7, 0], [8, 10], [10, 12]] {
        assert_eq!(merger.merge(&mut nodes, &lost), None, "{lost:?}");
    }
    assert_eq!((merger.merge(&mut nodes, &[2, 3]), merger.merge(&mut nodes, &[10, 10])), (Some(2), Some(10)));
    assert_eq!((merger.merge(&mut nodes, &[10, 11]), merger.merge(&mut nodes, &[7, 13])), (Some(17), Some(19)));
    let made = [Phi(vec![0, 1]), State(2, vec![14, 2], Some(7)), Phi(vec![1, 0]), State(3, vec![5, 16], Some(15))];
    assert_eq!(nodes.0[14..], [&made[..], &[Phi(vec![0, 1]), State(1, vec![18], None)]].concat());
}
