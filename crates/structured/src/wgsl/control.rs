//! Writes structured steps with WGSL's statements, whose `break` and `continue` have no labels.
//!
//! A block is a `switch` with one case. A jump past several constructs names its goal in a variable and breaks, and a
//! test after each construct sends it on. A loop is tested only in its body, never in a `continuing` block, where the
//! variables would have their next values already.

use std::collections::HashMap;
use std::mem;

use naga::BinaryOperator::{Equal, NotEqual};
use naga::{Statement, SwitchCase, SwitchValue};
use sheerleg_flow::{Label, Step, Structured};
use sheerleg_ir::{Block, Edge, Function, Op};

use super::code::Expr;
use super::function::Body;
use crate::Error;

/// A function that would nest more constructs becomes one flat loop. Chrome allows 127 levels, of which a `switch`
/// takes three. naga's validator recurses, and in a debug build overflows a thread's 2 MiB at about 42 constructs.
const MAX_NESTING: usize = 32;

pub(super) fn write(body: &mut Body) -> Result<(), Error> {
    let (function, unsigned) = (body.function, body.code.globals.unsigned);
    let structured = Structured::of(function, Function::ENTRY);
    let flat = (nesting(structured.steps()) > MAX_NESTING).then(|| flat_steps(function));
    let edges = (0..function.edge_count()).map(Edge::new);
    let edges: HashMap<_, _> = edges.map(|edge| ((function.source(edge), function.target(edge)), edge)).collect();
    let [selector, goal] = ["selector", "goal"].map(|name| body.code.variable(name, unsigned));
    let mut control = Control { body, selector, goal, open: Vec::new(), exits: Vec::new() };
    for &step in flat.as_deref().unwrap_or(structured.steps()) {
        match step {
            Step::Node(block) => control.body.block(block)?,
            Step::Edge { from, to } => control.body.edge(edges[&(from, to)]),
            _ => control.step(step),
        }
    }
    Ok(())
}

fn nesting(steps: &[Step<Block>]) -> usize {
    let (mut depth, mut most) = (0, 0);
    for step in steps {
        match step {
            Step::Loop(_) | Step::If { .. } | Step::Block(_) | Step::Switch(_) | Step::Dispatch => depth += 1,
            Step::End => depth -= 1,
            _ => {}
        }
        most = most.max(depth);
    }
    most
}

/// A loop around a choice of block. The selector starts as zero, which is the entry.
fn flat_steps(function: &Function) -> Vec<Step<Block>> {
    let again = Label::new(0);
    let mut steps = vec![Step::Loop(again), Step::Dispatch];
    for from in function.blocks() {
        let (first, op) = (from.index() as u32, function[function.terminator(from)].op);
        steps.extend([Step::Selected { first, last: first }, Step::Node(from)]);
        steps.extend((op == Op::Switch).then_some(Step::Switch(from)));
        for (index, to) in function.outgoing(from).map(|edge| function.target(edge)).enumerate() {
            steps.extend(match (op, index) {
                (Op::Branch, 0) => Some(Step::If { node: from, target: to }),
                (Op::Branch, _) => Some(Step::Else),
                (Op::Switch, _) => Some(Step::Case(to)),
                _ => None,
            });
            steps.extend([Step::Edge { from, to }, Step::Select(to.index() as u32)]);
        }
        steps.extend(matches!(op, Op::Branch | Op::Switch).then_some(Step::End));
    }
    steps.extend([Step::End, Step::Continue(again), Step::End]);
    steps
}

struct Control<'b, 'a> {
    body: &'b mut Body<'a>,
    selector: Expr,
    /// Zero, or one more than the index in `exits` of the construct that a jump is on its way to.
    goal: Expr,
    /// The open constructs, each with the statements before it.
    open: Vec<(Open, naga::Block)>,
    /// Those of them that `break` leaves.
    exits: Vec<Exit>,
}

enum Open {
    Block,
    Loop,
    If { condition: Expr, accept: Option<naga::Block> },
    Choice { selector: Expr, cases: Vec<SwitchCase>, values: HashMap<Block, Vec<SwitchValue>> },
}

struct Exit {
    /// The step that opened it.
    step: Step<Block>,
    /// The outermost goal of the jumps that leave it.
    farthest: usize,
    /// Whether it is the goal of a jump from the construct that is open inside it.
    is_goal: bool,
}

impl Control<'_, '_> {
    fn step(&mut self, step: Step<Block>) {
        match step {
            Step::Block(_) => self.open(step, Open::Block),
            Step::Loop(_) => self.open(step, Open::Loop),
            Step::If { node, target } => {
                let condition = self.picks(node, target);
                self.open(step, Open::If { condition, accept: None });
            }
            Step::Else => {
                if let Some((Open::If { accept, .. }, _)) = self.open.last_mut() {
                    *accept = Some(mem::take(&mut self.body.code.block));
                }
            }
            Step::Switch(block) => {
                let (selector, values) = self.switch(block);
                self.open(step, Open::Choice { selector, cases: Vec::new(), values });
            }
            Step::Dispatch => {
                let selector = self.body.code.load(self.selector);
                self.open(step, Open::Choice { selector, cases: Vec::new(), values: HashMap::new() });
            }
            Step::Case(_) | Step::Selected { .. } => self.start_case(step),
            Step::Select(selector) => self.body.code.store_number(self.selector, selector),
            Step::End => self.end(),
            Step::Break(label) => self.jump(Step::Block(label)),
            Step::Continue(label) => self.jump(Step::Loop(label)),
            Step::Node(_) | Step::Edge { .. } => unreachable!("these are no control flow"),
        }
    }

    fn open(&mut self, step: Step<Block>, open: Open) {
        if !matches!(open, Open::If { .. }) {
            self.exits.push(Exit { step, farthest: usize::MAX, is_goal: false });
        }
        self.open.push((open, mem::take(&mut self.body.code.block)));
    }

    /// A switch's index, and the values that lead to each target.
    fn switch(&mut self, block: Block) -> (Expr, HashMap<Block, Vec<SwitchValue>>) {
        let (function, terminator) = (self.body.function, self.body.function.terminator(block));
        let targets: Vec<_> = function.outgoing(block).map(|edge| function.target(edge)).collect();
        let (&default, cases) = function.cases(terminator).split_last().expect("a switch has a default");
        let mut values = HashMap::from([(targets[default as usize], vec![SwitchValue::Default])]);
        for (&case, index) in cases.iter().zip(0..).filter(|&(&case, _)| case != default) {
            values.entry(targets[case as usize]).or_default().push(SwitchValue::U32(index));
        }
        (self.body.get(block, function[terminator].x(), true), values)
    }

    /// Whether a block with two successors goes to this one.
    fn picks(&mut self, block: Block, target: Block) -> Expr {
        let function = self.body.function;
        let terminator = &function[function.terminator(block)];
        let mut targets = function.outgoing(block).map(|edge| function.target(edge));
        if terminator.op == Op::Branch {
            let expr = self.body.condition(block, terminator.x());
            let negation = naga::Expression::Unary { op: naga::UnaryOperator::LogicalNot, expr };
            return if targets.next() == Some(target) { expr } else { self.body.code.add(negation) };
        }
        // The selector is free, since no block runs between its setting and its dispatcher.
        self.step(Step::Switch(block));
        targets.flat_map(|to| [Step::Case(to), Step::Select((to == target).into())]).for_each(|step| self.step(step));
        self.end();
        let is_picked = self.body.code.load(self.selector);
        self.body.code.with(NotEqual, is_picked, 0)
    }

    fn start_case(&mut self, step: Step<Block>) {
        let Some((Open::Choice { cases, values, .. }, _)) = self.open.last_mut() else {
            unreachable!("a case is in a choice")
        };
        let values = match step {
            Step::Case(target) => values.remove(&target).expect("each target has a case"),
            Step::Selected { first, last } if !cases.is_empty() => (first..=last).map(SwitchValue::U32).collect(),
            _ => vec![SwitchValue::Default],
        };
        close_case(cases, mem::take(&mut self.body.code.block));
        cases.extend(values.into_iter().map(|value| SwitchCase {
            value,
            body: naga::Block::new(),
            fall_through: true,
        }));
    }

    fn end(&mut self) {
        let (open, outer) = self.open.pop().expect("a construct is open");
        let code = &mut self.body.code;
        let body = mem::replace(&mut code.block, outer);
        match open {
            Open::If { condition, accept: Some(accept) } => {
                return code.push(Statement::If { condition, accept, reject: body });
            }
            Open::If { condition, .. } => {
                return code.push(Statement::If { condition, accept: body, reject: naga::Block::new() });
            }
            Open::Loop => code.repeat(body),
            Open::Block => {
                let (only, zero) =
                    (SwitchCase { value: SwitchValue::Default, body, fall_through: false }, code.number(0));
                code.switch(zero, vec![only]);
            }
            Open::Choice { selector, mut cases, .. } => {
                close_case(&mut cases, body);
                code.switch(selector, cases);
            }
        }
        self.send_jumps_on();
    }

    /// Writes the tests that follow a construct which jumps have broken out of.
    fn send_jumps_on(&mut self) {
        let (left, index) = (self.exits.pop().expect("it was open"), self.exits.len());
        let (Some(around), code, pointer) = (self.exits.last_mut(), &mut self.body.code, self.goal) else { return };
        if mem::take(&mut around.is_goal) {
            let goal = code.load(pointer);
            let has_arrived = code.with(Equal, goal, index as u32);
            code.when(has_arrived, |code| {
                code.store_number(pointer, 0);
                code.push(arrival(around.step));
            });
        }
        if left.farthest < index - 1 {
            around.farthest = around.farthest.min(left.farthest);
            let goal = code.load(pointer);
            let goes_on = code.with(NotEqual, goal, 0);
            code.when(goes_on, |code| code.push(Statement::Break));
        }
    }

    /// Jumps to the construct that this step opened.
    fn jump(&mut self, opener: Step<Block>) {
        let (code, innermost) = (&mut self.body.code, self.exits.len() - 1);
        let index = self.exits.iter().rposition(|exit| exit.step == opener).expect("its label is open");
        let is_loop = |step| matches!(step, Step::Loop(_));
        // `continue` passes through a `switch`.
        if index == innermost || is_loop(opener) && !self.exits[index + 1..].iter().any(|exit| is_loop(exit.step)) {
            return code.push(arrival(opener));
        }
        self.exits[index].is_goal = true;
        self.exits[innermost].farthest = self.exits[innermost].farthest.min(index);
        code.store_number(self.goal, index as u32 + 1);
        code.push(Statement::Break);
    }
}

/// What a jump does once it is directly inside the construct that it names.
fn arrival(opener: Step<Block>) -> Statement {
    if let Step::Loop(_) = opener { Statement::Continue } else { Statement::Break }
}

fn close_case(cases: &mut [SwitchCase], body: naga::Block) {
    if let Some(last) = cases.last_mut() {
        (last.body, last.fall_through) = (body, false);
    }
}
