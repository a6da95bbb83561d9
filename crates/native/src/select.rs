//! The part of instruction selection that every target shares.
//!
//! Nodes are visited backward, users before operands. A target's rule may cover several nodes; a pure node gets an
//! instruction of its own only if some rule has asked for its value.

mod operands;

use operands::Pending;
use sheerleg_flow::{IdMap, Loops};
use sheerleg_ir::{Block, Convention, Effect, FuncId, Function, Node, Op, Pinned, Type, Value};
use sheerleg_opt::Schedule;

use crate::block_order::BlockOrder;
use crate::calls::{Abi, Area, Popped, Usage};
use crate::flags::FlagSource;
use crate::machine::{BlockInfo, EdgeArg, EdgeInfo, Machine, NEVER, Origin, Span, Vreg, VregInfo};
use crate::origins::Roots;
use crate::registers::{Reg, RegisterFile};
use crate::switch::{MAX_COMPARISONS, comparisons};

/// A load with a source position waits for at most this many nodes, which bounds the search for other loads.
const MAX_LOAD_DELAY: usize = 48;

/// A target's rule: what its emitter needs to know of one instruction.
pub(crate) trait Lowering: Sized {
    const ABI: Abi;
    /// Its results are the parameters that come in registers.
    const ENTRY: Self;
    const RETURN: Self;

    fn register_file(usage: Usage) -> RegisterFile;
    /// Emits the instructions for a node, last first.
    fn lower(selector: &mut Selector<Self>, value: Value);
    /// Adds the operands of arithmetic whose flags the next instruction reads.
    fn lower_flag_source(selector: &mut Selector<Self>, source: FlagSource) -> Self;
    /// Whether a sum or difference can take its carry from the flags of the operation that `source` gives.
    fn chains_carry(op: Op, source: impl FnOnce() -> Op) -> bool;
    /// Emits the instructions for a remainder whose quotient is known, last first.
    fn lower_remainder(selector: &mut Selector<Self>, remainder: Value, quotient: Value);
    /// Its operands are a result and a number of 2, 4 or 8 bytes.
    fn swap_bytes(bytes: u32) -> Self;
    /// Adds the address of a load that is no node of the function, such as one of a copy's.
    fn load_piece(selector: &mut Selector<Self>, load: &Node) -> Self;
    /// Adds the operands of one of a copy's or fill's stores. `is_vector` tells the class of the value's register.
    fn store_piece(selector: &mut Selector<Self>, store: &Node, value: Vreg, is_vector: bool) -> Self;
    /// Adds the operands for filling a vector with the low byte of an `i32`.
    fn repeat_byte(selector: &mut Selector<Self>, byte: Value) -> Self;
    /// Its operands are the results and arguments that are in registers, and the address if there is no callee.
    /// The callee pops so many bytes.
    fn call(callee: Option<FuncId>, convention: Convention, popped: u32) -> Self;
    /// Like a call, but it first leaves the frame and pops all but so many bytes of the incoming area.
    fn tail_call(callee: Option<FuncId>, kept: u32) -> Self;
    /// Its result is an argument or result on the stack.
    fn load_passed(ty: Type, area: Area, offset: i32) -> Self;
    /// Adds the operands for putting an argument or result on the stack.
    fn store_passed(selector: &mut Selector<Self>, value: Value, area: Area, offset: i32) -> Self;
}

#[derive(Clone, Copy)]
struct NodeState {
    vreg: Vreg,
    /// Goes up at each block, store, call and trap other than a load's. `COVERED` once a rule has taken the node.
    epoch: u32,
}

const COVERED: u32 = 0;

/// The result of selection, and its buffers.
pub(crate) struct Selection<R> {
    pub machine: Machine,
    pub order: BlockOrder,
    /// One for each instruction, last first.
    pub rules: Vec<R>,
    /// The most that any call passes on the stack.
    pub outgoing_bytes: u32,
    pub roots: Roots,
    pub popped: Popped,
    nodes: IdMap<Value, NodeState>,
}

impl<R> Default for Selection<R> {
    fn default() -> Self {
        Selection {
            machine: Machine::default(),
            order: BlockOrder::default(),
            rules: Vec::new(),
            outgoing_bytes: 0,
            roots: Roots::default(),
            popped: Popped::default(),
            nodes: IdMap::default(),
        }
    }
}

/// What a [`Lowering`] works with.
pub(crate) struct Selector<'a, R> {
    pub function: &'a Function,
    /// Owned for the while, since a borrow would add a load to every access.
    out: Selection<R>,
    /// The register of [`Pinned::Context`], if it can be read in place.
    context: Option<Reg>,
    block: u32,
    block_epoch: u32,
    epoch: u32,
    pending: Pending,
    loops: &'a Loops<Block>,
    pub is_in_loop: bool,
    /// The block's nodes before the one being selected.
    pub earlier: &'a [Value],
    /// What must come right before the instruction being selected.
    flag_source: Option<FlagSource>,
    /// Two nodes that will both be computed where the earlier one stands, such as the halves of a product.
    pub partners: Option<[Value; 2]>,
}

impl<R> Selection<R> {
    /// None if the value needed no place.
    pub fn vreg_of(&self, value: Value) -> Vreg {
        self.nodes[value].vreg
    }
}

impl<R: Lowering> Selection<R> {
    pub fn run(&mut self, function: &Function, schedule: &Schedule, usage: Usage) {
        let context = (!usage.sets_context).then_some(R::ABI.context);
        self.order.compute(function, schedule);
        let block_count = self.order.blocks.len();
        let machine = &mut self.machine;
        machine.values.clear();
        machine.insts.clear();
        machine.operands.clear();
        machine.params.clear();
        machine.incoming.clear();
        machine.args.clear();
        machine.exits.clear();
        machine.has_references = false;
        machine.blocks.clear();
        machine.blocks.resize(block_count, BlockInfo::default());
        machine.edges.clear();
        machine.edges.resize(function.edge_count(), EdgeInfo::default());
        self.rules.clear();
        self.popped = Popped::of::<R>(function);
        self.outgoing_bytes = 0;
        self.nodes.reset(function.nodes().len(), NodeState { vreg: Vreg::NONE, epoch: NEVER });

        let mut selector = Selector {
            function,
            out: std::mem::take(self),
            context,
            block: 0,
            block_epoch: 0,
            epoch: 0,
            pending: Pending::default(),
            loops: schedule.loops(),
            is_in_loop: false,
            earlier: &[],
            flag_source: None,
            partners: None,
        };
        let mut last_epoch = COVERED;
        for position in (0..block_count).rev() {
            let (machine, block) = (&selector.out.machine, selector.out.order.blocks[position]);
            if machine.is_cancelled() || machine.exits.steps > machine.room {
                *self = selector.out;
                return;
            }
            selector.block = position as u32;
            selector.block_epoch = last_epoch + 1;
            last_epoch = selector.number_epochs(schedule.nodes(block));
            selector.select_block(schedule, block);
        }

        *self = selector.out;
        let count = self.machine.insts.len() as u32;
        self.machine.insts.reverse();
        self.machine.exits.list.iter_mut().for_each(|exit| exit.inst = count - 1 - exit.inst);
        for block in &mut self.machine.blocks {
            block.insts = Span { start: count - block.insts.end, end: count - block.insts.start };
        }
    }
}

impl<'a, R: Lowering> Selector<'a, R> {
    fn number_epochs(&mut self, nodes: &[Value]) -> u32 {
        let mut epoch = self.block_epoch;
        for &value in nodes {
            self.out.nodes[value].epoch = epoch;
            let op = self.function[value].op;
            epoch += u32::from(op.is_required() & (op != Op::MemoryLoad));
        }
        epoch
    }

    fn select_block(&mut self, schedule: &'a Schedule, block: Block) {
        let (function, loops, position) = (self.function, schedule.loops(), self.block as usize);
        let (first_inst, first_param) = (self.out.machine.insts.len(), self.out.machine.params.len());
        let mut outgoing = Span::default();
        for edge in function.outgoing(block) {
            let first_arg = self.out.machine.args.len();
            let (last, to) = self.out.order.arrival(function, edge);
            for &param in schedule.params(function.target(last)) {
                let value = function.argument(last, param);
                let arg = EdgeArg { param: self.vreg(param), value: self.vreg(value), next_use: NEVER, at: Reg::NONE };
                self.out.machine.args.push(arg);
            }
            self.out.machine.edges[edge.index()] = EdgeInfo {
                from: self.block,
                to,
                frequency: schedule.edge_frequency(edge),
                args: Span::new(first_arg, self.out.machine.args.len()),
            };
            let machine = &mut self.out.machine;
            machine.exits.follow(self.block, machine.edges[edge.index()].to);
            outgoing = Span::new(edge.index() - outgoing.len(), edge.index() + 1);
        }

        (self.earlier, self.is_in_loop) = (schedule.nodes(block), loops.innermost(block).is_some());
        while let Some(&value) = self.earlier.split_off_last() {
            let (node, state) = (&function[value], self.out.nodes[value]);
            self.epoch = state.epoch;
            match node.op {
                Op::Param if position > 0 => {
                    let param = self.define(value);
                    self.out.machine.params.push(param);
                }
                Op::Param | Op::Result => {}
                Op::FrameState => self.out.machine.exits.define(value, self.block),
                Op::GetPinned if self.is_read_in_place(value) => {}
                op if (state.vreg != Vreg::NONE || op.is_required()) && state.epoch != COVERED => {
                    R::lower(self, value);
                    self.complete(value);
                }
                _ => {}
            }
        }
        if position == 0 {
            self.lower_params();
        }

        let Selection { machine, order, roots, .. } = &mut self.out;
        roots.end_block();
        let first_incoming = machine.incoming.len();
        function.incoming(block).for_each(|edge| machine.incoming.push(order.departure(function, edge).index() as u32));
        let headed = loops.innermost(block).map(|id| &loops[id]).filter(|info| info.header == block);
        machine.blocks[position] = BlockInfo {
            insts: Span::new(first_inst, machine.insts.len()),
            params: Span::new(first_param, machine.params.len()),
            outgoing,
            incoming: Span::new(first_incoming, machine.incoming.len()),
            frequency: schedule.frequency(block),
            loop_end: headed.map_or(0, |info| order.renumbered(info.end)),
            has_call: machine.blocks[position].has_call,
            cold: schedule.is_cold(block),
        };
    }

    /// Follows the emission of an instruction for a node, by selecting any flag source that must come before it.
    #[inline]
    pub fn complete(&mut self, value: Value) {
        self.note_root(value);
        while let Some(source) = self.flag_source.take() {
            let rule = R::lower_flag_source(self, source);
            self.emit(rule);
            self.note_root(source.result.unwrap_or(value));
        }
    }

    #[inline]
    fn note_root(&mut self, value: Value) {
        self.out.roots.note(self.function[value].op, value, self.out.machine.insts.len());
    }

    fn is_read_in_place(&self, get: Value) -> bool {
        self.context.is_some() && self.function[get].pinned() == Pinned::Context
    }

    #[inline(always)]
    fn vreg(&mut self, value: Value) -> Vreg {
        let known = self.out.nodes[value].vreg;
        if known == Vreg::NONE { self.new_vreg(value) } else { known }
    }

    #[inline(never)]
    fn new_vreg(&mut self, value: Value) -> Vreg {
        let node = &self.function[value];
        let origin = match self.context {
            _ if node.op.effect() == Effect::Constant => Origin::Constant(value),
            Some(reg) if node.op == Op::GetPinned && self.is_read_in_place(value) => Origin::Pinned(reg),
            _ => Origin::Block(NEVER),
        };
        self.out.machine.has_references |= node.ty == Type::Ref;
        let vreg = self.out.machine.values.push(VregInfo { ty: node.ty, origin });
        self.out.nodes[value].vreg = vreg;
        vreg
    }

    #[inline]
    fn define(&mut self, value: Value) -> Vreg {
        let vreg = self.vreg(value);
        self.out.machine.values[vreg].origin = Origin::Block(self.block);
        vreg
    }

    /// Whether any instruction so far uses a value.
    #[inline]
    pub fn is_needed(&self, value: Value) -> bool {
        self.out.nodes[value].vreg != Vreg::NONE
    }

    /// Whether a node is in the block being selected.
    #[inline]
    pub fn is_local(&self, value: Value) -> bool {
        (self.block_epoch..NEVER).contains(&self.out.nodes[value].epoch)
    }

    /// Whether the instruction being selected can take over a node's work, leaving none behind.
    #[inline]
    pub fn can_absorb(&self, value: Value) -> bool {
        self.function.use_count(value) == 1 && self.is_local(value)
    }

    /// Whether a value is a load that can wait for the instruction being selected, its only user.
    #[inline(always)]
    pub fn can_absorb_load(&self, value: Value) -> bool {
        self.can_delay_load(value) && (self.earlier.last() == Some(&value) || self.faults_in_turn(value, &[]))
    }

    /// The same, but for the order of its fault among those of other loads.
    #[inline(always)]
    pub fn can_delay_load(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Load | Op::MemoryLoad)
            && self.function.use_count(value) == 1
            && self.out.nodes[value].epoch == self.epoch
            && !self.is_needed(value)
    }

    /// Whether a `memory_load` that waits still faults before any later one that a backtrace could tell from it,
    /// besides those that it is joined with.
    #[inline(never)]
    pub fn faults_in_turn(&self, load: Value, joined: &[Value]) -> bool {
        let positions = self.function.positions();
        let position = |value: Value| positions.location(value.index() as u32);
        let would_overtake = |other: Value| {
            self.function[other].op == Op::MemoryLoad
                && self.out.nodes[other].epoch != COVERED
                && position(other) != position(load)
                && !joined.contains(&other)
        };
        let mut between = self.earlier.iter().rev().take(MAX_LOAD_DELAY);
        positions.is_empty()
            || self.function[load].op == Op::Load
            || between.find(|&&other| other == load || would_overtake(other)) == Some(&load)
    }

    /// Says that the instruction being selected performs this load.
    #[inline]
    pub fn absorb_load(&mut self, load: Value) {
        self.out.nodes[load].epoch = COVERED;
        if self.function[load].op == Op::MemoryLoad {
            self.out.roots.note_absorbed(load, self.out.machine.insts.len());
        }
    }

    /// The reference of an `address_of` that no call has followed, which serves as the address. Else the value itself.
    #[inline]
    pub fn reference_behind(&self, value: Value) -> Value {
        let node = &self.function[value];
        if node.op == Op::AddressOf && self.out.nodes[value].epoch == self.epoch { node.x() } else { value }
    }

    /// Has some arithmetic selected next, so that its flags reach the instruction being selected.
    pub fn precede_with(&mut self, source: FlagSource) {
        if let Some(result) = source.result {
            self.out.nodes[result].epoch = COVERED;
        }
        self.flag_source = Some(source);
    }

    /// Has a node computed along with an earlier one. There must be no other [`partners`](Self::partners).
    pub fn leave_to(&mut self, earlier: Value, later: Value) {
        self.require(earlier);
        self.partners = Some([earlier, later]);
    }

    /// The node that was [left to](Self::leave_to) this one.
    #[inline]
    pub fn take_partner(&mut self, value: Value) -> Option<Value> {
        self.partners.take_if(|[earlier, _]| *earlier == value).map(|[_, later]| later)
    }

    /// Makes sure that a node gets an instruction.
    pub fn require(&mut self, value: Value) {
        self.vreg(value);
    }

    /// Whether a parameter is that of a loop's header.
    pub fn is_loop_phi(&self, param: Value) -> bool {
        let block = self.function[param].block();
        self.loops.innermost(block).is_some_and(|id| self.loops[id].header == block)
    }

    /// Whether a node may well need no instruction. One that a later instruction needs is in a register anyway.
    #[inline]
    pub fn is_spare(&self, value: Value) -> bool {
        self.is_local(value) && !self.is_needed(value)
    }

    /// Leaves out the operations that do not change the low bits of a value, which is all that a narrow store needs.
    pub fn low_bits_source(&self, mut value: Value, bits: u32) -> Value {
        let keeps_them = |node: &Node| match node.op {
            Op::ExtendS | Op::ExtendU => bits <= 32,
            Op::And => self.function[node.y()].constant().is_some_and(|mask| mask.bits().trailing_ones() >= bits),
            _ => false,
        };
        while self.can_absorb(value) && keeps_them(&self.function[value]) {
            value = self.function[value].x();
        }
        value
    }

    /// Whether a division or remainder can multiply by a reciprocal.
    pub fn has_reciprocal(&self, division: &Node) -> bool {
        let (divisor, is_signed) = (self.function[division.y()].constant(), matches!(division.op, Op::DivS | Op::RemS));
        divisor.is_some_and(|divisor| crate::division::magnitude(divisor, is_signed) >= 2)
    }

    /// Whether a switch is better served by comparisons than by a table.
    pub fn has_few_runs(&self, switch: Value) -> bool {
        comparisons(self.function.cases(switch)).nth(MAX_COMPARISONS).is_none()
    }

    /// A length that a switch's index is known to stay below, if its table can afford to be padded to that.
    pub fn padded_length(&self, switch: Value) -> Option<u16> {
        let length = u16::try_from(self.function.possible_bits(self.function[switch].x()) + 1).ok();
        length.filter(|&length| usize::from(length) <= 2 * self.function.cases(switch).len())
    }
}
