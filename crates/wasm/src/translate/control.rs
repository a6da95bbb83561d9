//! Blocks, loops, conditionals and branches.

use sheerleg::{Label, Trap, Type, Value};
use wasmparser::{BlockType, BrTable};

use super::dispatch::Shortcut;
use super::{Environment, Translator};
use crate::declarations::Declarations;
use crate::decode::val_type;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    kind: Kind,
    ty: BlockType,
    /// Where a branch to it goes. A block has no label until one does.
    label: Option<Label>,
    /// How many values a branch to it passes.
    arity: u32,
    /// The stack's height without its parameters.
    height: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Function,
    Block,
    Loop,
    /// The first arm of an `if`, which keeps a copy of its parameters at the bottom of its stack for the second.
    Then {
        otherwise: Label,
    },
}

impl<E: Environment> Translator<'_, E> {
    pub(super) fn open_function(&mut self, result_count: usize) {
        self.stack.clear();
        self.frames.clear();
        self.dispatcher.clear();
        let arity = result_count as u32;
        self.frames.push(Frame { kind: Kind::Function, ty: BlockType::Empty, label: None, arity, height: 0 });
        (self.live, self.dead_depth, self.open_loops) = (true, 0, 0);
    }

    #[inline]
    pub(super) fn visit_block(&mut self, ty: BlockType) {
        self.open(Kind::Block, ty);
    }

    /// `rest` runs from the `loop`, which is at `offset` in the module, to the end of the body.
    pub(super) fn visit_loop(&mut self, ty: BlockType, offset: u64, rest: &[u8]) {
        if E::ALLOWS_IRREDUCIBLE_LOOPS {
            self.look_for_dispatcher(rest);
        }
        self.open_loops += 1;
        let params = params(self.module, ty);
        let (header, height) = (self.builder.label_with(params), self.stack.len() - params.len());
        let arity = params.len() as u32;
        self.frames.push(Frame { kind: Kind::Loop, ty, label: Some(header), arity, height: height as u32 });
        self.builder.jump(header.with(&self.stack[height..]));
        self.stack.truncate(height);
        let received = match self.loops.assigned(offset, rest) {
            None => self.builder.bind_loop_of_all(header),
            Some(assigned) if self.locals.are_variables => self.builder.bind_loop(header, assigned),
            Some(assigned) => self.builder.bind_loop(header, &self.locals.variables(assigned)),
        };
        self.stack.extend(received.iter().copied());
        self.note_reachability();
    }

    pub(super) fn visit_if(&mut self, ty: BlockType) {
        let condition = self.pop();
        let (then, otherwise) = (self.builder.label(), self.builder.label());
        let height = self.open(Kind::Then { otherwise }, ty);
        if height < self.stack.len() {
            self.stack.extend_from_within(height..);
        }
        self.builder.branch(condition, then, otherwise);
        self.bind(then);
    }

    pub(super) fn visit_else(&mut self) {
        if self.dead_depth > 0 {
            return;
        }
        if self.live {
            self.visit_br(0);
        }
        let frame = self.frame(0);
        if let Frame { kind: Kind::Then { otherwise }, ty, height, .. } = *frame {
            frame.kind = Kind::Block;
            self.stack.truncate(height as usize + params(self.module, ty).len());
            self.bind(otherwise);
        }
    }

    pub(super) fn visit_end(&mut self, offset: u64) {
        if self.dead_depth > 0 {
            self.dead_depth -= 1;
            return;
        }
        let (live, frame) = (self.live, self.frame(0));
        match frame.kind {
            // With nothing to pass, the missing arm is the merge itself.
            Kind::Then { otherwise } if frame.label.is_none() && frame.arity == 0 => frame.label = Some(otherwise),
            Kind::Then { .. } => self.visit_else(),
            Kind::Function if live => self.visit_return(),
            Kind::Loop => self.open_loops -= 1,
            Kind::Function | Kind::Block => {}
        }
        let label = self.frame(0).label;
        let is_header = self.ends_at_header(label, offset);
        if let Frame { kind: Kind::Block | Kind::Then { .. }, label: Some(label), height, .. } = *self.frame(0) {
            if self.live {
                self.visit_br(0);
            }
            self.stack.truncate(height as usize);
            if is_header {
                self.builder.bind_irreducible_loop(label);
                self.note_reachability();
            } else {
                self.bind(label);
            }
        }
        self.frames.pop();
    }

    pub(super) fn visit_br(&mut self, depth: u32) {
        let Some((label, first)) = self.final_target(depth) else { return self.visit_return() };
        self.builder.jump(label.with(&self.stack[first..]));
        self.live = false;
    }

    pub(super) fn visit_br_if(&mut self, depth: u32) {
        let (condition, next) = (self.pop(), self.builder.label());
        if let Some((label, first)) = self.final_target(depth) {
            self.builder.branch(condition, label.with(&self.stack[first..]), next);
        } else {
            let exit = self.builder.label();
            self.builder.branch(condition, exit, next);
            self.bind_return(exit);
        }
        self.bind(next);
    }

    pub(super) fn visit_br_table(&mut self, table: BrTable) {
        self.note_table(&table);
        let index = self.pop();
        let first = self.stack.len() - self.frame(table.default()).arity as usize;
        let mut exit = None;
        let mut label_at = |this: &mut Self, depth| match this.target(depth) {
            Some((label, _)) => label,
            None => *exit.get_or_insert_with(|| this.builder.label()),
        };
        self.cases.clear();
        for depth in table.targets() {
            let label = label_at(self, depth.expect("validation read the table"));
            self.cases.push(label);
        }
        let default = label_at(self, table.default());
        let args: &[Value] = &self.stack[first..];
        self.builder.switch_with(index, &self.cases, default, |label| if Some(label) == exit { &[] } else { args });
        self.live = false;
        if let Some(exit) = exit {
            self.bind_return(exit);
        }
    }

    pub(super) fn visit_return(&mut self) {
        self.builder.ret(&self.stack[self.stack.len() - self.frames[0].arity as usize..]);
        self.live = false;
    }

    pub(super) fn visit_unreachable(&mut self) {
        self.note_position();
        self.builder.trap(Trap::Unreachable);
        self.live = false;
    }

    /// Pushes the frame of a construct that is left at its end, and gives its height.
    #[inline]
    fn open(&mut self, kind: Kind, ty: BlockType) -> usize {
        let height = self.stack.len() - params(self.module, ty).len();
        let arity = results::<E>(self.module, ty).len() as u32;
        self.frames.push(Frame { kind, ty, label: None, arity, height: height as u32 });
        height
    }

    #[inline]
    fn frame(&mut self, depth: u32) -> &mut Frame {
        let index = self.frames.len() - 1 - depth as usize;
        &mut self.frames[index]
    }

    /// The same as [`target`](Self::target), but past a dispatcher.
    #[inline]
    fn final_target(&mut self, depth: u32) -> Option<(Label, usize)> {
        let innermost = self.frames.len() - 1;
        match self.shortcut(innermost - depth as usize) {
            None => self.target(depth),
            Some(Shortcut::Frame(frame)) => self.target((innermost - frame) as u32),
            Some(Shortcut::Header(label)) => Some((label, self.stack.len())),
        }
    }

    /// Where a branch goes, and where on the stack its values start, unless it leaves the function.
    #[inline]
    fn target(&mut self, depth: u32) -> Option<(Label, usize)> {
        let index = self.frames.len() - 1 - depth as usize;
        let frame = &mut self.frames[index];
        if frame.label.is_none() && frame.kind != Kind::Function {
            frame.label = Some(self.builder.label_with(results::<E>(self.module, frame.ty)));
        }
        Some((frame.label?, self.stack.len() - frame.arity as usize))
    }

    #[inline]
    fn bind(&mut self, label: Label) {
        self.stack.extend(self.builder.bind(label).iter().copied());
        self.note_reachability();
    }

    fn bind_return(&mut self, exit: Label) {
        self.builder.bind(exit);
        self.visit_return();
    }

    /// A label that was just bound is dead if only folded branches led to it.
    #[inline]
    fn note_reachability(&mut self) {
        self.live = true;
        if !self.builder.is_reachable() {
            self.visit_unreachable();
        }
    }
}

#[inline]
fn params(module: &Declarations, ty: BlockType) -> &[Type] {
    match ty {
        BlockType::FuncType(index) => &module.signatures[module.distinct_type(index) as usize].params,
        BlockType::Empty | BlockType::Type(_) => &[],
    }
}

#[inline]
fn results<E: Environment>(module: &Declarations, ty: BlockType) -> &[Type] {
    match ty {
        BlockType::Empty => &[],
        BlockType::Type(ty) => std::slice::from_ref(&Type::ALL[E::lower(val_type(ty)) as usize]),
        BlockType::FuncType(index) => &module.signatures[module.distinct_type(index) as usize].results,
    }
}
