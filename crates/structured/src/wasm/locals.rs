//! Gives each web a local by linear scan, and the short indices to the busiest locals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use sheerleg_flow::IdMap;
use sheerleg_ir::{Function, Type, Value};

use super::coalesce::Webs;
use super::stack::Item;

/// The indices that take one byte.
const SHORT: usize = 128;

#[derive(Default)]
pub(super) struct Locals {
    /// By index, parameters included.
    pub types: Vec<Type>,
    /// For each leader, its local in the order of their making.
    homes: IdMap<Value, u32>,
    /// For each local in that order, its index.
    indices: Vec<u32>,
    leaders: Vec<(u32, Value)>,
    busy: BinaryHeap<Reverse<(u32, u32)>>,
    /// By type.
    free: Vec<BinaryHeap<Reverse<u32>>>,
    ranking: Vec<Ranked>,
}

struct Ranked {
    local: u32,
    ty: Type,
    uses: u32,
}

impl Locals {
    pub fn assign(&mut self, function: &Function, extents: &IdMap<Value, Range<u32>>, webs: &Webs, items: &[Item]) {
        self.scan(function, extents, webs);
        for item in items {
            if let Item::Get(value) | Item::Set(value) | Item::Tee(value) = *item
                && let Some(local) = self.ranking.get_mut(self.homes[webs.leader(value)] as usize)
            {
                local.uses += 1;
            }
        }
        let params = function.signature().params.len();
        self.ranking[params..].sort_by_key(|local| Reverse(local.uses));
        // Each run of one type is one declaration.
        let short = SHORT.min(self.ranking.len()).max(params);
        self.ranking[params..short].sort_by_key(|local| local.ty as usize);
        self.ranking[short..].sort_by_key(|local| local.ty as usize);
        self.types.clear();
        self.indices.resize(self.ranking.len(), 0);
        for local in &self.ranking {
            self.indices[local.local as usize] = self.types.len() as u32;
            self.types.push(local.ty);
        }
    }

    /// The index of a leader's local.
    pub fn index(&self, leader: Value) -> u32 {
        self.indices[self.homes[leader] as usize]
    }

    /// Adds a local that no value uses.
    pub fn add(&mut self, ty: Type) -> u32 {
        self.types.push(ty);
        self.types.len() as u32 - 1
    }

    /// A web that counts on its local's initial zero starts at position 0, before any local is free.
    fn scan(&mut self, function: &Function, extents: &IdMap<Value, Range<u32>>, webs: &Webs) {
        self.homes.reset(function.nodes().len(), u32::MAX);
        self.ranking.clear();
        self.busy.clear();
        self.free.iter_mut().for_each(BinaryHeap::clear);
        self.leaders.clear();
        let leaders = extents.iter().filter(|(_, extent)| !extent.is_empty());
        self.leaders.extend(leaders.map(|(value, extent)| (extent.start, value)));
        self.leaders.sort_unstable();

        let params = function.params(Function::ENTRY).map(|param| (0, webs.leader(param)));
        for (start, leader) in params.chain(self.leaders.iter().copied()) {
            if self.homes[leader] != u32::MAX {
                continue;
            }
            while let Some(&Reverse((end, local))) = self.busy.peek()
                && end <= start
            {
                self.busy.pop();
                self.free[self.ranking[local as usize].ty as usize].push(Reverse(local));
            }
            let ty = function[leader].ty;
            self.free.resize_with(self.free.len().max(ty as usize + 1), BinaryHeap::new);
            let local = self.free[ty as usize].pop().map_or(self.ranking.len() as u32, |free| free.0);
            if local as usize == self.ranking.len() {
                self.ranking.push(Ranked { local, ty, uses: 0 });
            }
            self.homes[leader] = local;
            self.busy.push(Reverse((extents[leader].end, local)));
        }
    }
}
