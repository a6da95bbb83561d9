//! Writes structured steps as blocks, loops, conditionals and branches.
//!
//! A construct's *level* is the number of constructs open inside the function, itself included.
//!
//! Engines lay out code by the sense of each branch, and make a merge of each `end`. So a branch keeps its sense where
//! it can, and an arm jumps to the last of a run of `end`s rather than falling through them all.

use sheerleg_flow::{IdMap, Label, Step, Structured};
use sheerleg_ir::{Block, Op};
use wasm_encoder::BlockType::Empty;

use super::operations::{Extra, Operations};
use super::stack::{Item, StackCode};
use crate::Error;

/// A dispatcher has a table if that takes at most this many entries for each case.
const ENTRIES_PER_CASE: usize = 8;
/// The limit of the JavaScript engines.
const MAX_TABLE_ENTRIES: usize = 65_520;

#[derive(Default)]
pub(super) struct Control {
    open: Vec<Open>,
    level: u32,
    is_reachable: bool,
    levels: IdMap<Label, u32>,
    /// For a step that starts a construct, an arm or a case, the step that ends that part.
    part_ends: Vec<usize>,
    /// The step and level of each case of the choice being opened.
    cases: Vec<(Step<Block>, u32)>,
    case_levels: IdMap<Block, u32>,
    table: Vec<u32>,
}

/// A construct of the steps.
#[derive(Clone, Copy)]
struct Open {
    /// The level around it.
    base: u32,
    /// A level to which a branch has the effect of reaching its end.
    exit: Option<u32>,
    /// While the first arm of an `if` is open, where in the code that instruction and the arm start.
    then: Option<(usize, usize)>,
}

impl Control {
    pub fn write(&mut self, code: &Structured<Block>, stack: &StackCode, out: &mut Operations) -> Result<(), Error> {
        let steps = code.steps();
        self.open.clear();
        self.level = 0;
        self.levels.reset(code.label_count(), 0);
        self.case_levels.reset(out.function.block_count(), 0);
        self.find_part_ends(steps);
        out.enter();
        let mut index = 0;
        while let Some(&step) = steps.get(index) {
            match step {
                Step::Node(block) => self.node(block, steps, index + 1, stack, out)?,
                Step::If { .. } | Step::Switch(_) => {}
                Step::Edge { from, to } => out.copy(from, to)?,
                Step::Block(label) => {
                    self.open_with_exit(None, out);
                    self.levels[label] = self.level;
                }
                Step::Loop(label) => {
                    self.open.push(Open { base: self.level, exit: self.outer_exit(steps, index), then: None });
                    out.sink().loop_(Empty);
                    self.level += 1;
                    self.levels[label] = self.level;
                }
                Step::Dispatch => {
                    self.open_choice(steps, index, out);
                    self.dispatch(out);
                }
                Step::Else | Step::Case(_) | Step::Selected { .. } if self.is_skipped(steps, index, out) => {
                    index = self.part_ends[index] - 1;
                }
                Step::Else => self.start_else(out),
                Step::Case(_) | Step::Selected { .. } => self.start_part(out),
                Step::Select(selector) => {
                    let local = out.extra(Extra::Selector);
                    out.sink().i32_const(selector as i32).local_set(local);
                }
                Step::End => self.end(out),
                Step::Break(label) | Step::Continue(label) => self.jump(self.levels[label], out),
            }
            index += 1;
        }
        if steps.last() == Some(&Step::End) && !out.function.signature().results.is_empty() {
            out.sink().unreachable();
        }
        out.sink().end();
        Ok(())
    }

    fn find_part_ends(&mut self, steps: &[Step<Block>]) {
        use Step::*;
        self.part_ends.resize(steps.len(), 0);
        let mut starts = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            if ends_part(step) {
                self.part_ends[starts.pop().expect("a construct is open")] = index;
            }
            if let Block(_) | Loop(_) | If { .. } | Else | Switch(_) | Dispatch | Case(_) | Selected { .. } = step {
                starts.push(index);
            }
        }
    }

    /// Writes a block, and opens the conditional or choice at the step `next`.
    fn node(
        &mut self,
        block: Block,
        steps: &[Step<Block>],
        next: usize,
        stack: &StackCode,
        out: &mut Operations,
    ) -> Result<(), Error> {
        let (function, span) = (out.function, stack.span(block));
        let (items, terminator) =
            (&stack.items[span.start as usize..span.end as usize - 1], function.terminator(block));
        self.is_reachable = true;
        match (steps.get(next), function[terminator].op) {
            (Some(&Step::If { target, .. }), _) => self.conditional(block, target, steps, next, items, out)?,
            (Some(Step::Switch(_)), _) => {
                self.open_choice(steps, next, out);
                out.items(items)?;
                out.copy(block, Block::NONE)?;
                self.switch(block, out);
            }
            (_, Op::Jump) => {
                out.items(items)?;
                out.copy(block, Block::NONE)?;
            }
            (_, Op::Return) => {
                out.items(items)?;
                out.restore_stack();
                if self.is_in_empty_if(out) {
                    self.jump(0, out);
                } else if !self.open.is_empty() {
                    out.sink().return_();
                    self.is_reachable = false;
                }
            }
            _ => {
                out.items(items)?;
                out.leave_by(terminator)?;
                self.is_reachable = false;
            }
        }
        Ok(())
    }

    fn conditional(
        &mut self,
        block: Block,
        target: Block,
        steps: &[Step<Block>],
        opener: usize,
        items: &[Item],
        out: &mut Operations,
    ) -> Result<(), Error> {
        let (function, second) = (out.function, self.part_ends[opener]);
        let is_branch = function[function.terminator(block)].op == Op::Branch;
        let is_negated = function.outgoing(block).next().is_some_and(|edge| function.target(edge) != target);
        let (has_else, exit) = (steps[second] == Step::Else, self.outer_exit(steps, opener));
        let is_one_armed = !has_else || self.is_skipped(steps, second, out);
        if is_branch && is_negated && is_one_armed && self.shortcut(steps, opener, 0, out).is_none() {
            // A `br_if` skips the arm.
            let exit = self.open_with_exit(exit, out);
            out.condition(items, false)?;
            out.copy(block, Block::NONE)?;
            out.sink().br_if(self.level - exit);
            return Ok(());
        }
        if is_branch { out.condition(items, is_negated) } else { self.two_way_switch(block, target, items, out) }?;
        out.copy(block, Block::NONE)?;
        let start = out.code.len();
        out.sink().if_(Empty);
        self.open.push(Open {
            base: self.level,
            exit: exit.or(Some(self.level + 1)),
            then: Some((start, out.code.len())),
        });
        self.level += 1;
        Ok(())
    }

    /// Pushes whether a switch with two targets picks this one.
    fn two_way_switch(
        &mut self,
        block: Block,
        target: Block,
        items: &[Item],
        out: &mut Operations,
    ) -> Result<(), Error> {
        let function = out.function;
        let wanted = function.outgoing(block).position(|edge| function.target(edge) == target);
        self.table.clear();
        let cases = function.cases(function.terminator(block));
        self.table.extend(cases.iter().map(|&case| u32::from(Some(case as usize) != wanted)));
        out.sink().block(wasm_encoder::BlockType::Result(wasm_encoder::ValType::I32)).block(Empty).block(Empty);
        out.items(items)?;
        self.write_table(out);
        out.sink().end().i32_const(1).br(1).end().i32_const(0).end();
        self.is_reachable = true;
        Ok(())
    }

    /// The exit of the innermost construct, if one that starts at this step is the last thing in it.
    fn outer_exit(&self, steps: &[Step<Block>], mut part: usize) -> Option<u32> {
        while steps[part] != Step::End {
            part = self.part_ends[part];
        }
        steps.get(part + 1).filter(|step| ends_part(step)).and(self.open.last()?.exit)
    }

    /// Opens a construct, with a block of its own unless an exit is given. Gives its exit.
    fn open_with_exit(&mut self, exit: Option<u32>, out: &mut Operations) -> u32 {
        let base = self.level;
        let exit = exit.unwrap_or_else(|| self.open_block(out));
        self.open.push(Open { base, exit: Some(exit), then: None });
        exit
    }

    fn open_block(&mut self, out: &mut Operations) -> u32 {
        out.sink().block(Empty);
        self.level += 1;
        self.level
    }

    fn is_in_empty_if(&self, out: &Operations) -> bool {
        self.open.last().and_then(|open| open.then).is_some_and(|(_, arm)| arm == out.code.len())
    }

    /// As a whole arm of an `if`, this turns that into a `br_if`.
    fn jump(&mut self, level: u32, out: &mut Operations) {
        if self.is_in_empty_if(out) {
            let open = self.open.last_mut().expect("it is the `if`");
            out.code.truncate(open.then.take().expect("its arm is open").0);
            self.level = open.base;
            open.exit.take_if(|exit| *exit > open.base);
            out.sink().br_if(self.level - level);
        } else {
            out.sink().br(self.level - level);
            self.is_reachable = false;
        }
    }

    fn start_else(&mut self, out: &mut Operations) {
        let open = self.open.last_mut().expect("it is the `if`");
        match open.then.take() {
            Some(_) if open.exit == Some(self.level) => _ = out.sink().else_(),
            Some(_) => self.start_part(out),
            None => {}
        }
        self.is_reachable = true;
    }

    /// Leaves the construct, and closes the block that an arm or case follows.
    fn start_part(&mut self, out: &mut Operations) {
        if let Some(exit) = self.open.last().and_then(|open| open.exit).filter(|_| self.is_reachable) {
            out.sink().br(self.level - exit);
        }
        out.sink().end();
        self.level -= 1;
        self.is_reachable = true;
    }

    fn end(&mut self, out: &mut Operations) {
        let open = self.open.pop().expect("a construct is open");
        if self.level > open.base {
            out.sink().end();
            (self.level, self.is_reachable) = (open.base, true);
        }
    }

    /// Whether a second arm is empty, or a case's entries in the table do all that it would.
    fn is_skipped(&self, steps: &[Step<Block>], part: usize, out: &Operations) -> bool {
        self.shortcut(steps, part, u32::MAX, out).is_some_and(|level| level == u32::MAX || steps[part] != Step::Else)
    }

    /// The level that an arm or case jumps to, if it does nothing else. `exit` is that of its construct.
    fn shortcut(&self, steps: &[Step<Block>], part: usize, exit: u32, out: &Operations) -> Option<u32> {
        let body = match &steps[part + 1..self.part_ends[part]] {
            [Step::Edge { from, to }, rest @ ..] if out.webs.copies(*from, *to).is_empty() => rest,
            body => body,
        };
        match *body {
            [] => Some(exit),
            [Step::Break(label) | Step::Continue(label)] => Some(self.levels[label]),
            _ => None,
        }
    }

    /// Opens a block for each case that does more than jump, and finds the level of every case.
    fn open_choice(&mut self, steps: &[Step<Block>], opener: usize, out: &mut Operations) {
        let exit = self.open_with_exit(self.outer_exit(steps, opener), out);
        self.cases.clear();
        let mut case = self.part_ends[opener];
        while steps[case] != Step::End {
            self.cases.push((steps[case], self.shortcut(steps, case, exit, out).unwrap_or(u32::MAX)));
            case = self.part_ends[case];
        }
        for index in (0..self.cases.len()).rev() {
            if self.cases[index].1 == u32::MAX {
                self.cases[index].1 = self.open_block(out);
            }
        }
    }

    fn switch(&mut self, block: Block, out: &mut Operations) {
        let function = out.function;
        for &(case, level) in &self.cases {
            if let Step::Case(target) = case {
                self.case_levels[target] = level;
            }
        }
        let depths: Vec<_> =
            function.outgoing(block).map(|edge| self.level - self.case_levels[function.target(edge)]).collect();
        self.table.clear();
        self.table.extend(function.cases(function.terminator(block)).iter().map(|&case| depths[case as usize]));
        self.write_table(out);
    }

    /// A whole inner loop is one range of selectors, so tables alone would be quadratic in a deep nest.
    fn dispatch(&mut self, out: &mut Operations) {
        let ranges = self.cases.iter().filter_map(|&(case, level)| match case {
            Step::Selected { first, last } => Some((first, last, self.level - level)),
            _ => None,
        });
        let ranges: Vec<_> = ranges.collect();
        let (selector, least) = (out.extra(Extra::Selector), ranges[0].0);
        let (&(last_start, _, default), earlier) = ranges.split_last().expect("a dispatcher has cases");
        if earlier.len() > 1 && (last_start - least) as usize <= ENTRIES_PER_CASE * earlier.len() {
            self.table.clear();
            earlier.iter().for_each(|&(_, last, depth)| self.table.resize((last - least) as usize + 1, depth));
            self.table.push(default);
            out.sink().local_get(selector).i32_const(least as i32).i32_sub();
            return self.write_table(out);
        }
        for &(_, last, depth) in earlier {
            out.sink().local_get(selector).i32_const(last as i32).i32_le_u().br_if(depth);
        }
        out.sink().br(default);
        self.is_reachable = false;
    }

    /// Branches on the index on the stack. The table's last entry is the default.
    fn write_table(&mut self, out: &mut Operations) {
        let (&default, mut rest) = self.table.split_last().expect("a table has a default");
        while rest.len() > MAX_TABLE_ENTRIES {
            let (part, index) = (rest.split_off(..MAX_TABLE_ENTRIES).expect("it is longer"), out.extra(Extra::Scratch));
            out.sink().local_set(index).block(Empty).local_get(index).br_table(part.iter().map(|depth| depth + 1), 0);
            out.sink().end().local_get(index).i32_const(MAX_TABLE_ENTRIES as i32).i32_sub();
        }
        out.sink().br_table(rest.iter().copied(), default);
        self.is_reachable = false;
    }
}

fn ends_part(step: &Step<Block>) -> bool {
    matches!(step, Step::Else | Step::Case(_) | Step::Selected { .. } | Step::End)
}
