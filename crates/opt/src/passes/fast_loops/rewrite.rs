//! Plans and builds the fast versions of loops.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Copying, Function, Op, Plan, Replica, Rewrite, Type, Value, Variable};

use super::addresses::{Streams, advanced, is_scale, plus};
use super::analysis::{Change, FastLoop};
use crate::loops::FirstTrip;

/// The parts of a fast loop, as the pass's header names them.
#[derive(Clone, Copy)]
enum Part {
    Entry,
    Start,
    /// A block of the trip with this number.
    Fast(usize),
    Latch,
    Finish,
}

struct Version<'a> {
    fast: FastLoop<'a>,
    /// How many trips have been made, and where they end.
    counter: Variable,
    end: Value,
    first: FirstTrip,
    streams: Streams,
    /// The initial value of each induction variable.
    starts: Vec<Value>,
    /// For each reduction: its node, its phi's value before these trips, and their operands so far, combined in groups.
    partial_results: Vec<(Value, Value, Vec<Value>)>,
}

#[derive(Default)]
pub(super) struct FastLoops<'a> {
    versions: Vec<Version<'a>>,
    parts: IdMap<Replica, Option<(usize, Part)>>,
    changes: IdMap<Value, Option<Change>>,
}

impl<'a> FastLoops<'a> {
    pub fn add(&mut self, plan: &mut Plan, fast: FastLoop<'a>) {
        let (inner, original) = (fast.inner, fast.inner.original_trip().header());
        let trips = inner.add_trips(plan, fast.unrolling);
        let (start, finish) = (plan.gate(&[trips[0].header()]), plan.gate(&[original]));
        let (entry, latch) = (plan.gate(&[start, original]), plan.gate(&[trips[0].header(), finish]));
        inner.enter_at(plan, entry);
        trips[fast.unrolling - 1].continue_at(plan, latch);
        trips.iter().for_each(|trip| fast.decided.iter().for_each(|&edge| trip.decide(plan, edge)));

        let gates = [(entry, Part::Entry), (start, Part::Start), (latch, Part::Latch), (finish, Part::Finish)];
        let blocks =
            (0..).zip(&trips).flat_map(|(number, trip)| trip.replicas().map(move |it| (it, Part::Fast(number))));
        self.parts.resize(latch.index() + 1, None);
        blocks.chain(gates).for_each(|(replica, part)| self.parts[replica] = Some((self.versions.len(), part)));
        self.changes.resize(inner.function.nodes().len(), None);
        fast.changes.iter().for_each(|&(value, change)| self.changes[value] = Some(change));
        let (first, streams, starts, partial_results) = Default::default();
        let (counter, end) = (Variable::NONE, Value::NONE);
        self.versions.push(Version { fast, counter, end, first, streams, starts, partial_results });
    }

    fn part(&mut self, replica: Replica) -> Option<(&mut Version<'a>, Part)> {
        self.parts.get(replica)?.map(|(index, part)| (&mut self.versions[index], part))
    }
}

impl Rewrite for FastLoops<'_> {
    fn start(&mut self, copy: &mut Copying) {
        let (f, b) = (copy.source(), copy.builder());
        for version in &mut self.versions {
            version.counter = b.variable(Type::I64);
            for &(access, change) in &version.fast.changes {
                if matches!(change, Change::Walks(stride) if !is_scale(stride)) {
                    version.streams.spare_pointers.push((access, b.variable(f[f[access].x()].ty)));
                }
            }
        }
    }

    fn assigned(&self, _: &Function, replica: Replica, _: Block, variables: &mut Vec<Variable>) {
        if let Some(&Some((index, Part::Start | Part::Latch))) = self.parts.get(replica) {
            variables.push(self.versions[index].counter);
            variables.extend(self.versions[index].streams.spare_pointers.iter().map(|spare| spare.1));
        }
    }

    fn gate(&mut self, copy: &mut Copying) -> Option<Value> {
        let (version, part) = self.part(copy.replica())?;
        match part {
            Part::Entry => return Some(version.count_trips(copy)),
            Part::Latch => return Some(version.go_on(copy)),
            Part::Start => version.prepare(copy),
            Part::Finish | Part::Fast(_) => version.hand_over(copy),
        }
        None
    }

    /// A counter that starts at a constant and goes up by one needs no register beside the count of trips.
    fn enter(&mut self, copy: &mut Copying) {
        let block = copy.block();
        let Some((version, Part::Fast(trip))) = self.part(copy.replica()) else { return };
        for (&(phi, stride), &start) in version.fast.counters.iter().zip(&version.starts) {
            if block == version.fast.inner.header() && stride == 1 && copy.builder().constant_of(start).is_some() {
                let b = copy.builder();
                let (start, trips) = (plus(b, start, trip as i64), b.get(version.counter));
                let value = advanced(b, start, trips, stride);
                copy.define(phi, value);
            }
        }
    }

    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        let Some(&Some(change)) = self.changes.get(value) else { return false };
        let Some((version, Part::Fast(trip))) = self.part(copy.replica()) else { return false };
        let node = &copy.source()[value];
        let result = match change {
            Change::Passes => node.op.unchecked().map(|op| {
                let (x, y) = (copy.value(node.x()), copy.value(node.y()));
                copy.builder().binary(op, x, y)
            }),
            Change::Walks(_) => {
                let address = version.streams.address(copy.builder(), value, version.counter, trip);
                let operands = [address, if node.is_store() { copy.value(node.y()) } else { address }];
                Some(copy.rebuild(value, &operands[..1 + usize::from(node.is_store())])).filter(|_| node.is_load())
            }
            Change::Reduces { phi, operand } => Some(version.reduce(copy, value, phi, operand, trip)),
        };
        result.inspect(|&result| copy.define(value, result));
        true
    }
}

impl Version<'_> {
    /// Finds the end, and gives whether there is anything to do.
    fn count_trips(&mut self, copy: &mut Copying) -> Value {
        let mut trips = copy.builder().constant(u64::MAX);
        for limit in &self.fast.limits {
            let allowed = limit.trips(copy, &self.fast.inner, &mut self.first);
            trips = copy.builder().min_u(trips, allowed);
        }
        self.end = copy.builder().and(trips, !(self.fast.unrolling as u64 - 1));
        copy.builder().ne(self.end, 0u64)
    }

    fn prepare(&mut self, copy: &mut Copying) {
        copy.builder().set(self.counter, 0u64);
        self.starts = self.fast.counters.iter().map(|&(phi, _)| copy.passed(phi)).collect();
        for &(access, change) in &self.fast.changes {
            if let Change::Walks(stride) = change {
                self.streams.add(copy, &self.fast.inner, &mut self.first, access, stride);
            }
        }
    }

    /// Counts the trips that were just made, and gives whether there are more.
    fn go_on(&mut self, copy: &mut Copying) -> Value {
        let b = copy.builder();
        let trips = b.add(self.counter, self.fast.unrolling as u64);
        b.set(self.counter, trips);
        self.streams.advance(b, self.fast.unrolling);
        b.ne(trips, self.end)
    }

    /// Works out each induction variable afresh, so that the fast loop keeps only those that it uses itself.
    fn hand_over(&mut self, copy: &mut Copying) {
        for (&(phi, stride), &start) in self.fast.counters.iter().zip(&self.starts) {
            let trips = copy.builder().get(self.counter);
            let value = advanced(copy.builder(), start, trips, stride);
            copy.pass(phi, value);
        }
    }

    /// Builds `before op (x op y op z)` for `before op x op y op z`, so that the trips wait for each other only once.
    fn reduce(&mut self, copy: &mut Copying, value: Value, phi: Value, operand: Value, trip: usize) -> Value {
        let (op, operand) = (copy.source()[value].op, copy.value(operand));
        if trip == 0 {
            self.partial_results.push((value, copy.value(phi), Vec::new()));
        }
        let (_, before, groups) = self.partial_results.iter_mut().find(|it| it.0 == value).expect("trip 0 came first");
        // A quick operation can take each operand straight from memory. A slow one is better off in a balanced tree.
        let is_slow = op == Op::Mul || op.choosing_test().is_some();
        let joins = if is_slow { trip.trailing_ones() as usize } else { groups.len() };
        let b = copy.builder();
        let group = groups.drain(groups.len() - joins..).rfold(operand, |later, earlier| b.binary(op, earlier, later));
        groups.push(group);
        groups.iter().fold(*before, |total, &group| b.binary(op, total, group))
    }
}
