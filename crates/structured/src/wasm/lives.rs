//! Where values must keep their locals, as ranges of positions in the [`StackCode`].
//!
//! Blocks lie in loop order, so a value's whole life is within one easily found range. Its exact life, with holes,
//! costs a walk from its uses up to its definition, and those walks share a budget.

use std::ops::Range;

use sheerleg_flow::{Ancestry, IdMap, Loop, Loops};
use sheerleg_ir::{Block, Function, Value};

use super::stack::{Item, StackCode};

/// The edges that every walk may follow for each use, and that all may follow besides for each position.
const STEPS_PER_USE: usize = 16;
const STEPS_PER_POSITION: usize = 32;

/// A position, with its block.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub block: Block,
    pub position: u32,
}

#[derive(Clone, Copy)]
struct Use {
    point: Point,
    /// The same value's previous use.
    previous: u32,
}

#[derive(Default)]
pub(super) struct Lives {
    /// The range around each value's life. It is empty for a value without a local.
    pub extents: IdMap<Value, Range<u32>>,
    /// The block of each value that has a local.
    homes: IdMap<Value, Block>,
    last_uses: IdMap<Value, u32>,
    uses: Vec<Use>,
    forest: Ancestry<Loop>,
    walk: Walk,
}

#[derive(Default)]
struct Walk {
    budget: usize,
    /// How far into each block the value lives, or zero.
    ends: IdMap<Block, u32>,
    blocks: Vec<Block>,
    ranges: Vec<Range<u32>>,
}

impl Lives {
    pub fn compute(&mut self, function: &Function, loops: &Loops<Block>, code: &StackCode) {
        self.homes.reset(function.nodes().len(), Block::NONE);
        self.extents.reset(function.nodes().len(), 0..0);
        self.last_uses.reset(function.nodes().len(), u32::MAX);
        self.uses.clear();
        self.forest.clear();
        loops.iter().for_each(|(_, info)| _ = self.forest.push(info.parent));
        self.walk.ends.reset(function.block_count(), 0);
        self.walk.budget = STEPS_PER_POSITION * code.items.len();
        for &block in loops.order() {
            let span = code.span(block);
            function.params(block).for_each(|param| self.define(param, Point { block, position: span.start }));
            for position in span.clone() {
                match code.items[position as usize] {
                    Item::Set(value) | Item::Tee(value) => self.define(value, Point { block, position }),
                    Item::Get(value) => self.add_use(loops, code, value, Point { block, position }),
                    _ => {}
                }
            }
            for (_, argument) in function.outgoing(block).flat_map(|edge| function.arguments(edge)) {
                self.add_use(loops, code, argument, Point { block, position: span.end });
            }
        }
    }

    fn define(&mut self, value: Value, point: Point) {
        (self.homes[value], self.extents[value]) = (point.block, point.position..point.position + 1);
    }

    fn add_use(&mut self, loops: &Loops<Block>, code: &StackCode, value: Value, point: Point) {
        let home = self.homes[value];
        if home == Block::NONE {
            return;
        }
        let previous = std::mem::replace(&mut self.last_uses[value], self.uses.len() as u32);
        self.uses.push(Use { point, previous });
        let inner = loops.innermost(point.block).filter(|_| home != point.block);
        let end = match inner.and_then(|inner| self.forest.farthest(inner, |id| !loops.contains(id, home))) {
            Some(repeating) => code.span(loops.order()[loops[repeating].end as usize - 1]).end,
            None => point.position,
        };
        self.extents[value].end = self.extents[value].end.max(end);
    }

    /// The ranges in which a value is live, or its extent if the budget is spent.
    pub fn of(&mut self, function: &Function, code: &StackCode, value: Value) -> &[Range<u32>] {
        let extent = self.extents[value].clone();
        let definition = Point { block: self.homes[value], position: extent.start };
        let last = self.uses.get(self.last_uses[value] as usize);
        let uses = std::iter::successors(last, |later| self.uses.get(later.previous as usize));
        if !self.walk.run(function, code, definition, uses.map(|one| one.point)) {
            self.walk.ranges.push(extent);
        }
        &self.walk.ranges
    }

    /// The ranges in which a value with this definition and these uses would be live, unless the budget is spent.
    pub fn between(
        &mut self,
        function: &Function,
        code: &StackCode,
        definition: Point,
        uses: impl Iterator<Item = Point>,
    ) -> Option<&[Range<u32>]> {
        self.walk.run(function, code, definition, uses).then_some(&self.walk.ranges)
    }
}

impl Walk {
    fn run(&mut self, function: &Function, code: &StackCode, def: Point, uses: impl Iterator<Item = Point>) -> bool {
        self.ranges.clear();
        // The definition's block comes first, and the walk never leaves it.
        self.reach(def.block, def.position + 1);
        for point in uses {
            self.budget += STEPS_PER_USE;
            self.reach(point.block, point.position);
        }
        let mut next = 1;
        'walk: while let Some(&block) = self.blocks.get(next) {
            for source in function.incoming(block).map(|edge| function.source(edge)) {
                let Some(left) = self.budget.checked_sub(1) else { break 'walk };
                self.budget = left;
                self.reach(source, code.span(source).end);
            }
            next += 1;
        }
        let is_complete = next == self.blocks.len();
        for block in self.blocks.drain(..) {
            let start = if block == def.block { def.position } else { code.span(block).start };
            let end = std::mem::take(&mut self.ends[block]);
            self.ranges.extend(is_complete.then_some(start..end));
        }
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|later, earlier| {
            let touches = earlier.end == later.start;
            if touches {
                earlier.end = later.end;
            }
            touches
        });
        is_complete
    }

    fn reach(&mut self, block: Block, end: u32) {
        if self.ends[block] == 0 {
            self.blocks.push(block);
        }
        self.ends[block] = self.ends[block].max(end);
    }
}
