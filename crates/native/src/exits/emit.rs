//! The part of emitting exits and stack maps that every target shares.
//!
//! A guard jumps to a stub, which names its exit and joins the function's one call of the runtime. That fills in the
//! results and keeps the registers that the caller owns, and the function then returns as usual.

use sheerleg_ir::Type;

use super::{Emitted, Location, RuntimeWord};
use crate::Code;
use crate::calls::Passed;
use crate::emit::{Emitter, Isa};
use crate::select::Lowering;
use crate::stream::{Label, Mark, Stream};

/// What has been emitted that the tables will describe.
#[derive(Default)]
pub(crate) struct Sites {
    /// Each exit, and its stub.
    stubs: Vec<(u32, Label)>,
    /// Offsets in the data.
    words: Vec<(u32, RuntimeWord)>,
    calls: Vec<(Mark, u32)>,
    results: Vec<(Type, Location)>,
}

impl<T: Isa> Emitter<'_, T> {
    /// Where to jump in order to take an exit.
    pub fn exit_label(&mut self, exit: u32) -> Label {
        let label = self.out.label();
        self.sites.stubs.push((exit, label));
        label
    }

    /// Must follow each call instruction.
    #[inline]
    pub fn note_return_address(&mut self) {
        if !self.p.allocation.references.is_empty() {
            self.sites.calls.push((self.out.mark(), self.index));
        }
    }

    /// The offset in the data of a word that the linker completes.
    pub fn runtime_word(&mut self, word: RuntimeWord) -> u32 {
        let known = self.sites.words.iter().find(|known| known.1 == word).map(|known| known.0);
        let offset = known.unwrap_or_else(|| self.out.reserve_word());
        self.sites.words.extend(known.is_none().then_some((offset, word)));
        offset
    }

    /// Emits the stubs, after all the blocks. Those before the prologue have their own way out.
    pub fn exit_stubs(&mut self, frame_depth: u32) {
        let (stubs, exits, frame) = (std::mem::take(&mut self.sites.stubs), &self.p.machine.exits.list, self.p.frame);
        for is_covered in [false, true] {
            let group = stubs.iter().filter(|stub| frame.covers(exits[stub.0 as usize].block) == is_covered);
            let Some(&(first, _)) = group.clone().next() else { continue };
            self.block = exits[first as usize].block;
            self.set_depth(if is_covered { frame_depth } else { 0 });
            let shared = self.out.label();
            self.toggles.extend((!is_covered).then(|| self.out.mark()));
            for &(exit, label) in group {
                self.out.bind(label);
                self.note_depth(self.depth);
                T::name_exit(self, exit);
                self.out.jump(shared);
            }
            self.out.bind(shared);
            T::deoptimize(self);
            self.locate_results();
            self.toggles.extend((!is_covered).then(|| self.out.mark()));
        }
    }

    fn locate_results(&mut self) {
        let mut places = T::Rule::ABI.results;
        let locate = |&ty: &Type| match places.next(ty) {
            Passed::In(reg) => (ty, Location::Register(reg.0)),
            Passed::OnStack(offset) => (ty, Location::Frame(8 + self.p.frame.popped as i32 + offset)),
        };
        self.sites.results = self.p.function.signature().results.iter().map(locate).collect();
    }
}

impl Sites {
    /// What the tables need, once the code is finished.
    pub fn finish<T: Isa>(self, stream: &Stream<T>, code: &Code, depth: u32) -> Emitted {
        Emitted {
            depth,
            results: self.results,
            words: self.words.iter().map(|&(datum, word)| (stream.data_offset(code, datum), word)).collect(),
            calls: self.calls.iter().map(|&(mark, inst)| (stream.offset(mark), inst)).collect(),
        }
    }
}
