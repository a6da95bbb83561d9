//! Guards and exits. An exit's index goes in x15. The runtime leaves x16 zero unless the handler failed.

use sheerleg_ir::{Trap, Type};

use super::Emitter;
use crate::aarch64::abi::{LINK, SCRATCH, SP, ZERO};
use crate::aarch64::word::{BLR, CBZ, Indexing, LDR_LITERAL_X, Transfer, Word, pair};
use crate::exits::{EXIT_RESERVE, RuntimeWord};
use crate::registers::Reg;

pub(super) const EXIT_INDEX: Reg = Reg(15);

impl Emitter<'_> {
    pub(super) fn exit_if(&mut self, branch: impl Into<Word>, exit: u32) {
        let stub = self.exit_label(exit);
        self.out.jump_if(branch, stub);
    }

    pub(super) fn is_retired(&mut self) {
        let result = self.reg();
        self.load_runtime_word(result, RuntimeWord::Retired);
        self.access(Transfer::load(false, 8), result, result, 0);
    }

    fn load_runtime_word(&mut self, to: Reg, word: RuntimeWord) {
        let offset = self.runtime_word(word);
        self.load_data(LDR_LITERAL_X.d(to), offset);
    }

    pub(super) fn deoptimize(&mut self) {
        // The call needs a frame, to keep the link register in.
        let is_frameless = self.depth == 0;
        if is_frameless {
            self.put(pair(false, Type::I64, Indexing::Before, -16).d(ZERO).a(LINK).n(SP));
            self.set_depth(8);
        }
        self.touch(EXIT_RESERVE);
        self.load_runtime_word(SCRATCH, RuntimeWord::Deoptimize);
        self.put(BLR.n(SCRATCH));
        self.trap_if(CBZ.negated().d(SCRATCH), Trap::Unreachable);
        if is_frameless {
            self.put(pair(true, Type::I64, Indexing::After, 16).d(ZERO).a(LINK).n(SP));
            self.set_depth(0);
        }
        self.leave();
    }
}
