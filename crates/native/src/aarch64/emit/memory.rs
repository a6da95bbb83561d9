//! Loads and stores.
//!
//! An access relative to the memory base has room for an address or an offset, but not both. The sum of the base and
//! an address therefore goes into a *cursor* register, which later accesses through that address use again.
//!
//! A store that straddles the end of the memory may write its first bytes before it faults, so a load of the same
//! bytes goes first. That is left out if the store is aligned, or if an earlier access through the same address
//! reached as far: the accessible bytes start at the base, and never become fewer.

use sheerleg_flow::IdMap;

use super::Emitter;
use crate::aarch64::abi::{MEMORY_BASE, MEMORY_CURSORS, SCRATCH, SP, V30, ZERO};
use crate::aarch64::rule::Address;
use crate::aarch64::word::{ADD, Extend, Transfer, Word};
use crate::calls::Area;
use crate::layout::Piece;
use crate::machine::Vreg;
use crate::registers::Reg;

#[derive(Clone, Copy, Default)]
struct Cursors {
    /// Each holds the memory base, plus the low half of a value if there is one, plus an offset.
    held: [Option<(Vreg, u32)>; MEMORY_CURSORS.len()],
    last_used: u8,
}

/// An access through some address, and how far past the address it ended.
#[derive(Clone, Copy, Default)]
struct Reach {
    block: u32,
    visit: u32,
    end: u32,
}

#[derive(Default)]
pub(super) struct Knowledge {
    cursors: Cursors,
    /// The cursors at the end of each block so far.
    exits: Vec<Cursors>,
    reached: IdMap<Vreg, Reach>,
    /// Counts pieces, as a block may be emitted more than once.
    visit: u32,
}

impl Knowledge {
    #[inline]
    pub fn forget_cursors(&mut self) {
        self.cursors = Cursors::default();
    }
}

/// An access that lacks only its kind and the register to transfer.
#[derive(Clone, Copy)]
enum Mode {
    Offset(Reg, i64),
    Index(Reg, Reg, Extend),
}

impl Mode {
    #[inline]
    fn word(self, transfer: Transfer) -> Word {
        match self {
            Mode::Offset(base, offset) => transfer.at(offset).expect("the offset was seen to fit").n(base),
            Mode::Index(base, index, extend) => transfer.indexed(extend, false).n(base).m(index),
        }
    }
}

impl Emitter<'_> {
    /// A block with one way in has the cursors that were left there, unless a jump that far may change them.
    #[inline]
    pub(super) fn recall_memory(&mut self, piece: Piece) {
        let (machine, known) = (self.p.machine, &mut self.own.memory);
        if piece == Piece(0) {
            known.exits.clear();
            known.exits.resize(machine.blocks.len(), Cursors::default());
            known.reached.reset(machine.values.len(), Reach::default());
            known.visit = 0;
        }
        known.visit += 1;
        known.cursors = match *machine.incoming(self.block as usize) {
            [edge] if piece.0 == self.block && !self.own.is_huge => {
                known.exits[machine.edges[edge as usize].from as usize]
            }
            _ => Cursors::default(),
        };
    }

    #[inline]
    pub(super) fn remember_memory(&mut self) {
        self.own.memory.exits[self.block as usize] = self.own.memory.cursors;
    }

    #[inline]
    pub(super) fn load(&mut self, transfer: Transfer, address: Address) {
        let (result, (mode, _)) = (self.reg(), self.mode(transfer, address));
        self.put(mode.word(transfer).d(result));
    }

    #[inline]
    pub(super) fn store(&mut self, transfer: Transfer, address: Address, is_zero: bool, may_straddle: bool) {
        let (mode, is_proven) = self.mode(transfer, address);
        if may_straddle && !is_proven {
            let is_vector = transfer.bytes() > 8;
            self.put(mode.word(Transfer::load(is_vector, 8 * transfer.bytes())).d(if is_vector { V30 } else { ZERO }));
        }
        let value = if is_zero { ZERO } else { self.reg() };
        self.put(mode.word(transfer).d(value));
    }

    /// Transfers a register at any offset from a base.
    #[inline]
    pub(super) fn access(&mut self, transfer: Transfer, reg: Reg, base: Reg, offset: i64) {
        let mode = self.offset_mode(transfer, base, offset);
        self.put(mode.word(transfer).d(reg));
    }

    #[inline]
    fn offset_mode(&mut self, transfer: Transfer, base: Reg, offset: i64) -> Mode {
        if transfer.at(offset).is_some() {
            return Mode::Offset(base, offset);
        }
        self.integer(SCRATCH, offset as u64);
        Mode::Index(base, SCRATCH, Extend::Uxtx)
    }

    /// Takes the operand of an address. Also tells whether the access is known to be in bounds.
    #[inline]
    fn mode(&mut self, transfer: Transfer, address: Address) -> (Mode, bool) {
        let (base, offset) = match address {
            Address::Memory(offset) => {
                let (pointer, reg) = (self.p.machine.operands[self.cursor].value, self.reg());
                let is_proven = self.reach(pointer, offset.checked_add(transfer.bytes()));
                let direct = (offset == 0).then_some(Mode::Index(MEMORY_BASE, reg, Extend::Uxtw));
                return (direct.unwrap_or_else(|| self.through_cursor(transfer, pointer, reg, offset)), is_proven);
            }
            Address::FixedMemory(offset) if transfer.at(offset.into()).is_none() && offset < 1 << 24 => {
                return (self.through_cursor(transfer, Vreg::NONE, Reg::NONE, offset), false);
            }
            Address::FixedMemory(offset) => (MEMORY_BASE, offset.into()),
            Address::Raw(offset) => (self.reg(), offset.into()),
            Address::FarRaw(offset) => (self.reg(), offset.into()),
            Address::StackArea(offset) => (SP, i64::from(offset) + i64::from(self.p.frame.stack_area)),
            Address::Passed(Area::Outgoing, offset) => (SP, offset.into()),
            Address::Passed(Area::Incoming, offset) => {
                (SP, i64::from(offset) + i64::from(self.frame_top() + self.p.frame.grown))
            }
        };
        (self.offset_mode(transfer, base, offset), false)
    }

    /// Notes an access that ends this far past an address, and tells whether an earlier one reached as far.
    #[inline]
    fn reach(&mut self, pointer: Vreg, end: Option<u32>) -> bool {
        let Some(end) = end.filter(|_| !self.p.usage.sets_memory_base) else { return false };
        let (earlier, visit) = (self.own.memory.reached[pointer], self.own.memory.visit);
        let is_proven = earlier.end >= end
            && (earlier.visit == visit || earlier.block != self.block && self.p.dominates(earlier.block, self.block));
        if !is_proven {
            self.own.memory.reached[pointer] = Reach { block: self.block, visit, end };
        }
        is_proven
    }

    #[inline]
    fn through_cursor(&mut self, transfer: Transfer, pointer: Vreg, reg: Reg, offset: u32) -> Mode {
        let known = &mut self.own.memory.cursors;
        for (index, cursor) in known.held.into_iter().enumerate() {
            if let Some((_, held)) = cursor.filter(|&(value, _)| value == pointer)
                && let rest = i64::from(offset) - i64::from(held)
                && transfer.at(rest).is_some()
            {
                known.last_used = index as u8;
                return Mode::Offset(MEMORY_CURSORS[index], rest);
            }
        }
        let index = usize::from(known.last_used + 1) % MEMORY_CURSORS.len();
        let (cursor, add) = (MEMORY_CURSORS[index], ADD.wide(true));
        let pages = if transfer.at(offset.into()).is_none() && offset < 1 << 24 { offset & !0xfff } else { 0 };
        (known.held[index], known.last_used) = (Some((pointer, pages)), index as u8);
        let mut sum = MEMORY_BASE;
        if pointer != Vreg::NONE {
            self.put(add.extended(Extend::Uxtw, 0).d(cursor).n(sum).m(reg));
            sum = cursor;
        }
        if pages != 0 || sum != cursor {
            self.with_constant(add.d(cursor).n(sum), pages.into());
        }
        self.offset_mode(transfer, cursor, (offset - pages).into())
    }
}
