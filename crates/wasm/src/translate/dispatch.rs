//! Sees through `goto` as compilers spell it in Wasm: a loop that starts with a `br_table` on a local, and jumps that
//! set the local to a constant and branch to the loop. Each such jump goes straight to its case, which spares the
//! optimizer a copy of the function.

use sheerleg::{Label, Variable};
use wasmparser::BrTable;

use super::{Environment, Translator};

const BLOCK_WITHOUT_RESULTS: [u8; 2] = [0x02, 0x40];
const LOCAL_GET: u8 = 0x20;
const BR_TABLE: u8 = 0x0e;
/// Each threaded case merges every local, which past this many cases costs more than it is likely to gain.
const MAX_CASES: usize = 4096;

#[derive(Default)]
pub(super) struct Dispatcher {
    /// The frame of the loop, while it is open. Those of its cases' blocks follow it.
    frame: Option<usize>,
    local: u32,
    /// For each constant, and last for any other, the frame that the table leaves.
    table: Vec<usize>,
    /// One for each block that is open at the table, outermost first.
    cases: Vec<Case>,
    /// How many of those blocks are still open.
    open: usize,
    /// Whether the function has a dispatcher with more than [`MAX_CASES`].
    pub was_too_large: bool,
}

#[derive(Clone, Copy, Default)]
struct Case {
    /// The offset of the last jump to it.
    last_jump: u64,
    /// Its label, once that is bound as a loop.
    header: Option<Label>,
}

/// Where a branch really goes.
pub(super) enum Shortcut {
    Frame(usize),
    Header(Label),
}

impl Dispatcher {
    pub fn clear(&mut self) {
        (self.frame, self.was_too_large) = (None, false);
    }

    fn frame_for(&self, constant: u64) -> usize {
        self.table[(constant as usize).min(self.table.len() - 1)]
    }
}

impl<E: Environment> Translator<'_, E> {
    /// Looks at a loop that is about to open. `rest` runs from the `loop` to the end of the body.
    pub(super) fn look_for_dispatcher(&mut self, rest: &[u8]) {
        let Some((pairs, _)) = rest.get(2..).map(<[u8]>::as_chunks) else { return };
        let blocks = pairs.iter().take_while(|&&pair| pair == BLOCK_WITHOUT_RESULTS).count();
        if let [LOCAL_GET, local @ ..0x80, BR_TABLE, ..] = rest[2 + 2 * blocks..]
            && rest[1] == BLOCK_WITHOUT_RESULTS[1]
            && self.dispatcher.frame.is_none()
            && self.locals.are_variables
            && usize::from(local) < self.locals.types.len()
            // With a known first state the table itself can go, which only a copy achieves.
            && self.known_local(local.into()).is_none()
        {
            let dispatcher = &mut self.dispatcher;
            if blocks > MAX_CASES {
                dispatcher.was_too_large = true;
                return;
            }
            (dispatcher.frame, dispatcher.local, dispatcher.open) = (Some(self.frames.len()), local.into(), blocks);
            dispatcher.table.clear();
            dispatcher.cases.clear();
            dispatcher.cases.resize(blocks, Case::default());
        }
    }

    fn known_local(&mut self, local: u32) -> Option<u64> {
        let value = self.builder.get(Variable::new(local as usize));
        self.builder.constant_of(value).map(|constant| constant.bits())
    }

    /// Keeps the table, if it is the dispatcher's.
    pub(super) fn note_table(&mut self, table: &BrTable) {
        let dispatcher = &mut self.dispatcher;
        let Some(frame) = dispatcher.frame.filter(|_| dispatcher.table.is_empty()) else { return };
        let depths = table.targets().flatten().chain([table.default()]);
        dispatcher.table.extend(depths.map(|depth| self.frames.len() - 1 - depth as usize));
        if dispatcher.table.iter().all(|&target| target == dispatcher.table[0]) {
            // The builder makes this a plain jump.
            dispatcher.frame = None;
            return;
        }
        for jump in self.loops.jumps().iter().filter(|jump| jump.local == dispatcher.local) {
            let index = dispatcher.frame_for(jump.constant.into()).wrapping_sub(frame + 1);
            if let Some(case) = dispatcher.cases.get_mut(index) {
                case.last_jump = jump.offset;
            }
        }
    }

    /// Where a branch to a frame leads, if that is the dispatcher's and its case is known.
    #[inline]
    pub(super) fn shortcut(&mut self, frame: usize) -> Option<Shortcut> {
        if self.dispatcher.frame != Some(frame) || self.dispatcher.table.is_empty() {
            return None;
        }
        let target = self.known_local(self.dispatcher.local).map(|constant| self.dispatcher.frame_for(constant))?;
        let index = target.checked_sub(frame + 1)?;
        if index < self.dispatcher.open {
            return Some(Shortcut::Frame(target));
        }
        self.dispatcher.cases[index].header.map(Shortcut::Header)
    }

    /// Notes that the innermost frame ends, and tells whether code after `offset` jumps to its label.
    #[inline]
    pub(super) fn ends_at_header(&mut self, label: Option<Label>, offset: u64) -> bool {
        let dispatcher = &mut self.dispatcher;
        if dispatcher.frame.is_none_or(|frame| frame + dispatcher.open + 1 != self.frames.len()) {
            return false;
        }
        let Some(index) = dispatcher.open.checked_sub(1) else {
            dispatcher.frame = None;
            return false;
        };
        dispatcher.open = index;
        let case = &mut dispatcher.cases[index];
        case.header = label.filter(|_| case.last_jump > offset);
        case.header.is_some()
    }
}
