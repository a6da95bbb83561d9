//! Lets phis share a local with their inputs, and places the copies that remain.
//!
//! Values whose lives never meet join in a *web*, the commonest inputs first. A copy on a conditional edge turns a
//! `br_if` into an `if`, so copies move up where they can: one that several edges share goes to their common
//! dominator, a zero is left to the local's initial value, and an exit's copies go before its branch.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use sheerleg_flow::{Dominators, IdMap, Step};
use sheerleg_ir::{Block, Function, Op, Value};

use super::lives::{Lives, Point};
use super::stack::{StackCode, is_zero};

/// The ranges that may be compared, over all attempts to join two webs, for each position and phi input.
const COMPARISONS: usize = 64;

/// A copy on an edge or, if `to` is `NONE`, ahead of the terminator of `from`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Copy {
    from: Block,
    to: Block,
    pub phi: Value,
    pub input: Value,
}

#[derive(Default)]
pub(super) struct Webs {
    /// A value of the same web, nearer to its leader.
    parents: IdMap<Value, Value>,
    /// For a leader, the index of its life.
    life_indices: IdMap<Value, u32>,
    /// Disjoint ranges, as each one's end by its start.
    lives: Vec<BTreeMap<u32, u32>>,
    budget: usize,
    /// Each phi's inputs with their edges' sources, and the runs of those that have one input.
    inputs: Vec<(Value, Block)>,
    groups: Vec<Group>,
    copies: Vec<Copy>,
}

struct Group {
    phi: Value,
    inputs: Range<usize>,
    weight: usize,
}

pub(super) struct Analyses<'a> {
    pub function: &'a Function,
    pub dominators: &'a Dominators<Block>,
    pub code: &'a StackCode,
    pub steps: &'a [Step<Block>],
}

impl Webs {
    /// Afterward a leader's extent covers its web, and the other members have none.
    pub fn compute(&mut self, analyses: &Analyses, lives: &mut Lives) {
        let function = analyses.function;
        self.parents.reset(function.nodes().len(), Value::NONE);
        self.life_indices.reset(function.nodes().len(), u32::MAX);
        self.lives.clear();
        self.copies.clear();
        self.group_inputs(function);
        self.budget = COMPARISONS * (analyses.code.items.len() + self.inputs.len());

        let mut groups = std::mem::take(&mut self.groups);
        groups.retain(|group| !self.join(analyses, lives, group.phi, self.inputs[group.inputs.start].0));
        for group in &groups {
            if !self.copy_once(analyses, lives, group) {
                let (phi, to) = (group.phi, function[group.phi].block());
                let inputs = &self.inputs[group.inputs.clone()];
                self.copies.extend(inputs.iter().map(|&(input, from)| Copy { from, to, phi, input }));
            }
        }
        self.groups = groups;
        self.copies.sort_unstable();
        self.copy_before_exits(analyses);

        for (value, &index) in self.life_indices.iter() {
            let Some(life) = self.lives.get(index as usize) else { continue };
            let ends = life.first_key_value().zip(life.last_key_value());
            lives.extents[value] = ends.map_or(0..0, |((&start, _), (_, &end))| start..end);
        }
    }

    /// The value that stands for all of a web. Joining by size keeps the way to it short.
    pub fn leader(&self, mut value: Value) -> Value {
        while self.parents[value] != Value::NONE {
            value = self.parents[value];
        }
        value
    }

    /// The copies on an edge or, if `to` is `NONE`, ahead of a terminator. They happen at once.
    pub fn copies(&self, from: Block, to: Block) -> &[Copy] {
        &self.copies[self.copy_range(from, to)]
    }

    fn copy_range(&self, from: Block, to: Block) -> Range<usize> {
        let start = self.copies.partition_point(|copy| (copy.from, copy.to) < (from, to));
        start..start + self.copies[start..].iter().take_while(|copy| (copy.from, copy.to) == (from, to)).count()
    }

    fn group_inputs(&mut self, function: &Function) {
        self.inputs.clear();
        self.groups.clear();
        for block in function.blocks().skip(1) {
            for phi in function.params(block) {
                let mut start = self.inputs.len();
                let inputs = function.incoming(block).map(|edge| (function.argument(edge, phi), function.source(edge)));
                self.inputs.extend(inputs.filter(|&(input, _)| input != phi));
                self.inputs[start..].sort_unstable();
                for run in self.inputs[start..].chunk_by(|a, b| a.0 == b.0) {
                    let weight = run.iter().map(|&(_, source)| 1 + function.outgoing(source).len().min(2)).sum();
                    self.groups.push(Group { phi, inputs: start..start + run.len(), weight });
                    start += run.len();
                }
            }
        }
        self.groups.sort_by_key(|group| Reverse(group.weight));
    }

    /// The index of the life of a value's web.
    fn life(&mut self, analyses: &Analyses, lives: &mut Lives, value: Value) -> usize {
        let leader = self.leader(value);
        if self.life_indices[leader] == u32::MAX {
            self.life_indices[leader] = self.lives.len() as u32;
            let ranges = lives.of(analyses.function, analyses.code, leader);
            self.lives.push(ranges.iter().map(|range| (range.start, range.end)).collect());
        }
        self.life_indices[leader] as usize
    }

    fn join(&mut self, analyses: &Analyses, lives: &mut Lives, phi: Value, input: Value) -> bool {
        if analyses.function.home(input).is_none() {
            return false;
        }
        let mut pair = [phi, input].map(|value| (self.life(analyses, lives, value), self.leader(value)));
        pair.sort_by_key(|&(life, _)| self.lives[life].len());
        let [(small, follower), (large, leader)] = pair;
        if small == large {
            return true;
        }
        for (&start, &end) in &self.lives[small] {
            self.budget = self.budget.saturating_sub(1);
            if self.budget == 0 || meets(&self.lives[large], start..end) {
                return false;
            }
        }
        let moved = std::mem::take(&mut self.lives[small]);
        self.lives[large].extend(moved);
        self.parents[follower] = leader;
        true
    }

    /// Tries to serve all the edges of a group by one copy, or none.
    fn copy_once(&mut self, analyses: &Analyses, lives: &mut Lives, group: &Group) -> bool {
        let Analyses { function, dominators, code, .. } = *analyses;
        let life = self.life(analyses, lives, group.phi);
        let (inputs, life) = (&self.inputs[group.inputs.clone()], &mut self.lives[life]);
        let (input, sources) = (inputs[0].0, inputs.iter().map(|&(_, source)| source));
        let mut hold_from = |start: Point| {
            let uses = sources.clone().map(|block| Point { block, position: code.span(block).end });
            if meets(life, start.position..start.position + 1) {
                return false;
            }
            let ranges = lives.between(function, code, start, uses);
            let free = ranges.filter(|ranges| !ranges.iter().any(|range| meets(life, range.clone())));
            free.map(|ranges| life.extend(ranges.iter().map(|range| (range.start, range.end)))).is_some()
        };
        if is_zero(function, input) && hold_from(Point { block: Function::ENTRY, position: 0 }) {
            return true;
        }
        let common = sources.clone().reduce(|a, b| dominators.common(a, b).expect("blocks are reachable"));
        let from = common.expect("a group has an edge");
        // Copies ahead of a `br_table` gave Lua's interpreter a quarter more stack accesses under Cranelift.
        let is_switch = |block| function[function.terminator(block)].op == Op::Switch;
        let is_worthwhile = inputs.len() > 1 && !sources.clone().chain([from]).any(is_switch);
        let is_held = is_worthwhile && hold_from(Point { block: from, position: code.span(from).end - 1 });
        self.copies.extend(is_held.then_some(Copy { from, to: Block::NONE, phi: group.phi, input }));
        is_held
    }

    /// Moves the copies of a conditional jump before it, if the other way has no use for what they overwrite.
    fn copy_before_exits(&mut self, &Analyses { function, code, steps, .. }: &Analyses) {
        let mut moved = Vec::new();
        for window in steps.windows(3) {
            let ([Step::If { node, target }, _, Step::Break(_) | Step::Continue(_)]
            | [Step::Else, Step::Edge { from: node, to: target }, Step::End]) = *window
            else {
                continue;
            };
            let range = self.copy_range(node, target);
            if range.is_empty() {
                continue;
            }
            let other = function.outgoing(node).find(|&edge| function.target(edge) != target).expect("there are two");
            let mut read: Vec<_> = function.arguments(other).map(|(_, argument)| self.leader(argument)).collect();
            read.sort_unstable();
            let entry = code.span(function.target(other)).start;
            let is_free = |copy: &Copy| {
                let web = self.leader(copy.phi);
                !meets(&self.lives[self.life_indices[web] as usize], entry..entry + 1)
                    && read.binary_search(&web).is_err()
            };
            if self.copies[range.clone()].iter().all(is_free) {
                moved.extend(range);
            }
        }
        for index in moved {
            self.copies[index].to = Block::NONE;
            let Copy { from, phi, .. } = self.copies[index];
            let (end, life) = (code.span(from).end, self.life_indices[self.leader(phi)] as usize);
            if !meets(&self.lives[life], end - 1..end) {
                self.lives[life].insert(end - 1, end);
            }
        }
        self.copies.sort_unstable();
    }
}

fn meets(life: &BTreeMap<u32, u32>, range: Range<u32>) -> bool {
    life.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
}
