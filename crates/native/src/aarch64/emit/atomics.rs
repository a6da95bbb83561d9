//! Atomic accesses. Armv8.0 has only exclusive pairs for updates. Acquiring loads and releasing stores are
//! sequentially consistent among themselves, and are what C compilers use.

use sheerleg_ir::Op;

use super::Emitter;
use crate::aarch64::abi::SCRATCH;
use crate::aarch64::word::{ADD, AND, CBZ, CMP, Cond, EOR, Extend, ORR, SUB, Word};

/// These have a byte's width. `M` takes the status of an exclusive store.
const LDAR: Word = Word(0x08df_fc00);
const STLR: Word = Word(0x089f_fc00);
const LDAXR: Word = Word(0x085f_fc00);
const STLXR: Word = Word(0x0800_fc00);

impl Emitter<'_> {
    pub(super) fn atomic(&mut self, op: Op, bits: u8) {
        let scale = (bits / 8).ilog2();
        let (first, second, sized) = (self.reg(), self.reg(), |word: Word| word.or(scale << 30));
        match op {
            Op::AtomicLoad => return self.put(sized(LDAR).d(first).n(second)),
            Op::AtomicStore => return self.put(sized(STLR).n(first).d(second)),
            _ => {}
        }
        let (old, status, address, operand) = (first, second, self.reg(), self.reg());
        let (again, done) = (self.out.label(), self.out.label());
        self.out.bind(again);
        self.put(sized(LDAXR).d(old).n(address));
        let new = match op {
            Op::AtomicSwap => operand,
            Op::AtomicCompareSwap => {
                let extend = [Extend::Uxtb, Extend::Uxth, Extend::Uxtw, Extend::Uxtx][scale as usize];
                self.put(CMP.wide(true).extended(extend, 0).n(old).m(operand));
                self.out.jump_if(Cond::NE, done);
                self.reg()
            }
            _ => {
                let word = match op.applied() {
                    Op::Add => ADD,
                    Op::Sub => SUB,
                    Op::And => AND,
                    Op::Or => ORR,
                    _ => EOR,
                };
                self.put(word.wide(true).d(SCRATCH).n(old).m(operand));
                SCRATCH
            }
        };
        self.put(sized(STLXR).m(status).d(new).n(address));
        self.out.jump_if(CBZ.negated().d(status), again);
        self.out.bind(done);
    }
}
