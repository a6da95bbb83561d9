//! Estimates how often blocks and edges run, in one pass over the loop order.
//!
//! A header multiplies what enters it, branches divide by the heuristics of Ball and Larus ("Branch prediction for
//! free", 1993), and a loop's exits are scaled so that as much leaves as entered.

use sheerleg_flow::{IdMap, Loop, Loops};
use sheerleg_ir::{Block, Edge, Function, Op, Value};

use crate::listing::Listing;

const TRIPS: f32 = 8.0;
/// A loop around a switch with this many edges is taken for an interpreter, and runs once for each.
const WIDE_SWITCH: usize = 8;
const LOOP_EXIT: f32 = 1.0 / 12.0;
const CALL: f32 = 1.0 / 3.0;
const EARLY_RETURN: f32 = 1.0 / 5.0;
const EQUAL: f32 = 2.0 / 3.0;
const UNLIKELY: f32 = 1.0 / 20.0;
const COLD: f32 = 1.0 / 2000.0;
/// The share of calls that start a function somewhere other than at its first case.
const RESUMED: f32 = 0.01;
const LEAST: f32 = 1e-8;
const MOST: f32 = 1e12;
/// An edge out of many loops is scaled by each only this deep, which keeps the pass linear.
const SCALED_DEPTH: u32 = 16;

#[derive(Default)]
pub(crate) struct Frequencies {
    blocks: IdMap<Block, f32>,
    edges: IdMap<Edge, f32>,
    cold: IdMap<Block, bool>,
    trips: IdMap<Loop, f32>,
    open: Vec<OpenLoop>,
    exits: Vec<Edge>,
}

struct OpenLoop {
    id: Loop,
    entered: f32,
    first_exit: usize,
}

impl Frequencies {
    #[inline]
    pub fn block(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    #[inline]
    pub fn edge(&self, edge: Edge) -> f32 {
        self.edges[edge]
    }

    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.cold[block]
    }

    pub fn estimate(&mut self, function: &Function, loops: &Loops<Block>, listing: &Listing) {
        self.blocks.reset(function.block_count(), 0.0);
        self.edges.reset(function.edge_count(), 0.0);
        self.find_cold_blocks(function, loops);
        self.open.clear();
        self.exits.clear();
        for (position, &block) in loops.order().iter().enumerate() {
            while let Some(ended) = self.open.pop_if(|open| loops[open.id].end as usize == position) {
                self.scale_exits(function, loops, &ended);
            }
            let (mut frequency, mut cold) = if position == 0 { (1.0, false) } else { (0.0, true) };
            // Back edges still stand at zero.
            for edge in function.incoming(block).filter(|&edge| self.edges[edge] > 0.0) {
                frequency += self.edges[edge];
                cold &= self.cold[function.source(edge)];
            }
            self.cold[block] = position != 0 && (self.cold[block] || cold);
            let inner = loops.innermost(block);
            if let Some(id) = inner.filter(|&id| loops[id].header == block) {
                self.open.push(OpenLoop { id, entered: frequency, first_exit: self.exits.len() });
                frequency *= self.trips[id];
            } else if let Some(open) = self.open.last_mut().filter(|open| loops[open.id].irreducible) {
                let from_outside = function.incoming(block).filter(|&e| !loops.contains(open.id, function.source(e)));
                open.entered += from_outside.map(|edge| self.edges[edge]).sum::<f32>();
            }
            self.blocks[block] = frequency.clamp(LEAST, MOST);
            self.divide(function, loops, listing, block, inner);
        }
    }

    /// Marks the blocks that cannot avoid a cold one, and counts each loop's trips.
    fn find_cold_blocks(&mut self, function: &Function, loops: &Loops<Block>) {
        self.cold.reset(function.block_count(), false);
        self.trips.reset(loops.len(), TRIPS);
        for &block in loops.order().iter().rev() {
            let mut edges = function.outgoing(block);
            if edges.len() > WIDE_SWITCH
                && let Some(id) = loops.innermost(block)
            {
                self.trips[id] = self.trips[id].max(edges.len() as f32);
            }
            self.cold[block] = function.is_cold(block)
                || !matches!(function[function.terminator(block)].op, Op::Return | Op::TailCall | Op::TailCallIndirect)
                    && edges.all(|e| self.cold[function.target(e)]);
        }
    }

    fn divide(
        &mut self,
        function: &Function,
        loops: &Loops<Block>,
        listing: &Listing,
        block: Block,
        inner: Option<Loop>,
    ) {
        let edges = function.outgoing(block);
        if edges.len() < 2 {
            // A block in a loop has an edge that stays there, so a lone edge is no exit.
            return edges.for_each(|edge| self.edges[edge] = self.blocks[block]);
        }
        let terminator = &function[function.terminator(block)];
        let mut total = 0.0;
        let start = (terminator.op == Op::Switch).then(|| first_case_of_resumable(function, block)).flatten();
        for (index, edge) in edges.clone().enumerate() {
            let target = function.target(edge);
            let mut weight = if self.cold[target] { COLD } else { 1.0 };
            let is_exit = inner.is_some_and(|id| !loops.contains(id, target));
            self.exits.extend(is_exit.then_some(edge));
            if let Some(likely) = terminator.hint().filter(|_| terminator.op == Op::Branch) {
                weight *= if likely == (index == 0) { 1.0 } else { UNLIKELY };
            } else if let Some(start) = start {
                weight *= if start == index { 1.0 } else { RESUMED / edges.len() as f32 };
            } else if is_exit {
                weight *= LOOP_EXIT;
            } else if terminator.op == Op::Branch && inner.is_none_or(|id| loops[id].header != target) {
                if listing.calls(target) && function.incoming(target).nth(1).is_none() {
                    weight *= CALL;
                } else if returns_constant(function, &listing.nodes(target)[listing.params(target).len()..]) {
                    weight *= EARLY_RETURN;
                }
                if (function[terminator.x()].op == Op::Eq) == (index == 0) && is_equality(function, terminator.x()) {
                    weight *= EQUAL;
                }
            }
            self.edges[edge] = weight;
            total += weight;
        }
        let scale = self.blocks[block] / total;
        edges.for_each(|edge| self.edges[edge] *= scale);
    }

    fn scale_exits(&mut self, function: &Function, loops: &Loops<Block>, ended: &OpenLoop) {
        let exits = &self.exits[ended.first_exit..];
        let scale = ended.entered / exits.iter().map(|&edge| self.edges[edge]).sum::<f32>();
        let mut kept = ended.first_exit;
        for index in ended.first_exit..self.exits.len() {
            let edge = self.exits[index];
            self.edges[edge] = (self.edges[edge] * scale).clamp(LEAST * COLD, self.blocks[function.source(edge)]);
            let parent = loops[ended.id].parent.filter(|&parent| loops[parent].depth <= SCALED_DEPTH);
            if parent.is_some_and(|parent| !loops.contains(parent, function.target(edge))) {
                self.exits[kept] = edge;
                kept += 1;
            }
        }
        self.exits.truncate(kept);
    }
}

fn is_equality(function: &Function, condition: Value) -> bool {
    matches!(function[condition].op, Op::Eq | Op::Ne)
}

/// A function that starts by switching on a parameter, into cases that run on into each other, is a coroutine or the
/// like: it can be resumed in the middle, but usually starts at case zero. Gives the index of that edge.
fn first_case_of_resumable(function: &Function, block: Block) -> Option<usize> {
    let (switch, edges) = (function.terminator(block), function.outgoing(block));
    let (index, first) = (&function[function[switch].x()], function.cases(switch)[0] as usize);
    if block.index() > 1 || index.op != Op::Param || index.block() != Function::ENTRY {
        return None;
    }
    let is_joined = |&edge: &Edge| function.incoming(function.target(edge)).nth(1).is_some();
    let joined = edges.clone().filter(is_joined).count();
    (joined > 0 && 2 * (joined + 2) > edges.len()).then_some(first)
}

/// Whether a block does nothing but return a constant, as a failure usually does.
#[inline]
fn returns_constant(function: &Function, body: &[Value]) -> bool {
    matches!(*body, [last] if function[last].op == Op::Return
        && matches!(*function.operands(last), [result] if function[result].op == Op::Const))
}
