//! Removes branches that choose between cheap things, since a branch on data is often mispredicted.
//!
//! Both arms of a diamond are run, and the phis where they meet become selects. The arms may also store, if both store
//! to the same place. Two branches in a row that test one value against both ends of an interval become one.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Copying, Edge, Function, Op, Plan, Replica, Rewrite, Type, Value};

use super::Edit;
use crate::loops::costs_an_instruction;

/// The most instructions that both arms and the selects may have together.
const MAX_COST: usize = 6;
/// What a division, a square root or the like counts for.
const SLOW: usize = MAX_COST + 1;
/// Outside loops, a copy is made for the sake of a choice only in a function of at most this many nodes, and
/// only for the cheapest. The copy adds half to the time that such a function takes to compile.
const SMALL_FUNCTION: usize = 60;
const MAX_COST_OUTSIDE_LOOPS: usize = 3;

pub(super) fn run(edit: &mut Edit) {
    let (f, mut choices) = (edit.function, Choices::default());
    let mut consider = |edit: &mut Edit, block: Block| {
        let most = if edit.loops.depth(block) > 0 { MAX_COST } else { MAX_COST_OUTSIDE_LOOPS };
        if let Some(choice) = find_diamond(f, block, most).or_else(|| find_interval(f, block))
            && !choices.is_taken(block)
            && let Some(plan) = edit.rewrite()
        {
            choices.add(plan, f, block, choice);
        }
    };
    if f.nodes().len() <= SMALL_FUNCTION && !edit.is_mostly_cold() {
        f.blocks().for_each(|block| consider(edit, block));
    } else {
        edit.inner_loops().flat_map(|inner| inner.blocks()).for_each(|&block| consider(edit, block));
    }
    edit.copy(Some(&mut choices));
}

#[derive(Clone, Copy)]
enum Choice {
    /// The arms for true and for false.
    Diamond(Value, [Arm; 2]),
    /// The first test, the edge that it takes to the second test's block, and the truths that pass both.
    Interval(Value, Edge, [bool; 2]),
}

/// One way from a branch to where the ways meet.
#[derive(Clone, Copy)]
struct Arm {
    /// A block that only the branch leads to. Without one, the branch goes straight to the meeting.
    block: Option<Block>,
    store: Option<Value>,
    /// The edge into the meeting.
    edge: Edge,
}

/// The edges of a block's branch, unless the client has said which is likely.
fn open_branch(f: &Function, block: Block) -> Option<(Value, [Edge; 2])> {
    let (edges, branch) = (f.branch_edges(block)?, &f[f.terminator(block)]);
    (branch.hint().is_none() && edges.iter().all(|&edge| !f.is_cold(f.target(edge)))).then_some((branch.x(), edges))
}

fn has_one_predecessor(f: &Function, block: Block) -> bool {
    f.incoming(block).nth(1).is_none()
}

/// What it costs to run a node that was not needed, if it may be.
fn speculation_cost(f: &Function, value: Value) -> Option<usize> {
    let is_slow = matches!(f[value].op, Op::DivS | Op::DivU | Op::RemS | Op::RemU | Op::FDiv | Op::FSqrt);
    f.effects(value).may_move().then(|| if is_slow { SLOW } else { costs_an_instruction(f, value).into() })
}

fn find_diamond(f: &Function, fork: Block, most: usize) -> Option<Choice> {
    let ((condition, edges), mut cost) = (open_branch(f, fork)?, 0);
    let [first, second] = edges.map(|edge| {
        let block = f.target(edge);
        let is_arm = has_one_predecessor(f, block) && f[f.terminator(block)].op == Op::Jump;
        Arm {
            block: is_arm.then_some(block),
            store: None,
            edge: f.outgoing(block).next().filter(|_| is_arm).unwrap_or(edge),
        }
    });
    let (meeting, mut arms) = (f.target(first.edge), [first, second]);
    if meeting != f.target(second.edge) {
        return None;
    }
    for (arm, block) in arms.iter_mut().filter_map(|arm| arm.block.map(|block| (arm, block))) {
        for value in f.body(block).filter(|&value| value != f.terminator(block)) {
            match f[value].is_store() && arm.store.is_none() {
                true => arm.store = Some(value),
                false => cost += speculation_cost(f, value).filter(|&more| cost + more <= most)?,
            }
        }
    }
    let passed = f.params(meeting).map(|phi| arms.map(|arm| f.argument(arm.edge, phi)));
    let stored = match arms.map(|arm| arm.store) {
        [None, None] => None,
        [Some(a), Some(b)] if is_same_place(f, a, b) => Some([f[a].y(), f[b].y()]),
        _ => return None,
    };
    for [x, _] in passed.chain(stored).filter(|[x, y]| x != y) {
        cost += match f[x].ty {
            Type::F32 | Type::F64 | Type::V128 => 2,
            _ => 1,
        };
    }
    (cost <= most).then_some(Choice::Diamond(condition, arms))
}

fn is_same_place(f: &Function, a: Value, b: Value) -> bool {
    let position = |store: Value| f.positions().location(store.index() as u32);
    // One instruction could not tell which of the two had trapped.
    (f[a].op == Op::Store || position(a) == position(b))
        && (f[a].op, f[a].ty, f[a].access()) == (f[b].op, f[b].ty, f[b].access())
        && f.same(f[a].x(), f[b].x())
}

fn find_interval(f: &Function, fork: Block) -> Option<Choice> {
    let (first, first_edges) = open_branch(f, fork)?;
    [true, false].into_iter().find_map(|first_truth| {
        let [onward, first_out] = if first_truth { first_edges } else { [first_edges[1], first_edges[0]] };
        let next = Some(f.target(onward)).filter(|&next| has_one_predecessor(f, next))?;
        let (second, second_edges) = open_branch(f, next)?;
        let out = second_edges.iter().position(|&edge| f.target(edge) == f.target(first_out))?;
        let truths = [first_truth, out == 1];
        let is_joinable = f.body(next).eq([second, f.terminator(next)])
            && f.use_count(second) == 1
            && f.arguments(first_out).eq(f.arguments(second_edges[out]))
            && f.common_interval([(first, truths[0]), (second, truths[1])]).is_some();
        is_joinable.then_some(Choice::Interval(first, onward, truths))
    })
}

/// A diamond belongs to a gate before its meeting, and an interval to the block of its second test.
#[derive(Default)]
struct Choices(IdMap<Replica, Option<Choice>>);

impl Choices {
    /// Whether a block's branch is the second of an interval.
    fn is_taken(&self, block: Block) -> bool {
        matches!(self.0.get(Plan::first(block)), Some(Some(_)))
    }

    fn add(&mut self, plan: &mut Plan, f: &Function, fork: Block, choice: Choice) {
        let owner = match choice {
            Choice::Interval(_, onward, _) => {
                plan.keep_only(Plan::first(fork), onward);
                Plan::first(f.target(onward))
            }
            Choice::Diamond(_, [arm, _]) => {
                let gate = plan.gate(&[Plan::first(f.target(arm.edge))]);
                plan.keep_only(Plan::first(fork), f.outgoing(fork).next().expect("a branch has edges"));
                plan.redirect(Plan::first(f.source(arm.edge)), arm.edge, gate);
                arm.block.inspect(|&block| self.set(Plan::first(block), choice));
                gate
            }
        };
        self.set(owner, choice);
    }

    fn set(&mut self, replica: Replica, choice: Choice) {
        self.0.resize(self.0.len().max(replica.index() + 1), None);
        self.0[replica] = Some(choice);
    }
}

impl Rewrite for Choices {
    /// The first arm is on the way to the gate, and its store waits until there.
    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        matches!(self.0.get(copy.replica()), Some(Some(Choice::Diamond(_, [arm, _]))) if arm.store == Some(value))
    }

    fn gate(&mut self, copy: &mut Copying) -> Option<Value> {
        let Some(Choice::Diamond(condition, arms)) = self.0[copy.replica()] else { return None };
        let (f, second) = (copy.source(), arms[1]);
        for block in second.block.into_iter() {
            f.body(block).filter(|&value| f.effects(value).may_move()).for_each(|value| copy.node(value));
        }
        let choose = |copy: &mut Copying, [x, y]: [Value; 2]| {
            let [condition, x, y] = [condition, x, y].map(|value| copy.value(value));
            copy.builder().select(condition, x, y)
        };
        if let Some((a, b)) = arms[0].store.zip(second.store) {
            let operands = [copy.value(f[a].x()), choose(copy, [f[a].y(), f[b].y()])];
            copy.rebuild(a, &operands);
        }
        for phi in f.params(f.target(second.edge)) {
            let chosen = choose(copy, arms.map(|arm| f.argument(arm.edge, phi)));
            copy.pass(phi, chosen);
        }
        None
    }

    fn leave(&mut self, copy: &mut Copying) {
        let Some(&Some(Choice::Interval(first, onward, truths))) = self.0.get(copy.replica()) else { return };
        let f = copy.source();
        let second = f[f.terminator(f.target(onward))].x();
        let ([x, y], b) = ([first, second].map(|test| copy.value(test)), copy.builder());
        let [x, y] = [(x, truths[0]), (y, truths[1])].map(|(test, truth)| b.eq(test, i32::from(truth)));
        let both = b.and(x, y);
        let condition = b.eq(both, i32::from(truths[1]));
        copy.define(second, condition);
    }
}
