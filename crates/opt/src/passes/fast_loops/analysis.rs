//! Decides what the fast version of a loop leaves out, and how many trips it makes at a time.

use sheerleg_ir::{Edge, Function, Op, Type, Value};

use crate::loops::{InnerLoop, Limit, Strides};

/// The trips that a loop of at most so many instructions makes at a time. A larger one makes one.
const UNROLLING: [(usize, usize); 3] = [(6, 8), (16, 4), (32, 2)];
/// Each takes a few instructions ahead of the loop.
const MAX_LIMITS: usize = 12;

/// What becomes of a node in the fast version.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    /// It is a check that cannot fail there.
    Passes,
    /// It is a load or store whose address has this stride.
    Walks(i64),
    /// It combines this phi with a further operand, in any order: the trips' operands can be combined first.
    Reduces { phi: Value, operand: Value },
}

pub(super) struct FastLoop<'a> {
    pub inner: InnerLoop<'a>,
    pub unrolling: usize,
    pub limits: Vec<Limit>,
    /// The edges that its branches are sure to take.
    pub decided: Vec<Edge>,
    pub changes: Vec<(Value, Change)>,
    /// The header's phis that have a stride.
    pub counters: Vec<(Value, i64)>,
}

impl<'a> FastLoop<'a> {
    /// The fast version, if it would be faster.
    pub fn analyze(inner: InnerLoop<'a>, strides: &Strides) -> Option<Self> {
        let f = inner.function;
        let counters: Vec<_> =
            f.params(inner.header()).filter_map(|phi| Some((phi, strides.of(&inner, phi)?))).collect();
        counters.first()?;
        let (limits, decided, changes) = Default::default();
        let mut fast = FastLoop { inner, unrolling: 1, limits, decided, changes, counters };
        inner.nodes().for_each(|value| fast.remove_check(strides, value));

        let removed = fast.limits.iter().filter(|limit| !matches!(limit, Limit::NoWrap { .. })).count();
        // A loop that may well stop for its data is likely to be short, and would spend its time in the remainder.
        let is_open = |&exit: &Edge| {
            let is_cold = f.is_cold(f.target(exit)) || f.ends_in_a_trap(f.target(exit));
            !is_cold && !fast.decided.iter().any(|&edge| f.source(edge) == f.source(exit))
        };
        if removed > 0 && !inner.exits().any(|exit| is_open(&exit)) {
            let size = fast.size(strides) - removed.min(fast.size(strides));
            fast.unrolling = UNROLLING.iter().find(|&&(most, _)| size <= most).map_or(1, |&(_, trips)| trips);
        }
        if fast.limits.len() > MAX_LIMITS || fast.unrolling == 1 && removed < 2 {
            return None;
        }
        for (block, is_certain) in inner.blocks_with_certainty() {
            for value in f.body(block) {
                let node = &f[value];
                let stride = (node.is_load() || node.is_store()).then(|| strides.of(&inner, node.x())).flatten();
                let change = stride.filter(|&stride| stride != 0).map(Change::Walks);
                let reduces = || reduction(&inner, value).filter(|_| is_certain && strides.of(&inner, value).is_none());
                fast.changes.extend(change.or_else(reduces).map(|change| (value, change)));
            }
        }
        Some(fast)
    }

    /// The instructions of a trip, less those that only count or make addresses.
    fn size(&self, strides: &Strides) -> usize {
        let (inner, f) = (&self.inner, self.inner.function);
        inner.nodes().filter(|&it| crate::loops::costs_an_instruction(f, it) && strides.of(inner, it).is_none()).count()
    }

    fn remove_check(&mut self, strides: &Strides, value: Value) {
        let (inner, node) = (&self.inner, &self.inner.function[value]);
        let limit = match node.op {
            Op::Branch => {
                let staying = inner.function.home(value).and_then(|block| inner.staying_edge(block));
                let counted = staying
                    .and_then(|(edge, truth)| Some((edge, Limit::of_condition(inner, strides, node.x(), truth)?)));
                self.decided.extend(counted.map(|(edge, _)| edge));
                return self.limits.extend(counted.map(|(_, limit)| limit));
            }
            Op::ExtendS | Op::ExtendU => {
                let stride = strides.of(inner, value).filter(|&stride| stride != 0);
                let is_signed = node.op == Op::ExtendS;
                return self.limits.extend(stride.map(|stride| Limit::NoWrap { x: node.x(), is_signed, stride }));
            }
            Op::TrapIf | Op::Guard => Limit::of_condition(inner, strides, node.x(), node.op == Op::Guard),
            op => op.unchecked().and_then(|op| Limit::without_overflow(inner, strides, op, node.x(), node.y())),
        };
        self.changes.extend(limit.map(|_| (value, Change::Passes)));
        self.limits.extend(limit);
    }
}

/// Floats are left out, since their sums depend on the order.
fn reduction(inner: &InnerLoop, value: Value) -> Option<Change> {
    let (f, node) = (inner.function, &inner.function[value]);
    let is_associative =
        matches!(node.op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor) || node.op.choosing_test().is_some();
    let is_carried =
        |phi: Value| is_phi_of(f, phi, inner) && inner.back_edges().all(|edge| f.argument(edge, phi) == value);
    let orders = [(node.x(), node.y()), (node.y(), node.x())];
    let (phi, operand) = is_associative.then(|| orders.into_iter().find(|&(phi, _)| is_carried(phi)))??;
    // Any other use in the loop would keep the running result alive beside the combined operands.
    let uses = |of: Value| inner.nodes().flat_map(|user| f.operands(user)).filter(|&&used| used == of).count();
    (matches!(node.ty, Type::I32 | Type::I64) && uses(phi) == 1 && uses(value) == 0)
        .then_some(Change::Reduces { phi, operand })
}

fn is_phi_of(f: &Function, value: Value, inner: &InnerLoop) -> bool {
    f[value].op == Op::Param && f[value].block() == inner.header()
}
