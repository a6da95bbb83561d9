//! Copies of a loop's trips, for peeling, unswitching and unrolling.

use sheerleg_ir::{Block, Edge, Plan, Replica};

use super::InnerLoop;

/// One replica of each block of a loop.
#[derive(Clone, Copy)]
pub(crate) struct Trip<'a> {
    inner: InnerLoop<'a>,
    /// The header's replica, which the others follow. The loop's first replicas have none.
    first: Option<Replica>,
}

impl<'a> InnerLoop<'a> {
    /// The trip that every plan starts with.
    pub fn original_trip(&self) -> Trip<'a> {
        Trip { inner: *self, first: None }
    }

    /// Adds a trip, whose back edges lead to the original header.
    pub fn add_trip(&self, plan: &mut Plan) -> Trip<'a> {
        let function = self.function;
        let trip = Trip { inner: *self, first: Some(plan.replicate(function, self.header())) };
        self.blocks()[1..].iter().for_each(|&block| _ = plan.replicate(function, block));
        for edge in self.blocks().iter().flat_map(|&block| function.outgoing(block)) {
            let target = function.target(edge);
            if self.contains(target) && target != self.header() {
                plan.redirect(trip.replica(function.source(edge)), edge, trip.replica(target));
            }
        }
        trip
    }

    /// Adds trips that each lead to the next. The last leads to the original header.
    pub fn add_trips(&self, plan: &mut Plan, count: usize) -> Vec<Trip<'a>> {
        let trips: Vec<_> = (0..count).map(|_| self.add_trip(plan)).collect();
        trips.windows(2).for_each(|pair| pair[0].continue_at(plan, pair[1].header()));
        trips
    }

    /// Makes the loop's entries lead to another replica of its header.
    pub fn enter_at(&self, plan: &mut Plan, header: Replica) {
        self.entries().for_each(|edge| plan.redirect(Plan::first(self.function.source(edge)), edge, header));
    }
}

impl Trip<'_> {
    pub fn header(&self) -> Replica {
        self.replica(self.inner.header())
    }

    pub fn replica(&self, block: Block) -> Replica {
        self.first.map_or(Plan::first(block), |first| Replica::new(first.index() + self.inner.index_of(block)))
    }

    pub fn replicas(&self) -> impl Iterator<Item = Replica> {
        self.inner.blocks().iter().map(|&block| self.replica(block))
    }

    /// Makes its back edges lead to a replica of the header.
    pub fn continue_at(&self, plan: &mut Plan, header: Replica) {
        self.inner.back_edges().for_each(|edge| self.redirect(plan, edge, header));
    }

    pub fn redirect(&self, plan: &mut Plan, edge: Edge, to: Replica) {
        plan.redirect(self.replica(self.inner.function.source(edge)), edge, to);
    }

    /// Says that an edge's source always takes that edge in this trip. No other edge of it can be redirected after.
    pub fn decide(&self, plan: &mut Plan, edge: Edge) {
        plan.keep_only(self.replica(self.inner.function.source(edge)), edge);
    }
}
