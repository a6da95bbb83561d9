//! Finds or makes the version of a block that suits what is known.

use std::collections::{HashMap, VecDeque};

use sheerleg::Label;

use super::registers::Known;
use super::{Step, Translator};
use crate::bytecode::Pc;
use crate::interpreter::Frame;

/// Beyond this many versions of a block, a new one forgets the kinds that differ. Beyond twice as many, it forgets all.
const EXACT_VERSIONS: usize = 4;
/// After this many instructions, that number is one.
const LARGE_FUNCTION: usize = 2000;

/// All that the translator knows at a point. It mirrors the interpreter's stack, from the entered frame up.
#[derive(Clone)]
pub struct Context {
    pub frame: Frame,
    /// The frames into which this one is inlined, outermost first.
    pub callers: Vec<Frame>,
    /// By slot. Those past the end are nil, and an open count ends there.
    pub known: Vec<Known>,
    /// The outermost loop header reached so far. After an entry into an inner loop, this keeps the rest of each
    /// enclosing iteration apart from the whole ones, so that the loops nest as they were written.
    outermost: Pc,
    /// Under stress, the latest one on this path.
    pub checkpoint: usize,
}

impl Context {
    pub fn new(pc: Pc) -> Self {
        Context { frame: Frame { pc, base: 1 }, callers: Vec::new(), known: Vec::new(), outermost: pc, checkpoint: 0 }
    }
}

#[derive(Default)]
pub struct Versions {
    by_place: HashMap<Place, Vec<(Vec<Known>, Label)>>,
    pending: VecDeque<(Label, Context)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Place {
    frame: Frame,
    callers: Vec<Frame>,
    outermost: Pc,
    slots: usize,
    callees: Vec<Known>,
}

impl Versions {
    pub fn next_pending(&mut self) -> Option<(Label, Context)> {
        self.pending.pop_front()
    }
}

impl Translator<'_> {
    /// Ends the block with a jump to an instruction of the current frame.
    pub(super) fn jump(&mut self, pc: Pc) -> Step {
        self.at.frame.pc = pc;
        if self.at.callers.is_empty() {
            self.at.outermost = self.at.outermost.min(pc);
        }
        self.forget_dead();
        let Context { frame, callers, known, outermost, .. } = self.at.clone();
        let callees = known.iter().copied().filter(|it| matches!(it, Known::Callee(_))).collect();
        let versions =
            self.versions.by_place.entry(Place { frame, callers, outermost, slots: known.len(), callees }).or_default();

        let wanted = choose(&known, versions, if self.size < LARGE_FUNCTION { EXACT_VERSIONS } else { 1 });
        let label = versions.iter().find(|version| version.0 == wanted).map(|version| version.1).unwrap_or_else(|| {
            let label = self.b.label();
            versions.push((wanted.clone(), label));
            self.versions.pending.push_back((label, Context { known: wanted.clone(), ..self.at.clone() }));
            label
        });
        for slot in (0..known.len()).filter(|&slot| known[slot] != wanted[slot]) {
            let value = self.read_slot(slot);
            let value = self.widen(value);
            self.write_slot(slot, value);
        }
        self.b.jump(label);
        None
    }

    /// Makes the frame as long as its live registers, and the dead ones nil.
    pub(super) fn forget_dead(&mut self) {
        let (Frame { pc, base }, liveness) = (self.at.frame, self.input.liveness);
        let end = liveness.frame_size(pc).map_or(self.at.known.len(), |size| base + size);
        self.at.known.resize(end, Known::NIL);
        self.at.known[base - 1] = Known::NIL;
        for register in (0..end - base).filter(|&register| !liveness.is_live(pc, register)) {
            self.at.known[base + register] = Known::NIL;
        }
    }
}

fn choose(known: &[Known], versions: &[(Vec<Known>, Label)], exact: usize) -> Vec<Known> {
    if versions.len() < exact {
        return known.to_vec();
    }
    let join = |other: &[Known]| -> Vec<Known> {
        known.iter().zip(other).map(|(&ours, &theirs)| if ours == theirs { ours } else { Known::Any }).collect()
    };
    let unknowns = |version: &Vec<Known>| version.iter().filter(|&&it| it == Known::Any).count();
    let may_add = versions.len() < 2 * exact;
    let joins = versions.iter().map(|(version, _)| (join(version), version));
    let usable = joins.filter(|(joined, version)| may_add || joined == *version);
    let closest =
        usable.min_by_key(|(joined, version)| (unknowns(joined), joined != *version)).map(|(joined, _)| joined);
    closest.unwrap_or_else(|| known.iter().map(|&it| if let Known::Callee(_) = it { it } else { Known::Any }).collect())
}
